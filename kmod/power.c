// SPDX-License-Identifier: GPL-2.0
/*
 * System sleep. The driver would suspend and resume every live die, mapped or not,
 * and before we could see whether a strap has outlasted the loss of power. So a
 * live die forbids it, unless that is fixed. Parked dies go down with their decode
 * off, and are strapped afresh when next woken.
 */
#include "core.h"

#include <linux/suspend.h>

static int prepare(void)
{
	struct bs_die *die;

	for_each_die(die) {
		/* A lease on a parked die means that it is about to wake. */
		if (die->bound ?
			    die->slot || bs_die_plan(die)->placement == BAR_SWAP_PLACEMENT_SHRUNK :
			    !list_empty(&die->holders)) {
			pr_warn("refusing to suspend: die %u is in use; put it to sleep first\n",
				die->index);
			return -EBUSY;
		}
	}
	for_each_die(die)
		if (die->decoding && !bs_die_in_use(die))
			bs_chip_disable(die);
	bs.suspending = true;
	return 0;
}

static void resumed(void)
{
	struct bs_die *die;

	if (!bs.suspending)
		return;
	bs.suspending = false;
	for_each_die(die)
		if (die->bound && !die->foreign)
			bs_die_check(die);
}

static int notify(struct notifier_block *block, unsigned long event, void *unused)
{
	int err = 0;

	mutex_lock(&bs_lock);
	switch (event) {
	case PM_SUSPEND_PREPARE:
	case PM_HIBERNATION_PREPARE:
	case PM_RESTORE_PREPARE:
		err = prepare();
		break;
	case PM_POST_SUSPEND:
	case PM_POST_HIBERNATION:
	case PM_POST_RESTORE:
		resumed();
		break;
	}
	mutex_unlock(&bs_lock);
	return notifier_from_errno(err);
}

static struct notifier_block notifier = { .notifier_call = notify };

int __init bs_power_init(void)
{
	return register_pm_notifier(&notifier);
}

void bs_power_exit(void)
{
	unregister_pm_notifier(&notifier);
}
