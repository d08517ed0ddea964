// SPDX-License-Identifier: MIT

#include "boards.h"

#include <string.h>

void board_init(struct plan_board *board)
{
	memset(board, 0, sizeof(*board));
	board->address_bits = 36;
	board->ram_top = 9 * GIB;
	board_add_window(board, 2 * GIB, 3 * GIB);
}

void board_add_window(struct plan_board *board, uint64_t base, uint64_t end)
{
	board->windows[board->n_windows++] = (struct plan_window){ { base, end - base }, 0 };
}

static void widen(struct plan_range *window, uint64_t base, uint64_t size)
{
	uint64_t end = (base + size + MIB - 1) / MIB * MIB;

	base = base / MIB * MIB;
	if (window->size && window->base + window->size > end)
		end = window->base + window->size;
	if (window->size && window->base < base)
		base = window->base;
	*window = (struct plan_range){ base, end - base };
}

static void route(struct plan_board *board, int parent, uint64_t base, uint64_t size)
{
	for (int b = parent; b != PLAN_NONE && base; b = board->bridges[b].parent)
		widen(base >= 4 * GIB ? &board->bridges[b].pref : &board->bridges[b].mem, base,
		      size);
}

void board_add_busy(struct plan_board *board, int parent, uint64_t base, uint64_t size)
{
	board->busy[board->n_busy++] = (struct plan_busy){ { base, size }, parent };
	route(board, parent, base, size);
}

int board_add_bridge(struct plan_board *board, int parent)
{
	board->bridges[board->n_bridges] =
		(struct plan_board_bridge){ .parent = parent, .pref64 = true };
	return board->n_bridges++;
}

void board_add_bridge_bar(struct plan_board *board, int bridge, uint64_t base, uint64_t size)
{
	board->bridges[bridge].bar = (struct plan_range){ base, size };
	route(board, board->bridges[bridge].parent, base, size);
}

int board_bus_of_bar(const struct plan_board *board, int bridge)
{
	int parent = board->bridges[bridge].parent;
	struct plan_range window = board->bridges[parent].mem;

	return board->bridges[bridge].bar.base - window.base < window.size ? parent : PLAN_NONE;
}

int board_add_die(struct plan_board *board, int parent, uint64_t bar1_size)
{
	board->dies[board->n_dies] = (struct plan_board_die){
		.parent = parent,
		.bar = { { 0, 16 * MIB }, { 0, bar1_size }, { 0, 32 * MIB } },
		.shrunk_size = bar1_size == 16 * GIB ? 256 * MIB : 0,
	};
	return board->n_dies++;
}

int board_add_k80(struct plan_board *board, int parent)
{
	int port = board_add_bridge(board, parent);
	int upstream = board_add_bridge(board, port);

	board_add_die(board, board_add_bridge(board, upstream), 16 * GIB);
	board_add_die(board, board_add_bridge(board, upstream), 16 * GIB);
	return port;
}

void board_assign(struct plan_board *board, int d, uint64_t bar0, uint64_t bar1, uint64_t bar3)
{
	struct plan_board_die *die = &board->dies[d];

	die->bar[PLAN_BAR0].base = bar0;
	die->bar[PLAN_BAR1].base = bar1;
	die->bar[PLAN_BAR3].base = bar3;
	route(board, die->parent, bar0, die->bar[PLAN_BAR0].size);
	route(board, die->parent, bar1, die->shrunk ? die->shrunk_size : die->bar[PLAN_BAR1].size);
	route(board, die->parent, bar3, die->bar[PLAN_BAR3].size);
}

/* Random boards */

uint64_t random_below(uint64_t *state, uint64_t limit)
{
	uint64_t x = *state += 0x9e3779b97f4a7c15;

	x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
	x = (x ^ x >> 27) * 0x94d049bb133111eb;
	return (x ^ x >> 31) % limit;
}

/* A root window that is handed out from the bottom, as a firmware does. */
struct heap {
	uint64_t next, end;
};

struct maker {
	struct plan_board *board;
	uint64_t random;
	bool small, spare_window;
	uint64_t unit; /* of the high windows' sizes: the smaller BAR1 */
	unsigned int max_dies, root;
	unsigned int foreign_percent, assigned_percent, large_percent;
	unsigned int failed_percent, shrunk_percent, bar_percent;
	struct heap low, high[2];
	unsigned int n_high, this_high;
};

static uint64_t pick(struct maker *maker, uint64_t limit)
{
	return random_below(&maker->random, limit);
}

static bool chance(struct maker *maker, unsigned int percent)
{
	return pick(maker, 100) < percent;
}

/* Sizes below 1 MiB still use up whole MiBs, since the next device may be on another bus. */
static uint64_t take(struct maker *maker, struct heap *heap, uint64_t size)
{
	uint64_t step = size < MIB ? MIB : size;
	uint64_t base = (heap->next + step - 1) / step * step;

	if (chance(maker, 20))
		base += step * pick(maker, 4);
	if (base + step > heap->end)
		return 0;
	heap->next = base + step;
	return base + (size < MIB ? size * pick(maker, MIB / size) : 0);
}

static struct heap *high_heap(struct maker *maker)
{
	return &maker->high[maker->this_high];
}

static bool reaches_high(const struct plan_board *board, int bridge)
{
	for (; bridge != PLAN_NONE; bridge = board->bridges[bridge].parent)
		if (!board->bridges[bridge].pref64 || (board->bridges[bridge].pref.size &&
						       board->bridges[bridge].pref.base < 4 * GIB))
			return false;
	return true;
}

static void maybe_add_foreign(struct maker *maker, int parent)
{
	struct plan_board *board = maker->board;
	bool high = chance(maker, 50) && reaches_high(board, parent);
	uint64_t size = maker->small ? SMALL_UNIT : 4096ULL << pick(maker, high ? 20 : 13);
	struct heap *heap = high ? high_heap(maker) : &maker->low;
	uint64_t base;

	if (!chance(maker, maker->foreign_percent) || board->n_busy > PLAN_MAX_BUSY - 8)
		return;
	if (high && chance(maker, 50) && heap->next < heap->end)
		heap->next += pick(maker, (heap->end - heap->next) / SMALL_UNIT + 1) * SMALL_UNIT;
	base = take(maker, heap, size);
	if (base)
		board_add_busy(board, parent, base, size);
}

static void add_die(struct maker *maker, int parent)
{
	struct plan_board *board = maker->board;
	bool large = chance(maker, maker->large_percent);
	int d = board_add_die(board, parent, maker->unit << large);
	struct plan_board_die *die = &board->dies[d];
	uint64_t bar0, bar1, bar3;

	die->root = maker->root;
	if (maker->small && !large)
		die->shrunk_size = 32 * MIB;
	die->strap_failed = chance(maker, maker->failed_percent);
	die->shrunk = die->shrunk_size && chance(maker, maker->shrunk_percent);

	if (!chance(maker, maker->assigned_percent) || !reaches_high(board, parent))
		return;
	bar0 = take(maker, &maker->low, 16 * MIB);
	bar1 = take(maker, high_heap(maker),
		    die->shrunk ? die->shrunk_size : die->bar[PLAN_BAR1].size);
	bar3 = take(maker, chance(maker, 70) ? high_heap(maker) : &maker->low, 32 * MIB);
	board_assign(board, d, bar0, bar1, bar3);
	die->in_use = chance(maker, 20);
}

/* A BAR that is @aside is left out of the windows, so nothing may lie behind the port yet. */
static void maybe_add_bridge_bar(struct maker *maker, int bridge, bool aside)
{
	struct plan_board_bridge *present = &maker->board->bridges[bridge];
	uint64_t size = 4096ULL << pick(maker, maker->small ? 8 : 11), base;

	if (present->bar.size || !chance(maker, maker->bar_percent))
		return;
	base = take(maker, &maker->low, size);
	if (base && aside)
		present->bar = (struct plan_range){ base, size };
	else if (base)
		board_add_bridge_bar(maker->board, bridge, base, size);
}

static unsigned int dies_left(const struct maker *maker)
{
	return maker->max_dies - maker->board->n_dies;
}

/* A port, and behind it a die, two dies on one bus, or a switch with more ports. */
static void add_port(struct maker *maker, int parent, unsigned int depth)
{
	struct plan_board *board = maker->board;
	int port = board_add_bridge(board, parent);
	bool room = PLAN_MAX_BRIDGES - board->n_bridges > 2 * dies_left(maker) + 2;

	board->bridges[port].pref64 = !chance(maker, 1);
	if (depth < 4 && room && chance(maker, depth ? 20 : 70)) {
		unsigned int ports = chance(maker, 70) ? 2 : 1 + pick(maker, 5);
		int upstream = board_add_bridge(board, port);

		if (chance(maker, 30))
			maybe_add_bridge_bar(maker, upstream, !depth && chance(maker, 50));
		maybe_add_foreign(maker, port);
		for (; ports && dies_left(maker); ports--) {
			maybe_add_foreign(maker, upstream);
			add_port(maker, upstream, depth + 1);
		}
		maybe_add_foreign(maker, upstream);
		maybe_add_bridge_bar(maker, upstream, false);
	} else {
		add_die(maker, port);
		maybe_add_foreign(maker, port);
		if (dies_left(maker) && chance(maker, 3))
			add_die(maker, port);
	}
}

static struct heap add_window(struct maker *maker, uint64_t base, uint64_t size)
{
	struct plan_board *board = maker->board;

	board_add_window(board, base, base + size);
	board->windows[board->n_windows - 1].root = maker->root;
	return (struct heap){ base, base + size };
}

static void add_windows(struct maker *maker)
{
	uint64_t grain = maker->small ? SMALL_UNIT : chance(maker, 50) ? MIB : maker->unit / 8;
	uint64_t most = maker->small ? 3 : chance(maker, 60) ? 4 : 40;
	uint64_t low_grain = maker->small ? SMALL_UNIT : MIB;
	uint64_t low_most = maker->small ? 160 * MIB : chance(maker, 50) ? 300 * MIB : 1200 * MIB;
	uint64_t base =
		(maker->small || chance(maker, 80) ? 16 * GIB : 4 * GIB) + maker->root * 4096 * GIB;

	maker->low = add_window(maker, GIB + maker->root * 1400 * MIB + pick(maker, 4) * low_grain,
				(1 + pick(maker, low_most / low_grain)) * low_grain);

	if (maker->spare_window)
		add_window(maker, (1 + maker->root) * SMALL_UNIT, SMALL_UNIT - MIB);

	memset(maker->high, 0, sizeof(maker->high));
	maker->n_high = chance(maker, 3) ? 0 : chance(maker, 75) ? 1 : 2;
	for (unsigned int i = 0; i < maker->n_high; i++) {
		uint64_t size = maker->unit + pick(maker, most * maker->unit / grain) * grain;

		if (chance(maker, 70))
			base += pick(maker, 2 * maker->unit / grain) * grain;
		maker->high[i] = add_window(maker, base, size);
		base += size;
	}
}

static void add_root(struct maker *maker)
{
	add_windows(maker);
	while (dies_left(maker)) {
		maker->this_high = maker->n_high ? pick(maker, maker->n_high) : 0;
		maybe_add_foreign(maker, PLAN_NONE);
		if (chance(maker, 4))
			add_die(maker, PLAN_NONE);
		else
			add_port(maker, PLAN_NONE, 0);
	}
	maybe_add_foreign(maker, PLAN_NONE);
}

/* Names free, aligned ranges of the first root bus's high windows. */
static void name_slots(struct maker *maker)
{
	struct plan_board *board = maker->board;
	struct plan_options *options = &board->options;
	uint64_t size = 0;

	for (unsigned int d = 0; d < board->n_dies; d++)
		if (board->dies[d].bar[PLAN_BAR1].size > size)
			size = board->dies[d].bar[PLAN_BAR1].size;

	for (unsigned int w = 0; w < board->n_windows && size; w++) {
		struct plan_range window = board->windows[w].range;

		for (uint64_t base = (window.base + size - 1) / size * size;
		     base + size <= window.base + window.size && options->n_slots < 3;
		     base += size) {
			bool is_free = base >= 8 * GIB;

			for (unsigned int i = 0; i < board->n_busy; i++)
				is_free &= board->busy[i].range.base >= base + size ||
					   board->busy[i].range.base < base;
			if (is_free && chance(maker, 70))
				options->slots[options->n_slots++] = base;
		}
	}
}

static void make_board(struct maker *maker, unsigned int n_dies)
{
	struct plan_board *board = maker->board;

	memset(board, 0, sizeof(*board));
	board->address_bits = 46;
	board->ram_top = 4 * GIB;
	board->options.shrink = chance(maker, 40);
	maker->foreign_percent = chance(maker, 50) ? 0 : pick(maker, 30);
	maker->assigned_percent = chance(maker, 60) ? 0 : pick(maker, 101);
	maker->large_percent = chance(maker, 60) ? 0 : pick(maker, 101);
	maker->failed_percent = chance(maker, 80) ? 0 : pick(maker, 50);
	maker->shrunk_percent = chance(maker, 70) ? 0 : pick(maker, 101);
	maker->bar_percent = chance(maker, maker->small ? 50 : 80) ? 0 : 50 + pick(maker, 51);

	if (n_dies > 1 && chance(maker, 10)) {
		maker->max_dies = 1 + pick(maker, n_dies - 1);
		add_root(maker);
		maker->root++;
	}
	maker->max_dies = n_dies;
	add_root(maker);

	if (!maker->small && chance(maker, 10))
		name_slots(maker);
}

void board_random(struct plan_board *board, uint64_t seed)
{
	struct maker maker = { .board = board, .random = seed, .unit = 16 * GIB };

	make_board(&maker, 1 + pick(&maker, chance(&maker, 80) ? 16 : PLAN_MAX_DIES));
}

void board_random_small(struct plan_board *board, uint64_t seed)
{
	struct maker maker = { .board = board, .random = seed, .small = true, .unit = 64 * MIB };

	maker.spare_window = seed % 2 == 0;
	make_board(&maker, 2 + pick(&maker, 4));
}
