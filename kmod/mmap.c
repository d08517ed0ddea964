// SPDX-License-Identifier: GPL-2.0
/*
 * The status page, and BAR1. Pages of BAR1 are entered on fault and taken out
 * when the file's last lease ends, both under bs_lock, so none outlives a swap.
 */
#include "core.h"

#include <linux/security.h>

#define BAR1_SPAN BAR_SWAP_MMAP_BAR1(0)

static struct bar_swap_status *status;

void bs_status_publish(const struct bs_die *die, bool contended)
{
	lockdep_assert_held(&bs_lock);
	WRITE_ONCE(status->die[die->index].mapped, bs_die_is_mapped(die));
	WRITE_ONCE(status->die[die->index].contended, contended);
}

static int map_status(struct vm_area_struct *vma)
{
	if (vma_pages(vma) != 1)
		return -EINVAL;
	if (vma->vm_flags & VM_WRITE)
		return -EPERM;
	vm_flags_clear(vma, VM_MAYWRITE);
	vm_flags_set(vma, VM_DONTEXPAND);
	return vm_insert_page(vma, vma->vm_start, virt_to_page(status));
}

/* Whether @client may touch BAR1 below @end. */
static int check_bar1(const struct bs_client *client, const struct bs_die *die, u64 end)
{
	lockdep_assert_held(&bs_lock);
	if (!client->n_held[die->index])
		return -ENOLCK;
	if (end > bs_die_plan(die)->bar[PLAN_BAR1].size)
		return -EINVAL;
	return die->decoding ? 0 : -ENXIO;
}

static vm_fault_t bar1_fault(struct vm_fault *vmf)
{
	struct bs_client *client = vmf->vma->vm_file->private_data;
	struct bs_die *die = vmf->vma->vm_private_data;
	u64 offset = ((u64)vmf->pgoff << PAGE_SHIFT) % BAR1_SPAN;
	vm_fault_t result = VM_FAULT_SIGBUS;

	mutex_lock(&bs_lock);
	if (!check_bar1(client, die, offset + PAGE_SIZE))
		result = vmf_insert_pfn(vmf->vma, vmf->address,
					PHYS_PFN(bs_die_plan(die)->bar[PLAN_BAR1].base + offset));
	mutex_unlock(&bs_lock);
	return result;
}

static const struct vm_operations_struct bar1_ops = {
	.fault = bar1_fault,
};

static int map_bar1(struct bs_client *client, struct vm_area_struct *vma)
{
	u64 position = (u64)vma->vm_pgoff << PAGE_SHIFT;
	struct bs_die *die;
	int err;

	if (position < BAR1_SPAN || !(vma->vm_flags & VM_SHARED))
		return -EINVAL;
	if (!capable(CAP_SYS_RAWIO))
		return -EPERM;
	err = security_locked_down(LOCKDOWN_PCI_ACCESS);
	if (err)
		return err;
	err = bs_file_find_die(client, position / BAR1_SPAN - 1, &die);
	if (err)
		return err;

	mutex_lock(&bs_lock);
	err = check_bar1(client, die, position % BAR1_SPAN + (vma->vm_end - vma->vm_start));
	mutex_unlock(&bs_lock);
	if (err)
		return err;

	/* fork() would copy pages behind our back, so a child gets no mapping. */
	vm_flags_set(vma, VM_IO | VM_PFNMAP | VM_DONTEXPAND | VM_DONTDUMP | VM_DONTCOPY);
	vma->vm_page_prot = pgprot_noncached(vma->vm_page_prot);
	vma->vm_private_data = die;
	vma->vm_ops = &bar1_ops;
	return 0;
}

int bs_mmap(struct file *file, struct vm_area_struct *vma)
{
	if (vma->vm_pgoff == BAR_SWAP_MMAP_STATUS)
		return map_status(vma);
	return map_bar1(file->private_data, vma);
}

void bs_mmap_revoke(struct bs_client *client, const struct bs_die *die)
{
	lockdep_assert_held(&bs_lock);
	unmap_mapping_range(&client->mapping, BAR_SWAP_MMAP_BAR1(die->index), BAR1_SPAN, true);
}

void bs_mmap_revoke_all(const struct bs_die *die)
{
	struct bs_lease *lease;

	list_for_each_entry(lease, &die->holders, node)
		if (lease->client)
			bs_mmap_revoke(lease->client, die);
}

int __init bs_mmap_init(void)
{
	BUILD_BUG_ON(sizeof(*status) > PAGE_SIZE);
	status = (void *)get_zeroed_page(GFP_KERNEL);
	return status ? 0 : -ENOMEM;
}

void bs_mmap_exit(void)
{
	free_page((unsigned long)status);
}
