// SPDX-License-Identifier: GPL-2.0
/*
 * Saves or restores the config space of every bridge and GPU, as resume and error
 * recovery do. User space has no way to ask for either without a reset in between.
 * Nor can it see whether D3cold is forbidden, which this also tells.
 */
#include <linux/module.h>
#include <linux/pci.h>

static int act(const char *value, const struct kernel_param *param)
{
	bool save = sysfs_streq(value, "save");
	struct pci_dev *pdev = NULL;

	if (!save && !sysfs_streq(value, "restore"))
		return -EINVAL;
	for_each_pci_dev(pdev) {
		if (!pci_is_bridge(pdev) && pdev->vendor != PCI_VENDOR_ID_NVIDIA)
			continue;
		if (save)
			pci_save_state(pdev);
		else
			pci_restore_state(pdev);
	}
	return 0;
}

static const struct kernel_param_ops action_ops = { .set = act };
module_param_cb(action, &action_ops, NULL, 0200);

static int count_no_d3cold(char *text, const struct kernel_param *param)
{
	struct pci_dev *pdev = NULL;
	int count = 0;

	for_each_pci_dev(pdev)
		count += pdev->no_d3cold;
	return sysfs_emit(text, "%d\n", count);
}

static const struct kernel_param_ops no_d3cold_ops = { .get = count_no_d3cold };
module_param_cb(no_d3cold, &no_d3cold_ops, NULL, 0400);

MODULE_DESCRIPTION("Save and restore PCI config space on request");
MODULE_LICENSE("GPL");
