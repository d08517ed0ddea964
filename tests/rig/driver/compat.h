/* SPDX-License-Identifier: GPL-2.0 */
/* Differences between the rig's kernels. Kbuild includes this in every file. */
#ifndef NV_COMPAT_H
#define NV_COMPAT_H

#include <linux/version.h>

#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 15, 0)
#define del_timer_sync timer_delete_sync
#endif

#endif
