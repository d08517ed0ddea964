// SPDX-License-Identifier: GPL-2.0
/*
 * Makes the bridges and the resource tree match the plan, or the board as it was
 * found. Only what differs is changed. The caller holds the rescan lock and
 * bs_lock, and has turned off the decode of each die that moves.
 */
#include "core.h"

#define PREF_FLAGS (IORESOURCE_MEM | IORESOURCE_PREFETCH)
#define BAR0_FLAGS (IORESOURCE_MEM | IORESOURCE_SIZEALIGN)
#define BAR64_FLAGS                                                                                \
	(PREF_FLAGS | IORESOURCE_MEM_64 | IORESOURCE_SIZEALIGN | PCI_BASE_ADDRESS_MEM_TYPE_64 |    \
	 PCI_BASE_ADDRESS_MEM_PREFETCH)

#define for_each_bridge(bridge)                                                                    \
	for ((bridge) = bs.bridges; (bridge) < bs.bridges + bs.n_bridges; (bridge)++)
#define for_each_bridge_reverse(bridge)                                                            \
	for ((bridge) = bs.bridges + bs.n_bridges; (bridge)-- > bs.bridges;)

/* Where the plan wants a claim. */
struct target {
	struct bs_claim *claim;
	struct plan_range range;
	unsigned long flags;
	bool shared;
};

static struct target bar_target(struct bs_die *die, enum plan_bar bar)
{
	const struct plan_die *plan = bs_die_plan(die);
	struct target target = {
		.claim = &die->claims[bar],
		.flags = bar == PLAN_BAR0 ? BAR0_FLAGS : BAR64_FLAGS,
		.shared = bar == PLAN_BAR1 && die->slot,
	};

	if (plan->placement != BAR_SWAP_PLACEMENT_NONE && plan->bar[bar].base)
		target.range = plan->bar[bar];
	return target;
}

static struct target mem_target(struct bs_bridge *bridge)
{
	const struct plan_bridge *plan = bs_bridge_plan(bridge);

	return (struct target){ &bridge->mem, plan->mem, IORESOURCE_MEM, !plan->mem.size };
}

static struct target pref_target(struct bs_bridge *bridge)
{
	const struct plan_bridge *plan = bs_bridge_plan(bridge);
	unsigned long wide = IORESOURCE_MEM_64 | PCI_PREF_RANGE_TYPE_64;

	return (struct target){ &bridge->pref, plan->pref,
				PREF_FLAGS | (bridge->pdev->pref_64_window ? wide : 0),
				!plan->pref.size || plan->slot != PLAN_NONE };
}

/* Empty if the plan has no say in the bridge's own BAR. One that is set aside is in no window. */
static struct target own_bar_target(struct bs_bridge *bridge)
{
	struct plan_range range = bs.input->bridges[bs_bridge_index(bridge)].bar;
	u64 aside = bs_bridge_plan(bridge)->bar_aside;

	range.base = aside ?: range.base;
	return (struct target){ &bridge->bar, range, bridge->bar.found.flags, aside };
}

static void vacate(struct target target, bool afresh)
{
	if (afresh || !bs_claim_is(target.claim, target.range, target.shared))
		bs_claim_vacate(target.claim);
}

static int place(struct pci_dev *pdev, struct target target)
{
	if (bs_claim_is(target.claim, target.range, target.shared))
		return 0;
	return bs_claim_place(target.claim, pdev, target.range, target.flags, target.shared);
}

static bool stays(const struct bs_die *die)
{
	return die->gone || bs_die_in_use(die);
}

static void release_slots(void)
{
	struct bs_slot *slot;

	for (slot = bs.slots; slot < bs.slots + ARRAY_SIZE(bs.slots); slot++) {
		if (slot->uncached)
			bs_claim_any_type(&slot->res);
		slot->uncached = false;
		if (slot->res.parent)
			release_resource(&slot->res);
	}
}

/* A slot is claimed where the topmost bridge that forwards it would have been. */
static int claim_slot(struct bs_slot *slot)
{
	struct plan_range range = bs.plan->slots[slot - bs.slots].range;
	struct bs_bridge *bridge;
	int err;

	slot->res = (struct resource){
		.name = "bar_swap slot",
		.start = range.base,
		.end = range.base + range.size - 1,
		.flags = PREF_FLAGS | IORESOURCE_MEM_64,
	};
	err = bs_claim_uncached(&slot->res);
	if (err)
		return err;
	slot->uncached = true;

	for_each_bridge(bridge)
		if (!bridge->gone && bs_bridge_plan(bridge)->slot == slot - bs.slots)
			return bs_claim_in_tree(bridge->pdev, &slot->res);
	return 0;
}

static int claim_window(void)
{
	struct plan_range range = bs.options.window;

	if (!range.size || bs.window.parent)
		return 0;
	bs.window = (struct resource){
		.name = "bar_swap window",
		.start = range.base,
		.end = range.base + range.size - 1,
		.flags = IORESOURCE_MEM,
	};
	return request_resource(&iomem_resource, &bs.window);
}

static void vacate_all(bool afresh)
{
	struct bs_bridge *bridge;
	struct bs_die *die;
	enum plan_bar bar;

	if (afresh)
		release_slots();
	for_each_die(die)
		for (bar = 0; bar < PLAN_BARS && !stays(die); bar++)
			vacate(bar_target(die, bar), afresh);
	for_each_bridge_reverse(bridge) {
		vacate(mem_target(bridge), afresh);
		vacate(pref_target(bridge), afresh);
		if (own_bar_target(bridge).range.size)
			vacate(own_bar_target(bridge), afresh);
	}
}

static int place_all(bool afresh)
{
	struct bs_bridge *bridge;
	struct bs_slot *slot;
	struct bs_die *die;
	enum plan_bar bar;
	int err = claim_window();

	for_each_bridge(bridge) {
		if (!err && !bridge->gone)
			err = place(bridge->pdev, mem_target(bridge)) ?:
				      place(bridge->pdev, pref_target(bridge));
		if (!err && !bridge->gone && own_bar_target(bridge).range.size)
			err = place(bridge->pdev, own_bar_target(bridge));
	}
	for_each_slot(slot)
		if (!err && afresh)
			err = claim_slot(slot);
	for_each_die(die)
		for (bar = 0; !err && bar < PLAN_BARS && !stays(die); bar++)
			err = place(die->pdev, bar_target(die, bar));
	return err;
}

void bs_layout_save(void)
{
	struct bs_bridge *bridge;
	struct bs_die *die;
	enum plan_bar bar;

	for_each_bridge(bridge) {
		bs_bridge_save(bridge);
		bs_claim_save(&bridge->mem);
		bs_claim_save(&bridge->pref);
		if (bridge->bar.res)
			bs_claim_save(&bridge->bar);
	}
	for_each_die(die) {
		bs_chip_save(die);
		for (bar = 0; bar < PLAN_BARS; bar++)
			bs_claim_save(&die->claims[bar]);
	}
}

/* @afresh: the plan is a new one, and not the last one with a change in its pool. */
int bs_layout_apply(bool afresh)
{
	struct bs_bridge *bridge;
	struct bs_windows want;
	int err;

	lockdep_assert_held(&bs_lock);

	/* The tree comes first: what it refuses never reaches the hardware. */
	vacate_all(afresh);
	err = place_all(afresh);

	for_each_bridge_reverse(bridge) {
		if (afresh)
			bridge->open = false;
		want = bs_bridge_planned(bridge);
		err = err ?: bs_bridge_narrow(bridge, &want);
	}
	for_each_bridge(bridge)
		if (!err && own_bar_target(bridge).range.size)
			err = bs_bridge_move_bar(bridge, own_bar_target(bridge).range.base);
	for_each_bridge(bridge) {
		want = bs_bridge_planned(bridge);
		err = err ?: bs_bridge_widen(bridge, &want);
		if (afresh && !err)
			err = bs_bridge_enable(bridge);
	}
	return err;
}

static void restore_tree(void)
{
	struct bs_bridge *bridge;
	struct bs_die *die;
	enum plan_bar bar;

	for_each_bridge(bridge)
		if (bridge->bar.res)
			bs_claim_vacate(&bridge->bar);
	vacate_all(true);
	for_each_bridge(bridge) {
		if (bridge->gone)
			continue;
		bs_claim_restore(&bridge->mem);
		bs_claim_restore(&bridge->pref);
		if (bridge->bar.res)
			bs_claim_restore(&bridge->bar);
	}
	for_each_die(die)
		for (bar = 0; bar < PLAN_BARS && !stays(die); bar++)
			bs_claim_restore(&die->claims[bar]);
	if (bs.window.parent)
		release_resource(&bs.window);
}

void bs_layout_restore(void)
{
	struct bs_bridge *bridge;
	struct bs_die *die;

	lockdep_assert_held(&bs_lock);
	restore_tree();
	for_each_bridge_reverse(bridge)
		bs_bridge_narrow(bridge, &bridge->found);
	for_each_bridge(bridge) {
		bs_bridge_move_bar(bridge, bridge->found_bar);
		bs_bridge_widen(bridge, &bridge->found);
	}
	for_each_die(die)
		if (!stays(die))
			bs_chip_restore(die);
	for_each_bridge_reverse(bridge)
		bs_bridge_disable(bridge);
}
