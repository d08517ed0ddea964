// SPDX-License-Identifier: GPL-2.0
/* Misbehaves when it is loaded, to show that the runner notices. */
#include <linux/module.h>
#include <linux/slab.h>

static bool leak;
module_param(leak, bool, 0);
MODULE_PARM_DESC(leak, "Leak memory instead of warning");

static int __init rig_warn_init(void)
{
	int i;

	WARN(!leak, "a warning, on request\n");

	/* Many, since a stale pointer to any one of them hides it from kmemleak. */
	for (i = 0; leak && i < 64; i++)
		if (!kzalloc(200, GFP_KERNEL))
			return -ENOMEM;
	return 0;
}
module_init(rig_warn_init);

MODULE_DESCRIPTION("A kernel warning or a leak, for the rig's own tests");
MODULE_LICENSE("GPL");
