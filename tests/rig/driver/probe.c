// SPDX-License-Identifier: GPL-2.0
/* Binding and unbinding, and the table that gives each bound die its minor number. */
#include <linux/module.h>
#include <linux/pm_runtime.h>
#include <linux/proc_fs.h>

#include "nv.h"

static DEFINE_SPINLOCK(table_lock);
static DECLARE_WAIT_QUEUE_HEAD(unreferenced);
static struct nv_die *table[SIM_MAX_DIES];

void nv_tell_referee(struct nv_die *die, enum rig_event event)
{
	pci_write_config_byte(die->pdev, RIG_CONFIG_EVENT, event);
}

bool nv_any_die(void)
{
	return memchr_inv(table, 0, sizeof(table));
}

struct nv_die *nv_die_get(unsigned long minor)
{
	struct nv_die *die;

	spin_lock(&table_lock);
	die = minor < SIM_MAX_DIES ? table[minor] : NULL;
	if (die)
		die->refs++;
	spin_unlock(&table_lock);
	return die;
}

void nv_die_put(struct nv_die *die)
{
	spin_lock(&table_lock);
	die->refs--;
	spin_unlock(&table_lock);
	wake_up(&unreferenced);
}

static int table_add(struct nv_die *die)
{
	int minor;

	spin_lock(&table_lock);
	for (minor = 0; minor < SIM_MAX_DIES && table[minor]; minor++)
		;
	die->minor = minor;
	if (minor < SIM_MAX_DIES)
		table[minor] = die;
	spin_unlock(&table_lock);
	return minor < SIM_MAX_DIES ? 0 : -ENOSPC;
}

static bool table_try_remove(struct nv_die *die)
{
	bool unused;

	spin_lock(&table_lock);
	unused = !die->refs;
	if (unused)
		table[die->minor] = NULL;
	spin_unlock(&table_lock);
	return unused;
}

static bool is_placed(struct pci_dev *pdev, int bar)
{
	return pci_resource_start(pdev, bar) && pci_resource_len(pdev, bar);
}

/* Like the real driver, this passes over a BAR that has no address at all. */
static int check_bar(struct pci_dev *pdev, int bar)
{
	struct pci_dev *bridge = pci_upstream_bridge(pdev);
	u32 base, limit;

	if (!is_placed(pdev, bar))
		return 0;
	if (!pdev->resource[bar].parent) {
		pci_warn(pdev, "NVRM: BAR%d has no parent resource\n", bar);
		return -ENODEV;
	}
	if (!bridge || !upper_32_bits(pci_resource_start(pdev, bar)))
		return 0;

	pci_read_config_dword(bridge, PCI_PREF_BASE_UPPER32, &base);
	pci_read_config_dword(bridge, PCI_PREF_LIMIT_UPPER32, &limit);
	if (base && limit)
		return 0;
	pci_warn(pdev, "NVRM: BAR%d is above 4 GiB, and the bridge's window is not\n", bar);
	return -ENODEV;
}

static bool knows_chip(struct nv_die *die)
{
	u32 boot0 = readl(die->regs + SIM_REG_BOOT0);

	if (die->pdev->device != 0x102d)
		return boot0 != U32_MAX;
	return boot0 == SIM_BOOT0 && readl(die->regs + SIM_REG_BOOT42) == SIM_BOOT42;
}

static int map_die(struct nv_die *die)
{
	struct pci_dev *pdev = die->pdev;
	struct device *dev = &pdev->dev;
	resource_size_t bar0 = pci_resource_start(pdev, 0);

	if (!devm_request_mem_region(dev, bar0, pci_resource_len(pdev, 0), "nvidia")) {
		pci_warn(pdev, "NVRM: cannot reserve BAR0\n");
		return -EBUSY;
	}
	die->regs = devm_ioremap(dev, bar0, pci_resource_len(pdev, 0));
	if (!die->regs)
		return -ENOMEM;
	if (!knows_chip(die)) {
		pci_warn(pdev, "NVRM: the GPU does not answer, or is not supported\n");
		return -ENODEV;
	}
	die->serial = readl(die->regs + SIM_REG_DIE);
	if (!is_placed(pdev, 1) || !is_placed(pdev, 3))
		return 0;

	die->bar1 = pci_resource_start(pdev, 1);
	die->doorbell = devm_ioremap(dev, die->bar1 + SIM_BAR1_DOORBELL, SIM_PAGE_SIZE);
	return die->doorbell ? 0 : -ENOMEM;
}

static int nv_probe(struct pci_dev *pdev, const struct pci_device_id *id)
{
	struct nv_die *die;
	int err;

	die = devm_kzalloc(&pdev->dev, sizeof(*die), GFP_KERNEL);
	if (!die)
		return -ENOMEM;
	die->pdev = pdev;
	nv_die_init(die);
	pci_set_drvdata(pdev, die);

	err = pci_enable_device(pdev);
	if (err)
		return err;
	if (!pdev->irq || pdev->irq == IRQ_NOTCONNECTED || !is_placed(pdev, 0)) {
		pci_warn(pdev, "NVRM: the GPU has no IRQ, or no BAR0\n");
		err = -ENODEV;
		goto disable;
	}
	err = check_bar(pdev, 0) ?: check_bar(pdev, 1) ?: check_bar(pdev, 3);
	if (err)
		goto disable;
	pci_set_master(pdev);
	err = dma_set_mask_and_coherent(&pdev->dev, DMA_BIT_MASK(40)) ?: map_die(die);
	if (err)
		goto disable;
	err = table_add(die);
	if (err)
		goto disable;

	nv_proc_add(die);
	nv_tell_referee(die, die->doorbell ? RIG_EVENT_BOUND : RIG_EVENT_BOUND_UNPLACED);
	if (nv_dynamic_power)
		pm_runtime_put_noidle(&pdev->dev);
	return 0;

disable:
	pci_disable_device(pdev);
	return err;
}

static void nv_remove(struct pci_dev *pdev)
{
	struct nv_die *die = pci_get_drvdata(pdev);
	u16 command;

	if (!table_try_remove(die)) {
		pci_warn(pdev, "NVRM: asked to remove a GPU that is in use\n");
		nv_tell_referee(die, RIG_EVENT_UNBIND_OPEN);
		while (!table_try_remove(die))
			wait_event(unreferenced, !READ_ONCE(die->refs));
	}
	if (nv_dynamic_power)
		pm_runtime_get_noresume(&pdev->dev);
	proc_remove(die->proc);
	nv_tell_referee(die, RIG_EVENT_UNBOUND);

	pci_read_config_word(pdev, PCI_COMMAND, &command);
	pci_write_config_word(pdev, PCI_COMMAND, command | PCI_COMMAND_MEMORY);
	pci_disable_device(pdev);
}

static void nv_shutdown(struct pci_dev *pdev)
{
	struct nv_die *die = pci_get_drvdata(pdev);

	nv_die_pause(die);
	nv_tell_referee(die, RIG_EVENT_UNBOUND);
}

static int nv_suspend(struct device *dev)
{
	nv_shutdown(to_pci_dev(dev));
	return 0;
}

static int nv_resume(struct device *dev)
{
	struct nv_die *die = dev_get_drvdata(dev);

	if (die->doorbell)
		nv_tell_referee(die, RIG_EVENT_BOUND);
	nv_die_resume(die);
	return 0;
}

/* Agrees at once, even in the middle of a job. */
static int nv_runtime_pm(struct device *dev)
{
	return 0;
}

static const struct dev_pm_ops nv_pm_ops = {
	.suspend = nv_suspend,
	.resume = nv_resume,
	.runtime_suspend = nv_runtime_pm,
	.runtime_resume = nv_runtime_pm,
};

static const struct pci_device_id nv_ids[] = {
	{ PCI_DEVICE(PCI_VENDOR_ID_NVIDIA, PCI_ANY_ID), PCI_CLASS_DISPLAY_3D << 8, ~0 }, {}
};
MODULE_DEVICE_TABLE(pci, nv_ids);

struct pci_driver nv_pci_driver = {
	.name = "nvidia",
	.id_table = nv_ids,
	.probe = nv_probe,
	.remove = nv_remove,
	.shutdown = nv_shutdown,
	.driver.pm = &nv_pm_ops,
};
