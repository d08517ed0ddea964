// SPDX-License-Identifier: GPL-2.0
/*
 * The pool of register space below 4 GiB. The planner decides where a die's share
 * goes; this carries it out. SLEEP gives a share back at once. A parked die that
 * got one some other way keeps it until the room is wanted.
 */
#include "core.h"

static bool is_idle(const struct bs_die *die)
{
	return !bs_die_in_use(die) && list_empty(&die->holders);
}

static void give_back(struct bs_die *die)
{
	if (!bs_die_plan(die)->has_share)
		return;
	bs_chip_disable(die);
	plan_pool_give(bs.input, bs.plan, die->index);
}

static int take_share(struct bs_die *die)
{
	struct bs_die *other;
	int err;

	if (bs_die_plan(die)->has_share)
		return 0;
	if (!bs_pool_has_room(die, 0))
		return -ENOSPC;

	if (!plan_pool_take(bs.input, bs.plan, bs.scratch, die->index)) {
		for_each_die(other)
			if (is_idle(other))
				give_back(other);
		WARN_ON(!plan_pool_take(bs.input, bs.plan, bs.scratch, die->index));
	}
	err = bs_layout_apply(false);
	if (!err && bs_die_plan(die)->has_share)
		return 0;

	give_back(die);
	bs_layout_apply(false);
	return bs_die_fail(
		die,
		"another device has taken its register space since the first use; reload bar_swap");
}

/* Gives a leased die a share, and calls @enable on it. Fails like that, or with ENOSPC. */
int bs_pool_decode(struct bs_die *die, int (*enable)(struct bs_die *die))
{
	int err;

	lockdep_assert_held(&bs_plan_sem);
	pci_lock_rescan_remove();
	mutex_lock(&bs_lock);
	if (die->gone)
		err = -EIO;
	else if (bs.suspending)
		err = -EBUSY;
	else
		err = take_share(die) ?: enable(die);
	mutex_unlock(&bs_lock);
	pci_unlock_rescan_remove();
	return err;
}

/* Turns a die's decode off and frees its share, unless it is in use. */
void bs_pool_release(struct bs_die *die)
{
	pci_lock_rescan_remove();
	mutex_lock(&bs_lock);
	if (bs.programmed && !bs_die_in_use(die)) {
		give_back(die);
		bs_layout_apply(false);
	}
	mutex_unlock(&bs_lock);
	pci_unlock_rescan_remove();
}

bool bs_pool_has_room(const struct bs_die *die, u32 asleep)
{
	struct bs_die *other;
	u32 free = 0;

	lockdep_assert_held(&bs_lock);
	for_each_die(other)
		if (other != die && ((asleep & BIT(other->index)) || is_idle(other)))
			free |= BIT(other->index);
	return plan_pool_fits(bs.input, bs.plan, bs.scratch, die->index, free);
}
