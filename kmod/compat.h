/* SPDX-License-Identifier: GPL-2.0 */
/* Every difference between the supported kernels, 6.1 to 7.3. */
#ifndef BAR_SWAP_COMPAT_H
#define BAR_SWAP_COMPAT_H

#include <linux/mm.h>
#include <linux/pci.h>
#include <linux/version.h>
#include <linux/workqueue.h>

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 3, 0)
#define vm_flags_set(vma, flags)   ((vma)->vm_flags |= (flags))
#define vm_flags_clear(vma, flags) ((vma)->vm_flags &= ~(flags))
#endif

/* Whether the kernel clears each descriptor as it closes a whole table. */
#define BS_CLOSING_CLEARS_TABLE (LINUX_VERSION_CODE < KERNEL_VERSION(6, 13, 0))

/* The old name is a queue of its own there, whose use is logged as deprecated. */
#if LINUX_VERSION_CODE >= KERNEL_VERSION(7, 0, 0)
#define system_unbound_wq system_dfl_wq
#endif

/* driver_override moved into struct device in mid-series, so Kbuild looks for it. */
#ifdef HAVE_DEVICE_DRIVER_OVERRIDE
static inline int bs_override_set(struct pci_dev *pdev, const char *name)
{
	return device_set_driver_override(&pdev->dev, name);
}
#else
static inline int bs_override_set(struct pci_dev *pdev, const char *name)
{
	return driver_set_override(&pdev->dev, &pdev->driver_override, name, strlen(name));
}
#endif

#endif
