// SPDX-License-Identifier: GPL-2.0
/*
 * A plan rests on two things that only the hardware can confirm: that each strap
 * takes, and that each range of addresses reaches its die. Once dies are live there
 * is little freedom left to plan again, so all of it is tried before the first die
 * wakes: every die that we give BARs of its own, and one die for each slot.
 */
#include "core.h"

static bool in_dead_range(const struct bs_die *die)
{
	unsigned int i;

	for (i = 0; i < bs.n_dead; i++)
		if (bs_ranges_overlap(bs.dead[i], bs_die_plan(die)->bar[PLAN_BAR1]))
			return true;
	return false;
}

/* Whether the die's placement is known not to work. */
bool bs_trial_misplaced(const struct bs_die *die)
{
	enum bar_swap_placement placement = bs_die_plan(die)->placement;

	lockdep_assert_held(&bs_lock);
	if (placement == BAR_SWAP_PLACEMENT_NONE || bs_die_in_use(die))
		return false;
	return (placement == BAR_SWAP_PLACEMENT_SHRUNK && die->strap_failed) || in_dead_range(die);
}

/* A shrunk BAR1 is a small sample, so the whole of a full-size one is given up. */
static int note_dead_range(struct bs_die *die)
{
	u64 base = bs_die_plan(die)->bar[PLAN_BAR1].base, size = die->bar_size[PLAN_BAR1];
	struct plan_range range = { round_down(base, size), size };

	pr_warn("die %u: BAR1 does not answer at %#llx\n", die->index, base);
	if (in_dead_range(die))
		return -EIO;
	/* With other dies at work in the same range, it is the die that is at fault. */
	if (!range.base || bs.n_dead == ARRAY_SIZE(bs.dead) || bs.tried)
		return bs_die_fail(
			die,
			"its BAR1 does not answer at %#llx; reset it, or try another slot=", base);
	bs.dead[bs.n_dead++] = range;
	return -EIO;
}

/* Decodes a leased die and sees that it answers. If not, it is failed or else misplaced. */
int bs_trial_examine(struct bs_die *die)
{
	int err = bs_pool_decode(die);

	mutex_lock(&bs_lock);
	if (err == -EOPNOTSUPP) {
		pr_warn("die %u: the strap that shrinks BAR1 does not take\n", die->index);
		die->strap_failed = true;
	} else if (err == -EIO || (!err && !bs_chip_answers(die))) {
		err = bs_die_fail(
			die,
			"its registers do not answer; reset it, and check its power cable and riser");
	} else if (!err && !bs_die_plan(die)->kept && !bs_chip_bar1_answers(die)) {
		err = note_dead_range(die);
	}
	mutex_unlock(&bs_lock);
	return err;
}

void bs_trial_reset_work(struct work_struct *work)
{
	bs_chip_reset(container_of(work, struct bs_die, reset_work));
}

/* Leases the dies to try, and returns them as a mask. */
static unsigned long enlist(void)
{
	const u32 flags = BAR_SWAP_LEASE_TRY | BS_LEASE_SHADOW;
	unsigned long dies = 0, slots = 0;
	struct bs_die *die;

	mutex_lock(&bs_lock);
	for_each_die(die) {
		if (bs_die_in_use(die) || bs_die_plan(die)->kept || die->failure[0] ||
		    (die->slot && test_bit(die->slot - bs.slots, &slots)))
			continue;
		/* A slot that is held is tried with its holder's die. */
		if (bs_lease_take_own(&die->trial_lease, die, flags, 0))
			continue;
		__set_bit(die->index, &dies);
		if (die->slot)
			__set_bit(die->slot - bs.slots, &slots);
	}
	mutex_unlock(&bs_lock);
	return dies;
}

static void try_plan(void)
{
	unsigned long dies = enlist();
	struct bs_die *die;
	unsigned int i;

	/* Side by side, since each reset is mostly a wait. */
	for_each_set_bit(i, &dies, bs.n_dies)
		if (!bs.dies[i].was_reset)
			queue_work(system_unbound_wq, &bs.dies[i].reset_work);

	for_each_set_bit(i, &dies, bs.n_dies) {
		die = &bs.dies[i];
		flush_work(&die->reset_work);
		bs_trial_examine(die);
		bs_pool_release(die);
		mutex_lock(&bs_lock);
		bs_lease_end_own(&die->trial_lease);
		mutex_unlock(&bs_lock);
	}

	mutex_lock(&bs_lock);
	bs.tried = true;
	mutex_unlock(&bs_lock);
}

static bool any_misplaced(void)
{
	struct bs_die *die;
	bool any = false;

	mutex_lock(&bs_lock);
	for_each_die(die)
		any |= bs_trial_misplaced(die);
	mutex_unlock(&bs_lock);
	return any;
}

static void fail_misplaced(int err)
{
	const char *cure = err == -EBUSY ? "put the swapped dies to sleep, then reset it" :
					   "load bar_swap with another slot= or window=";
	struct bs_die *die;

	mutex_lock(&bs_lock);
	for_each_die(die) {
		if (!bs_trial_misplaced(die))
			continue;
		if (in_dead_range(die))
			bs_die_fail(die, "BAR1 does not answer at %#llx; %s",
				    bs_die_plan(die)->bar[PLAN_BAR1].base, cure);
		else
			bs_die_fail(die, "the strap that shrinks BAR1 does not take; %s", cure);
	}
	mutex_unlock(&bs_lock);
}

static bool lease_stands(const struct bs_lease *lease)
{
	bool stands;

	mutex_lock(&bs_lock);
	stands = !list_empty(&lease->node);
	mutex_unlock(&bs_lock);
	return stands;
}

/*
 * Tries the plan if it is new, and replaces it until it works, or until that ends
 * @lease. Each round rules out a strap or a range, so the rounds are few.
 */
int bs_trial_run(struct bs_lease *lease)
{
	bool needed;
	int err;

	mutex_lock(&bs_lock);
	needed = !bs.tried || bs_trial_misplaced(lease->die);
	mutex_unlock(&bs_lock);
	if (!needed)
		return 0;

	if (down_write_killable(&bs_plan_sem))
		return -EINTR;
	while (lease_stands(lease)) {
		if (!bs.tried)
			try_plan();
		if (!any_misplaced())
			break;
		err = bs_board_replan();
		if (err || any_misplaced()) {
			fail_misplaced(err);
			break;
		}
	}
	up_write(&bs_plan_sem);
	return 0;
}
