// SPDX-License-Identifier: GPL-2.0
#include <linux/module.h>

MODULE_DESCRIPTION("Share one range of addresses among the BAR1s of several GPUs");
MODULE_LICENSE("GPL");
