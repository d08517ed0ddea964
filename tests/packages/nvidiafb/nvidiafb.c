// SPDX-License-Identifier: GPL-2.0
/* Ubuntu's kernel has nvidiafb and Debian's has not. This one keeps whatever it is offered. */
#include <linux/module.h>
#include <linux/pci.h>

static int take(struct pci_dev *pdev, const struct pci_device_id *id)
{
	pci_info(pdev, "taken\n");
	return 0;
}

static const struct pci_device_id ids[] = {
	{ PCI_DEVICE(PCI_VENDOR_ID_NVIDIA, PCI_ANY_ID), PCI_BASE_CLASS_DISPLAY << 16, 0xff0000 }, {}
};
MODULE_DEVICE_TABLE(pci, ids);

static struct pci_driver nvidiafb_driver = {
	.name = KBUILD_MODNAME,
	.id_table = ids,
	.probe = take,
};
module_pci_driver(nvidiafb_driver);

MODULE_DESCRIPTION("Stand-in for nvidiafb, for emulated dies");
MODULE_LICENSE("GPL");
