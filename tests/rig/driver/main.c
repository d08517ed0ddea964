// SPDX-License-Identifier: GPL-2.0
/* Loading, parameters, and /proc/driver/nvidia. */
#include <drm/drm_drv.h>
#include <linux/module.h>
#include <linux/proc_fs.h>
#include <linux/seq_file.h>
#include <linux/uaccess.h>

#include "nv.h"

#define NV_MAJOR   195
#define NV_NAME	   "nvidia-frontend"
#define NV_VERSION "470.256.02"

int nv_enable_msi = 1;
int nv_dynamic_power = 3;
static char *registry = "";
static int modify_files = 1, file_uid, file_gid, file_mode = 0666;

module_param_named(NVreg_EnableMSI, nv_enable_msi, int, 0);
module_param_named(NVreg_DynamicPowerManagement, nv_dynamic_power, int, 0);
module_param_named(NVreg_RegistryDwords, registry, charp, 0);
module_param_named(NVreg_ModifyDeviceFiles, modify_files, int, 0);
module_param_named(NVreg_DeviceFileUID, file_uid, int, 0);
module_param_named(NVreg_DeviceFileGID, file_gid, int, 0);
module_param_named(NVreg_DeviceFileMode, file_mode, int, 0);

#if IS_ENABLED(CONFIG_DRM)
/* The real module depends on drm, so whoever loads this one must follow dependencies. */
static void *const depend_on_drm __used = drm_dev_put;
#endif

static struct proc_dir_entry *proc_root, *proc_gpus;

/* NVreg_RegistryDwords is "Key=value;Key=value". */
long nv_registry(const char *key, long fallback)
{
	size_t length = strlen(key);
	const char *entry = registry;

	while (*entry) {
		if (!strncasecmp(entry, key, length) && entry[length] == '=')
			return simple_strtol(entry + length + 1, NULL, 0);
		entry += strcspn(entry, ";");
		entry += strspn(entry, "; ");
	}
	return fallback;
}

static int show_version(struct seq_file *out, void *unused)
{
	seq_puts(out, "NVRM version: NVIDIA UNIX x86_64 Kernel Module  " NV_VERSION "  stand-in\n");
	return 0;
}

static int show_params(struct seq_file *out, void *unused)
{
	seq_printf(out, "ModifyDeviceFiles: %d\n", modify_files);
	seq_printf(out, "DeviceFileUID: %d\n", file_uid);
	seq_printf(out, "DeviceFileGID: %d\n", file_gid);
	seq_printf(out, "DeviceFileMode: %d\n", file_mode);
	seq_printf(out, "EnableMSI: %d\n", nv_enable_msi);
	seq_printf(out, "DynamicPowerManagement: %d\n", nv_dynamic_power);
	seq_printf(out, "RegistryDwords: \"%s\"\n", registry);
	return 0;
}

static int show_information(struct seq_file *out, void *unused)
{
	struct nv_die *die = out->private;

	seq_printf(out, "Model: \t\t %s\n", die->pdev->device == 0x102d ? "Tesla K80" : "Unknown");
	seq_printf(out, "IRQ:   \t\t %d\n", die->pdev->irq);
	seq_puts(out, "Bus Type: \t PCIe\n");
	seq_printf(out, "Bus Location: \t %s\n", pci_name(die->pdev));
	seq_printf(out, "Device Minor: \t %d\n", die->minor);
	return 0;
}

static ssize_t write_suspend(struct file *file, const char __user *text, size_t size,
			     loff_t *offset)
{
	void (*act)(struct nv_die * die) = nv_die_suspend;
	struct nv_die *die;
	char word[16] = "";
	int minor;

	if (copy_from_user(word, text, min(size, sizeof(word) - 1)))
		return -EFAULT;
	if (sysfs_streq(word, "resume"))
		act = nv_die_resume;
	else if (!sysfs_streq(word, "suspend") && !sysfs_streq(word, "hibernate"))
		return -EINVAL;

	for (minor = 0; minor < SIM_MAX_DIES; minor++) {
		die = nv_die_get(minor);
		if (!die)
			continue;
		act(die);
		nv_die_put(die);
	}
	return size;
}

static const struct proc_ops suspend_ops = { .proc_write = write_suspend };

void nv_proc_add(struct nv_die *die)
{
	die->proc = proc_mkdir(pci_name(die->pdev), proc_gpus);
	if (die->proc)
		proc_create_single_data("information", 0444, die->proc, show_information, die);
}

static int __init nv_init(void)
{
	int err = -ENOMEM;

	proc_root = proc_mkdir("driver/nvidia", NULL);
	if (!proc_root)
		return err;
	proc_gpus = proc_mkdir("gpus", proc_root);
	if (!proc_gpus || !proc_create_single("version", 0444, proc_root, show_version) ||
	    !proc_create_single("params", 0444, proc_root, show_params) ||
	    !proc_create("suspend", 0200, proc_root, &suspend_ops))
		goto remove_proc;

	err = pci_register_driver(&nv_pci_driver);
	if (err)
		goto remove_proc;
	if (!nv_any_die() && nv_registry("RmAllowNoGpuInit", 0) != 1) {
		pr_warn("NVRM: no GPU was probed\n");
		err = -ENODEV;
		goto unregister;
	}
	err = register_chrdev(NV_MAJOR, NV_NAME, &nv_frontend_fops);
	if (!err)
		return 0;

unregister:
	pci_unregister_driver(&nv_pci_driver);
remove_proc:
	proc_remove(proc_root);
	return err;
}

static void __exit nv_exit(void)
{
	unregister_chrdev(NV_MAJOR, NV_NAME);
	pci_unregister_driver(&nv_pci_driver);
	proc_remove(proc_root);
}

module_init(nv_init);
module_exit(nv_exit);

MODULE_DESCRIPTION("Stand-in for the NVIDIA driver, for emulated dies");
MODULE_VERSION(NV_VERSION);
MODULE_LICENSE("GPL");
