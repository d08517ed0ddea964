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

/* A shrunk BAR1 is a small sample, so it stands for the whole of a full-size one. */
static struct plan_range range_around(const struct bs_die *die)
{
	u64 size = die->bar_size[PLAN_BAR1];

	return (struct plan_range){ round_down(bs_die_plan(die)->bar[PLAN_BAR1].base, size), size };
}

static int fail_silent(struct bs_die *die)
{
	return bs_die_fail(
		die,
		"its BAR1 does not answer at %#llx; reset it, or load bar_swap with another slot= or window=",
		die->silent_at);
}

/* Fails the die if it is at fault. EOPNOTSUPP for its strap, and ENXIO for a silent BAR1. */
static int examine(struct bs_die *die)
{
	int err = bs_pool_decode(die);

	lockdep_assert_held(&die->op_lock);
	mutex_lock(&bs_lock);
	die->silent_at = 0;
	if (err == -EOPNOTSUPP) {
		pr_warn("die %u: the strap that shrinks BAR1 does not take\n", die->index);
		die->strap_failed = true;
	} else if (err == -EIO || (!err && !bs_chip_answers(die))) {
		err = bs_die_fail(
			die,
			"its registers do not answer; reset it, and check its power cable and riser");
	} else if (!err && !bs_die_plan(die)->kept && !bs_chip_bar1_answers(die)) {
		die->silent_at = bs_die_plan(die)->bar[PLAN_BAR1].base;
		err = -ENXIO;
	}
	mutex_unlock(&bs_lock);
	return err;
}

/* Decodes a leased die and sees that it answers. If not, it is failed or else misplaced. */
int bs_trial_examine(struct bs_die *die)
{
	int err = examine(die);

	if (err == -ENXIO) {
		mutex_lock(&bs_lock);
		err = fail_silent(die);
		mutex_unlock(&bs_lock);
	}
	return err;
}

/* A silent BAR1 is the die's fault if another answers in the same range, and else the range's. */
static void judge_silence(struct bs_die *die, unsigned long answered)
{
	struct plan_range range = range_around(die);
	struct bs_die *other;
	bool vouched = false;

	for_each_die(other)
		if (test_bit(other->index, &answered) || other->bound)
			vouched |= bs_ranges_overlap(range, bs_die_plan(other)->bar[PLAN_BAR1]);

	if (vouched || !range.base || bs.n_dead == ARRAY_SIZE(bs.dead)) {
		fail_silent(die);
	} else if (!in_dead_range(die)) {
		pr_warn("die %u: BAR1 does not answer at %#llx\n", die->index, die->silent_at);
		bs.dead[bs.n_dead++] = range;
	}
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

/* Side by side, since each reset is mostly a wait. */
static void reset_unused(unsigned long dies)
{
	unsigned int i;

	for_each_set_bit(i, &dies, bs.n_dies)
		if (!bs.dies[i].was_reset)
			queue_work(system_unbound_wq, &bs.dies[i].reset_work);
	for_each_set_bit(i, &dies, bs.n_dies)
		flush_work(&bs.dies[i].reset_work);
}

/* Does the resets of a trial that is still to come, and nothing else of it. */
int bs_trial_reset(void)
{
	unsigned long dies;
	unsigned int i;

	if (READ_ONCE(bs.tried))
		return 0;
	if (down_write_killable(&bs_plan_sem))
		return -EINTR;

	dies = READ_ONCE(bs.tried) ? 0 : enlist();
	reset_unused(dies);
	mutex_lock(&bs_lock);
	for_each_set_bit(i, &dies, bs.n_dies)
		bs_lease_end_own(&bs.dies[i].trial_lease);
	mutex_unlock(&bs_lock);
	up_write(&bs_plan_sem);
	return 0;
}

static void try_plan(void)
{
	unsigned long dies = enlist(), answered = 0;
	struct bs_die *die;
	unsigned int i;

	reset_unused(dies);
	for_each_set_bit(i, &dies, bs.n_dies) {
		die = &bs.dies[i];
		mutex_lock(&die->op_lock);
		if (!examine(die))
			__set_bit(i, &answered);
		bs_pool_release(die);
		mutex_unlock(&die->op_lock);
		mutex_lock(&bs_lock);
		bs_lease_end_own(&die->trial_lease);
		mutex_unlock(&bs_lock);
	}

	mutex_lock(&bs_lock);
	for_each_set_bit(i, &dies, bs.n_dies)
		if (bs.dies[i].silent_at)
			judge_silence(&bs.dies[i], answered);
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

/* Whether avoiding the dead ranges has left a die that found one with no place at all. */
static bool any_stranded(void)
{
	struct bs_die *die;
	bool any = false;

	mutex_lock(&bs_lock);
	for_each_die(die)
		any |= bs.n_dead && die->silent_at &&
		       bs_die_plan(die)->placement == BAR_SWAP_PLACEMENT_NONE;
	mutex_unlock(&bs_lock);
	return any;
}

/* One broken die must not cost the others their only range: let each find out for itself. */
static void blame_silent_dies(void)
{
	struct bs_die *die;

	mutex_lock(&bs_lock);
	for_each_die(die)
		if (die->silent_at)
			fail_silent(die);
	bs.n_dead = 0;
	mutex_unlock(&bs_lock);
}

static void fail_misplaced(void)
{
	struct bs_die *die;

	blame_silent_dies();
	mutex_lock(&bs_lock);
	for_each_die(die)
		if (bs_trial_misplaced(die))
			bs_die_fail(
				die,
				"the strap that shrinks BAR1 does not take; put the swapped dies to sleep, then reset it");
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
 * @lease. Each round rules out a strap, a range or a die, so the rounds are few.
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
		if (!err && any_stranded()) {
			blame_silent_dies();
			err = bs_board_replan();
		}
		if (err || any_misplaced()) {
			fail_misplaced();
			break;
		}
	}
	up_write(&bs_plan_sem);
	return 0;
}
