// SPDX-License-Identifier: GPL-2.0
/*
 * A die's own registers: its BARs, its chip ID, the strap, and reset.
 *
 * The strap is set only while the die decodes at its planned addresses. Whenever
 * BAR1's size is in doubt, BAR1 sits where no CPU can reach it, so that a die
 * whose strap does not take never shadows a neighbour.
 */
#include "core.h"

#include <linux/bitfield.h>
#include <linux/delay.h>
#include <linux/io.h>
#include <linux/sizes.h>

#define K80_DEVICE_ID 0x102d

#define REG_CHIP_ID   0x000000
#define CHIP_ID_MODEL GENMASK(28, 20)
#define MODEL_GK210   0x0f2

#define REG_STRAP	0x101000
#define STRAP_OVERRIDE	BIT(31)
#define STRAP_BAR1_SIZE GENMASK(17, 14) /* 64 MiB << n */
#define STRAP_SHRUNK	(STRAP_OVERRIDE | FIELD_PREP(STRAP_BAR1_SIZE, 2))
#define STRAP_MASK	(STRAP_OVERRIDE | STRAP_BAR1_SIZE)
#define SHRUNK_SIZE	SZ_256M

#define RESET_HOLD_MS	100
#define RESET_SETTLE_MS 1000

u64 bs_chip_shrunk_size(const struct bs_die *die)
{
	bool k80 = die->pdev->vendor == PCI_VENDOR_ID_NVIDIA && die->pdev->device == K80_DEVICE_ID;

	return k80 && die->bar_size[PLAN_BAR1] > SHRUNK_SIZE ? SHRUNK_SIZE : 0;
}

static u32 read_word(u64 address)
{
	void __iomem *word = ioremap(address, sizeof(u32));
	u32 value = U32_MAX;

	if (word) {
		value = readl(word);
		iounmap(word);
	}
	return value;
}

/* Returns what the word reads afterwards, which also flushes the write. */
static u32 write_word(u64 address, u32 value)
{
	void __iomem *word = ioremap(address, sizeof(u32));

	if (!word)
		return U32_MAX;
	writel(value, word);
	value = readl(word);
	iounmap(word);
	return value;
}

static u64 bar0(const struct bs_die *die)
{
	return pci_resource_start(die->pdev, 0);
}

static int bar_offset(enum plan_bar bar)
{
	return PCI_BASE_ADDRESS_0 + 4 * bs_bar_number(bar);
}

/* As for bridges, the PCI core's saved copy is kept true. */
static void write_config(struct bs_die *die, int where, u32 value)
{
	die->pdev->saved_config_space[where / 4] = value;
	pci_write_config_dword(die->pdev, where, value);
}

static void write_bar(struct bs_die *die, enum plan_bar bar, u64 address)
{
	int where = bar_offset(bar);
	u32 type = die->found_bars[bs_bar_number(bar)] & ~PCI_BASE_ADDRESS_MEM_MASK;

	write_config(die, where, (address & PCI_BASE_ADDRESS_MEM_MASK) | type);
	if (bar != PLAN_BAR0)
		write_config(die, where + 4, upper_32_bits(address));
}

static u64 read_bar(struct bs_die *die, enum plan_bar bar)
{
	u32 low, high = 0;

	pci_read_config_dword(die->pdev, bar_offset(bar), &low);
	if (bar != PLAN_BAR0)
		pci_read_config_dword(die->pdev, bar_offset(bar) + 4, &high);
	return (u64)high << 32 | (low & (u32)PCI_BASE_ADDRESS_MEM_MASK);
}

static void set_command(struct bs_die *die, u16 clear, u16 set)
{
	u32 *saved = &die->pdev->saved_config_space[PCI_COMMAND / 4];
	u16 old, new;

	lockdep_assert_held(&bs_lock);
	die->touched = true;
	pci_read_config_word(die->pdev, PCI_COMMAND, &old);
	if (old == U16_MAX)
		return;
	new = (old & ~clear) | set;
	*saved = (*saved & ~(u32)U16_MAX) | new;
	if (new != old)
		pci_write_config_word(die->pdev, PCI_COMMAND, new);
}

static void set_decode(struct bs_die *die, bool on)
{
	set_command(die, PCI_COMMAND_MEMORY, on ? PCI_COMMAND_MEMORY : 0);
}

/* Decode must be off. */
static u64 size_bar(struct bs_die *die, enum plan_bar bar)
{
	u64 address = read_bar(die, bar), mask;

	write_bar(die, bar, U64_MAX);
	mask = read_bar(die, bar);
	write_bar(die, bar, address);
	return mask & -mask;
}

void bs_chip_save(struct bs_die *die)
{
	unsigned int i;

	pci_read_config_word(die->pdev, PCI_COMMAND, &die->found_command);
	for (i = 0; i < BS_BAR_DWORDS; i++)
		pci_read_config_dword(die->pdev, PCI_BASE_ADDRESS_0 + 4 * i, &die->found_bars[i]);
}

void bs_chip_restore(struct bs_die *die)
{
	unsigned int i;

	if (!die->touched)
		return;
	set_decode(die, false);
	for (i = 0; i < BS_BAR_DWORDS; i++)
		write_config(die, PCI_BASE_ADDRESS_0 + 4 * i, die->found_bars[i]);
	set_command(die, U16_MAX, die->found_command);
	die->touched = false;
}

/* Learns the sizes that Linux has forgotten, and leaves the registers as they were. */
void bs_chip_measure(struct bs_die *die)
{
	enum plan_bar bar;
	u16 command;
	u64 size;

	pci_read_config_word(die->pdev, PCI_COMMAND, &command);
	set_decode(die, false);
	for (bar = 0; bar < PLAN_BARS; bar++) {
		size = size_bar(die, bar);
		/* A die that is not there reads as the smallest BAR there is. */
		if (size >= PLAN_MIB)
			die->bar_size[bar] = size;
	}
	set_decode(die, command & PCI_COMMAND_MEMORY);
	die->sized = true;
}

u32 bs_chip_id(struct bs_die *die)
{
	return die->gone || !bar0(die) ? 0 : read_word(bar0(die) + REG_CHIP_ID);
}

bool bs_chip_answers(struct bs_die *die)
{
	u32 id = bs_chip_id(die);

	return id && id != U32_MAX;
}

/* Memory may hold all-ones, but then it can also hold something else. */
bool bs_chip_bar1_answers(struct bs_die *die)
{
	u64 address = bs_die_plan(die)->bar[PLAN_BAR1].base;

	if (read_word(address) != U32_MAX)
		return true;
	if (write_word(address, 0) == U32_MAX)
		return false;
	write_word(address, U32_MAX);
	return true;
}

/* A driver has the die, so BAR1 cannot be sized; but a BAR that grows drops address bits. */
bool bs_chip_strap_holds(struct bs_die *die)
{
	return (read_word(bar0(die) + REG_STRAP) & STRAP_MASK) == STRAP_SHRUNK &&
	       read_bar(die, PLAN_BAR1) == bs_die_plan(die)->bar[PLAN_BAR1].base;
}

/* Decodes BAR0 with BAR1 far above the CPU's address bits. Decode must be off. */
static void decode_without_bar1(struct bs_die *die)
{
	write_bar(die, PLAN_BAR1, BIT_ULL(62) | (u64)die->index << 48);
	set_decode(die, true);
}

static void clear_strap(struct bs_die *die)
{
	decode_without_bar1(die);
	write_word(bar0(die) + REG_STRAP, die->found_strap);
	set_decode(die, false);
	die->strapped = false;
}

static int set_strap(struct bs_die *die)
{
	u64 strap = bar0(die) + REG_STRAP;
	u32 id;

	decode_without_bar1(die);
	id = read_word(bar0(die) + REG_CHIP_ID);
	if (FIELD_GET(CHIP_ID_MODEL, id) != MODEL_GK210) {
		set_decode(die, false);
		return id == U32_MAX ? -EIO : -EOPNOTSUPP;
	}
	die->found_strap = read_word(strap);
	write_word(strap, (die->found_strap & ~STRAP_MASK) | STRAP_SHRUNK);
	set_decode(die, false);

	die->strapped = true;
	if (size_bar(die, PLAN_BAR1) == SHRUNK_SIZE)
		return 0;
	clear_strap(die);
	return -EOPNOTSUPP;
}

/*
 * Decodes a die that has a share at its planned addresses. EOPNOTSUPP if it
 * cannot be shrunk as planned, and EIO if it does not answer when asked to.
 */
int bs_chip_enable(struct bs_die *die)
{
	const struct plan_die *plan = bs_die_plan(die);
	int err;

	if (die->decoding)
		return 0;
	set_decode(die, false);
	write_bar(die, PLAN_BAR0, plan->bar[PLAN_BAR0].base);
	write_bar(die, PLAN_BAR3, plan->bar[PLAN_BAR3].base);
	if (plan->placement == BAR_SWAP_PLACEMENT_SHRUNK) {
		err = set_strap(die);
		if (err)
			return err;
	}
	write_bar(die, PLAN_BAR1, plan->bar[PLAN_BAR1].base);
	set_decode(die, true);
	die->decoding = true;
	return 0;
}

void bs_chip_disable(struct bs_die *die)
{
	die->decoding = false;
	bs_mmap_revoke_all(die);
	if (die->gone)
		return;
	set_command(die, PCI_COMMAND_MEMORY | PCI_COMMAND_MASTER, 0);
	if (die->strapped)
		clear_strap(die);
}

/* A hot-plug controller would take the loss of the link for a removal. */
static bool can_reset_bus(struct pci_dev *pdev)
{
	return pdev->bus->self && !pdev->bus->self->is_hotplug_bridge &&
	       list_is_singular(&pdev->bus->devices);
}

/* The PCI core's own bus reset is far shorter than the one that K80s are known to need. */
static void reset_bus(struct pci_dev *bridge)
{
	u16 control;

	pci_read_config_word(bridge, PCI_BRIDGE_CONTROL, &control);
	pci_write_config_word(bridge, PCI_BRIDGE_CONTROL, control | PCI_BRIDGE_CTL_BUS_RESET);
	msleep(RESET_HOLD_MS);
	pci_write_config_word(bridge, PCI_BRIDGE_CONTROL, control & ~PCI_BRIDGE_CTL_BUS_RESET);
	msleep(RESET_SETTLE_MS);
}

/*
 * Resets a parked die and nothing else, and leaves its decode off. ENOTTY if the
 * hardware offers no way to.
 */
int bs_chip_reset(struct bs_die *die)
{
	struct pci_dev *pdev = die->pdev, *bridge = die->parent ? die->parent->pdev : NULL;
	int err = 0;

	lockdep_assert_not_held(&bs_lock);
	if (bridge)
		pci_dev_lock(bridge);
	pci_dev_lock(pdev);

	mutex_lock(&bs_lock);
	if (die->gone || die->bound || die->foreign)
		err = die->gone ? -EIO : -EBUSY;
	else
		bs_chip_disable(die);
	mutex_unlock(&bs_lock);
	if (err)
		goto unlock;

	/* Saved once: by the time of a later reset, config space may read all-ones. */
	if (!die->config && pci_device_is_present(pdev) && !pci_save_state(pdev))
		die->config = pci_store_saved_state(pdev);

	if (can_reset_bus(pdev))
		reset_bus(bridge);
	else
		err = __pci_reset_function_locked(pdev);

	if (die->config && !pci_load_saved_state(pdev, die->config))
		pci_restore_state(pdev);

	mutex_lock(&bs_lock);
	die->resets += !err;
	die->was_reset = true;
	mutex_unlock(&bs_lock);
unlock:
	pci_dev_unlock(pdev);
	if (bridge)
		pci_dev_unlock(bridge);
	return err;
}
