// SPDX-License-Identifier: MIT
/*
 * The best that a small board allows, found by giving each BAR every aligned
 * address in turn. It knows nothing of gaps, orders or slots: dies are swapped
 * if their BAR1s happen to overlap, and that is allowed if windows can part them.
 */

#include "boards.h"
#include "check.h"

#define FOUR_GIB (4 * GIB)

/* One BAR or busy range. */
struct thing {
	uint64_t base, end;
	int bus;
	bool may_swap;
};

struct brute {
	const struct plan_board *board;
	const struct plan *within;
	struct thing things[PLAN_MAX_BUSY + PLAN_MAX_BRIDGES + PLAN_BARS * PLAN_MAX_DIES];
	unsigned int n_things;
	unsigned int order[PLAN_MAX_DIES], n_order; /* the dies to place, largest first */
	bool bar3_fits_low[PLAN_MAX_DIES];
	struct optimum best;
};

static bool meet(const struct thing *a, const struct thing *b)
{
	return a->base < b->end && b->base < a->end;
}

static bool is_behind(const struct plan_board *board, int bus, int bridge)
{
	while (bus != bridge && bus != PLAN_NONE)
		bus = board->bridges[bus].parent;
	return bus == bridge;
}

/* The window that a bridge needs on one side of 4 GiB. It may swap if all in it may. */
static struct thing window_of(const struct brute *brute, int bridge, bool high)
{
	struct thing window = { UINT64_MAX, 0, bridge, true };

	for (unsigned int i = 0; i < brute->n_things; i++) {
		const struct thing *thing = &brute->things[i];

		if ((thing->base >= FOUR_GIB) != high ||
		    !is_behind(brute->board, thing->bus, bridge))
			continue;
		window.base = thing->base < window.base ? thing->base : window.base;
		window.end = thing->end > window.end ? thing->end : window.end;
		window.may_swap &= thing->may_swap;
	}
	return window;
}

static bool in_one_root_window(const struct plan_board *board, const struct thing *thing)
{
	for (unsigned int w = 0; w < board->n_windows; w++) {
		struct plan_range range = board->windows[w].range;

		if (range.base <= thing->base && thing->end <= range.base + range.size)
			return true;
	}
	return false;
}

/* Two BARs or windows share a slot if both may swap, and one BAR1 spans both. */
static bool can_take_turns(const struct brute *brute, const struct thing *a, const struct thing *b)
{
	for (unsigned int i = 0; i < brute->n_things && a->may_swap && b->may_swap; i++) {
		const struct thing *bar = &brute->things[i];

		if (bar->base <= a->base && bar->base <= b->base && bar->end >= a->end &&
		    bar->end >= b->end)
			return true;
	}
	return false;
}

/* How many bridges from @bus up to the one that @other is behind too have a sibling. */
static unsigned int forks_between(const struct plan_board *board, int bus, int other)
{
	unsigned int forks = 0;

	for (; !is_behind(board, other, bus); bus = board->bridges[bus].parent) {
		bool sibling = false;

		for (int b = 0; b < (int)board->n_bridges; b++)
			sibling |=
				b != bus && board->bridges[b].parent == board->bridges[bus].parent;
		forks += sibling;
	}
	return forks;
}

static bool is_valid(const struct brute *brute, bool high)
{
	const struct plan_board *board = brute->board;
	const struct thing *newest = &brute->things[brute->n_things - 1];
	struct thing windows[PLAN_MAX_BRIDGES];

	for (const struct thing *old = brute->things; old < newest; old++) {
		if (!can_take_turns(brute, old, newest)) {
			if (meet(old, newest))
				return false;
		} else if (forks_between(board, old->bus, newest->bus) > 3 ||
			   forks_between(board, newest->bus, old->bus) > 3) {
			return false;
		}
	}

	for (int b = 0; b < (int)board->n_bridges; b++) {
		const struct thing *window = &windows[b];

		windows[b] = window_of(brute, b, high);
		if (!window->end)
			continue;
		if (!in_one_root_window(board, window) || (high && !board->bridges[b].pref64))
			return false;
		for (int e = 0; e < b; e++)
			if (board->bridges[e].parent == board->bridges[b].parent &&
			    meet(window, &windows[e]) &&
			    !can_take_turns(brute, window, &windows[e]))
				return false;
		for (unsigned int i = 0; i < brute->n_things; i++)
			if (brute->things[i].bus == board->bridges[b].parent &&
			    meet(window, &brute->things[i]))
				return false;
	}
	return true;
}

/* Moves the newest thing, a BAR of @die, to its next valid address. Returns false at the end. */
static bool advance(struct brute *brute, unsigned int die, uint64_t size, bool high)
{
	const struct plan_board *board = brute->board;
	struct thing *thing = &brute->things[brute->n_things - 1];

	for (unsigned int w = 0; w < board->n_windows; w++) {
		struct plan_range range = board->windows[w].range;
		uint64_t from = thing->end > range.base ? thing->end : range.base;

		if (board->windows[w].root != board->dies[die].root ||
		    (range.base >= FOUR_GIB) != high)
			continue;
		for (uint64_t base = (from + size - 1) / size * size;
		     base + size <= range.base + range.size; base += size) {
			thing->base = base;
			thing->end = base + size;
			if (high && brute->within && !uses_zone(board, brute->within, base))
				continue;
			if (is_valid(brute, high))
				return true;
		}
	}
	return false;
}

static void push(struct brute *brute, int bus, struct plan_range range, bool may_swap)
{
	brute->things[brute->n_things++] =
		(struct thing){ range.base, range.base + range.size, bus, may_swap };
}

static void push_unplaced(struct brute *brute, unsigned int die, bool may_swap)
{
	push(brute, brute->board->dies[die].parent, (struct plan_range){ 0, 0 }, may_swap);
}

static bool fits_low(struct brute *brute, unsigned int die, bool with_bar3)
{
	const struct plan_range *bar = brute->board->dies[die].bar;
	bool fits = false;

	push_unplaced(brute, die, false);
	while (!fits && advance(brute, die, bar[PLAN_BAR0].size, false)) {
		push_unplaced(brute, die, false);
		fits = !with_bar3 || advance(brute, die, bar[PLAN_BAR3].size, false);
		brute->n_things--;
	}
	brute->n_things--;
	return fits;
}

static bool is_alone_on_its_bus(const struct plan_board *board, unsigned int die)
{
	for (unsigned int d = 0; d < board->n_dies; d++)
		if (d != die && is_behind(board, board->dies[d].parent, board->dies[die].parent))
			return false;
	return true;
}

static unsigned int count_swapped(const struct brute *brute)
{
	unsigned int swapped = 0;

	for (unsigned int i = 0; i < brute->n_things; i++) {
		bool shares = false;

		for (unsigned int j = 0; j < brute->n_things && brute->things[i].may_swap; j++)
			shares |= i != j && meet(&brute->things[i], &brute->things[j]);
		swapped += shares;
	}
	return swapped;
}

static bool stays_shrunk(const struct plan_board_die *die)
{
	return die->shrunk && !die->strap_failed;
}

/* On these boards, a die that has all its addresses works. */
static bool works(const struct plan_board_die *die)
{
	return die->bar[PLAN_BAR0].base && die->bar[PLAN_BAR1].base && die->bar[PLAN_BAR3].base;
}

static bool is_pinned(const struct plan_board *board, unsigned int d)
{
	bool all_placed = true;

	for (const struct plan_board_die *die = board->dies; die < board->dies + board->n_dies;
	     die++)
		all_placed &= !die->shrunk || die->in_use || works(die);
	return board->dies[d].in_use || (stays_shrunk(&board->dies[d]) && all_placed);
}

static void place_from(struct brute *brute, unsigned int next, unsigned int usable);

static void place_bar1(struct brute *brute, unsigned int next, unsigned int usable, bool shrunk)
{
	unsigned int d = brute->order[next];
	const struct plan_board_die *die = &brute->board->dies[d];

	push_unplaced(brute, d,
		      !shrunk && brute->bar3_fits_low[d] && is_alone_on_its_bus(brute->board, d));
	while (advance(brute, d, shrunk ? die->shrunk_size : die->bar[PLAN_BAR1].size, true)) {
		if (brute->bar3_fits_low[d]) {
			place_from(brute, next + 1, usable + 1);
			continue;
		}
		push_unplaced(brute, d, false);
		while (advance(brute, d, die->bar[PLAN_BAR3].size, true))
			place_from(brute, next + 1, usable + 1);
		brute->n_things--;
	}
	brute->n_things--;
}

static void place_from(struct brute *brute, unsigned int next, unsigned int usable)
{
	unsigned int most = usable + brute->n_order - next, swapped = count_swapped(brute);
	const struct plan_board_die *die;

	/* Placing more dies never unswaps one. */
	if (most < brute->best.usable ||
	    (most == brute->best.usable && swapped >= brute->best.swapped))
		return;
	if (next == brute->n_order) {
		brute->best = (struct optimum){ usable, swapped };
		return;
	}

	die = &brute->board->dies[brute->order[next]];
	if ((brute->board->options.shrink || die->shrunk) && die->shrunk_size && !die->strap_failed)
		place_bar1(brute, next, usable, true);
	if (!stays_shrunk(die))
		place_bar1(brute, next, usable, false);
	place_from(brute, next + 1, usable);
}

/* Returns whether it has all its BARs. */
static bool push_pinned_die(struct brute *brute, const struct plan_board_die *die)
{
	bool complete = true;

	for (int bar = 0; bar < PLAN_BARS; bar++) {
		struct plan_range range = die->bar[bar];

		if (bar == PLAN_BAR1 && die->shrunk)
			range.size = die->shrunk_size;
		if (range.base)
			push(brute, die->parent, range, false);
		else
			complete = false;
	}
	return complete;
}

static bool bar_may_move(const struct plan_board *board, int bridge)
{
	bool in_use = false, all_pinned = true;

	for (unsigned int d = 0; d < board->n_dies; d++) {
		if (is_behind(board, board->dies[d].parent, bridge)) {
			in_use |= board->dies[d].in_use;
			all_pinned &= is_pinned(board, d);
		}
	}
	return !in_use && !all_pinned;
}

struct optimum brute_force(const struct plan_board *board, const struct plan *within,
			   bool no_bridge_bars)
{
	struct brute brute = { .board = board, .within = within };
	unsigned int usable = 0;

	for (unsigned int i = 0; i < board->n_busy; i++)
		push(&brute, board->busy[i].parent, board->busy[i].range, false);
	for (int b = 0; b < (int)board->n_bridges; b++)
		if (board->bridges[b].bar.size && !(no_bridge_bars && bar_may_move(board, b)))
			push(&brute, board_bus_of_bar(board, b), board->bridges[b].bar, false);
	for (unsigned int d = 0; d < board->n_dies; d++)
		if (is_pinned(board, d))
			usable += push_pinned_die(&brute, &board->dies[d]);

	for (uint64_t size = FOUR_GIB; size; size /= 2) {
		for (unsigned int d = 0; d < board->n_dies; d++) {
			if (is_pinned(board, d) || board->dies[d].bar[PLAN_BAR1].size != size ||
			    !fits_low(&brute, d, false))
				continue;
			brute.bar3_fits_low[d] = fits_low(&brute, d, true);
			brute.order[brute.n_order++] = d;
		}
	}
	place_from(&brute, 0, usable);
	return brute.best;
}
