// SPDX-License-Identifier: GPL-2.0
/* Misbehaves when it is loaded, to show that the runner notices. */
#include <linux/module.h>
#include <linux/slab.h>

static bool leak;
module_param(leak, bool, 0);
MODULE_PARM_DESC(leak, "Leak memory instead of warning");

/* Not __init: that text is gone when kmemleak reports, and its frame would have no name. */
static noinline int rig_leak(void)
{
	int i;

	/* Many, since a stale pointer to any one of them hides it from kmemleak. */
	for (i = 0; i < 64; i++)
		if (!kzalloc(200, GFP_KERNEL))
			return -ENOMEM;
	return 0;
}

static int __init rig_warn_init(void)
{
	if (leak)
		return rig_leak();
	WARN(true, "a warning, on request\n");
	return 0;
}
module_init(rig_warn_init);

MODULE_DESCRIPTION("A kernel warning or a leak, for the rig's own tests");
MODULE_LICENSE("GPL");
