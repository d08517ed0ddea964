// SPDX-License-Identifier: GPL-2.0
/*
 * The kernel's record of where BARs and windows are. Nothing here touches hardware.
 *
 * The resource tree allows no overlap, yet a driver wants each BAR to have a
 * parent, and a rescan assigns any window that has none. So whatever covers a slot
 * is *shared*: it gets a private parent, and the slot itself is claimed once in
 * the tree. A closed window is given a private parent too.
 */
#include "core.h"

#include <linux/io.h>

void bs_claim_save(struct bs_claim *claim)
{
	claim->found = *claim->res;
}

static bool is_shared(const struct bs_claim *claim)
{
	return claim->res->parent == &claim->holder;
}

bool bs_claim_is(const struct bs_claim *claim, struct plan_range range, bool shared)
{
	const struct resource *res = claim->res;

	if (is_shared(claim) != shared)
		return false;
	if (!range.size)
		return shared ? !res->end : !res->flags;
	return res->parent && res->start == range.base && resource_size(res) == range.size;
}

/* Gives up the range, or as much of it as no child needs. Call this bottom-up. */
void bs_claim_vacate(struct bs_claim *claim)
{
	struct resource *res = claim->res, *first = res->child, *last = first;

	if (!res->parent)
		return;
	if (!first || is_shared(claim)) {
		release_resource(res);
		return;
	}
	while (last->sibling)
		last = last->sibling;
	adjust_resource(res, first->start, last->end - first->start + 1);
}

/* Claims @res in the window above @pdev that contains it. */
int bs_claim_in_tree(struct pci_dev *pdev, struct resource *res)
{
	struct resource *parent = pci_find_parent_resource(pdev, res);

	if (!parent && bs.window.parent && pci_is_root_bus(pdev->bus))
		parent = &bs.window;
	return parent ? request_resource(parent, res) : -ENOSPC;
}

/* Puts a vacated claim at @range, which may be empty. Call this top-down. */
int bs_claim_place(struct bs_claim *claim, struct pci_dev *pdev, struct plan_range range,
		   unsigned long flags, bool shared)
{
	struct resource *res = claim->res;
	int err = 0;

	if (res->parent) {
		err = shared || !range.size ? -EBUSY : adjust_resource(res, range.base, range.size);
	} else {
		res->start = range.size ? range.base : 0;
		res->end = range.size ? range.base + range.size - 1 : 0;
		res->flags = range.size || shared ? flags : 0;
		if (shared) {
			claim->holder = (struct resource){
				.name = KBUILD_MODNAME,
				.start = res->start,
				.end = res->end,
				.flags = IORESOURCE_MEM,
			};
			err = request_resource(&claim->holder, res);
		} else if (range.size) {
			err = bs_claim_in_tree(pdev, res);
		}
	}
	if (err)
		pci_err(pdev, "bar_swap cannot claim %#llx bytes at %#llx: %d\n", range.size,
			range.base, err);
	return err;
}

/* Puts a vacated claim back as it was found. Call this top-down. */
void bs_claim_restore(struct bs_claim *claim)
{
	struct resource *res = claim->res, *found = &claim->found;

	if (res->parent) {
		if (res->parent == found->parent &&
		    !adjust_resource(res, found->start, resource_size(found)))
			return;
		/* A device added since has put a BAR in it. Leave no pointer to our memory. */
		pr_warn("%s: cannot put %pR back\n", res->name, res);
		if (res->parent == &bs.window)
			release_resource(res);
		return;
	}

	res->start = found->start;
	res->end = found->end;
	res->flags = found->flags;
	if (found->parent && request_resource(found->parent, res)) {
		pr_warn("%s: %pR has been taken meanwhile\n", res->name, res);
		res->flags |= IORESOURCE_UNSET;
	}
}

/*
 * Linux keeps one memory type for each physical address. The driver maps a die's doorbells
 * uncached and the rest of BAR1 write-combined, so in a slot one die's doorbell would take
 * its type from another die's data, and a mapping across both types would fail. A mapping
 * inside a reserved range takes that range's type, so all of a slot is reserved uncached.
 *
 * Modules can reserve a range without mapping it only by asking for write-combining. But the
 * same rule holds for that request, and one uncached page in the range settles its type.
 */
int bs_claim_uncached(const struct resource *res)
{
	void __iomem *page = ioremap(res->start, PAGE_SIZE);
	int err;

	if (!page)
		return -ENOMEM;
	err = arch_io_reserve_memtype_wc(res->start, resource_size(res));
	iounmap(page);
	return err;
}

void bs_claim_any_type(const struct resource *res)
{
	arch_io_free_memtype_wc(res->start, resource_size(res));
}
