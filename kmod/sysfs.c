// SPDX-License-Identifier: GPL-2.0
/* /sys/class/misc/bar_swap: the board, and a directory for each die. All is read-only. */
#include "core.h"

#include <linux/sysfs.h>

static const char *const placement_names[] = {
	[BAR_SWAP_PLACEMENT_NONE] = "none",
	[BAR_SWAP_PLACEMENT_FIXED] = "fixed",
	[BAR_SWAP_PLACEMENT_SHRUNK] = "shrunk",
	[BAR_SWAP_PLACEMENT_SWAPPED] = "swapped",
};

static const char *const state_names[] = {
	[BAR_SWAP_STATE_PARKED] = "parked",
	[BAR_SWAP_STATE_LIVE] = "live",
	[BAR_SWAP_STATE_FAILED] = "failed",
};

#define BOARD_ATTR(name, value)                                                                    \
	static ssize_t name##_show(struct device *dev, struct device_attribute *attr, char *buf)   \
	{                                                                                          \
		unsigned int number;                                                               \
                                                                                                   \
		mutex_lock(&bs_lock);                                                              \
		number = (value);                                                                  \
		mutex_unlock(&bs_lock);                                                            \
		return sysfs_emit(buf, "%u\n", number);                                            \
	}                                                                                          \
	static DEVICE_ATTR_RO(name)

BOARD_ATTR(dies, bs.n_dies);
BOARD_ATTR(slots, bs.plan->n_slots);
BOARD_ATTR(max_live, bs.plan->max_live);
BOARD_ATTR(programmed, bs.programmed);
BOARD_ATTR(hands_off, bs.hands_off);
BOARD_ATTR(shrink, !!(bs.config & BAR_SWAP_CONFIG_SHRINK));

static struct attribute *board_attrs[] = {
	&dev_attr_dies.attr,
	&dev_attr_slots.attr,
	&dev_attr_max_live.attr,
	&dev_attr_programmed.attr,
	&dev_attr_shrink.attr,
	&dev_attr_hands_off.attr,
	NULL,
};

static const struct attribute_group board_group = { .attrs = board_attrs };
const struct attribute_group *bs_sysfs_groups[] = { &board_group, NULL };

struct snapshot {
	struct bar_swap_die_info info;
	unsigned int holders, waiters;
	u64 resets;
};

static void take_snapshot(struct kobject *kobj, struct snapshot *now)
{
	struct bs_die *die = bs.dies;
	struct bs_lease *lease;

	while (die->kobj != kobj)
		die++;

	mutex_lock(&bs_lock);
	*now = (struct snapshot){ .resets = die->resets };
	bs_die_describe(die, &now->info);
	list_for_each_entry(lease, &die->holders, node)
		now->holders += !(lease->flags & BS_LEASE_SHADOW);
	if (die->slot)
		list_for_each_entry(lease, &die->slot->queue, node)
			now->waiters += lease->die == die;
	mutex_unlock(&bs_lock);
}

#define DIE_ATTR(name, format, value)                                                              \
	static ssize_t name##_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf)   \
	{                                                                                          \
		struct snapshot now;                                                               \
                                                                                                   \
		take_snapshot(kobj, &now);                                                         \
		return sysfs_emit(buf, format "\n", value);                                        \
	}                                                                                          \
	static struct kobj_attribute name##_attr = __ATTR_RO(name)

DIE_ATTR(address, "%s", now.info.address);
DIE_ATTR(placement, "%s", placement_names[now.info.placement]);
DIE_ATTR(state, "%s", state_names[now.info.state]);
DIE_ATTR(reason, "%s", now.info.reason);
DIE_ATTR(slot, "%d", (int)now.info.slot);
DIE_ATTR(mapped, "%d", !!(now.info.flags & BAR_SWAP_DIE_MAPPED));
DIE_ATTR(bound, "%d", !!(now.info.flags & BAR_SWAP_DIE_BOUND));
DIE_ATTR(pinned, "%d", !!(now.info.flags & BAR_SWAP_DIE_PINNED));
DIE_ATTR(bar0, "0x%llx", now.info.bar0_addr);
DIE_ATTR(bar1, "0x%llx", now.info.bar1_addr);
DIE_ATTR(bar1_size, "0x%llx", now.info.bar1_size);
DIE_ATTR(bar3, "0x%llx", now.info.bar3_addr);
DIE_ATTR(holders, "%u", now.holders);
DIE_ATTR(waiters, "%u", now.waiters);
DIE_ATTR(leases, "%llu", now.info.leases);
DIE_ATTR(swaps, "%llu", now.info.swaps);
DIE_ATTR(resets, "%llu", now.resets);
DIE_ATTR(longest_wait_ns, "%llu", now.info.longest_wait_ns);

static struct attribute *die_attrs[] = {
	&address_attr.attr,
	&placement_attr.attr,
	&state_attr.attr,
	&reason_attr.attr,
	&slot_attr.attr,
	&mapped_attr.attr,
	&bound_attr.attr,
	&pinned_attr.attr,
	&bar0_attr.attr,
	&bar1_attr.attr,
	&bar1_size_attr.attr,
	&bar3_attr.attr,
	&holders_attr.attr,
	&waiters_attr.attr,
	&leases_attr.attr,
	&swaps_attr.attr,
	&resets_attr.attr,
	&longest_wait_ns_attr.attr,
	NULL,
};

static const struct attribute_group die_group = { .attrs = die_attrs };

/* The device may be open by now, so the load can no longer fail. */
void __init bs_sysfs_init(struct device *dev)
{
	struct bs_die *die;
	char name[16];

	for_each_die(die) {
		snprintf(name, sizeof(name), "die%u", die->index);
		die->kobj = kobject_create_and_add(name, &dev->kobj);
		if (!die->kobj || sysfs_create_group(die->kobj, &die_group))
			pr_warn("no memory for %s in sysfs\n", name);
	}
}

void bs_sysfs_exit(void)
{
	struct bs_die *die;

	for_each_die(die) {
		kobject_del(die->kobj);
		kobject_put(die->kobj);
	}
}
