// SPDX-License-Identifier: MIT
#include "tests/sim/ranges.h"

#include <stdlib.h>
#include <string.h>

static size_t first_ending_after(const struct ranges *set, uint64_t address)
{
	size_t low = 0, high = set->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (set->items[middle].base + set->items[middle].size > address)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

struct range *ranges_overlapping(const struct ranges *set, uint64_t base, uint64_t size)
{
	size_t i = first_ending_after(set, base);

	if (i == set->count || (set->items[i].base > base && set->items[i].base - base >= size))
		return NULL;
	return &set->items[i];
}

struct range *ranges_containing(const struct ranges *set, uint64_t base, uint64_t size)
{
	struct range *range = ranges_overlapping(set, base, 1);

	return range && size <= range->base + range->size - base ? range : NULL;
}

struct range *ranges_starting_at(const struct ranges *set, uint64_t base)
{
	struct range *range = ranges_overlapping(set, base, 1);

	return range && range->base == base ? range : NULL;
}

bool ranges_add(struct ranges *set, uint64_t base, uint64_t size, void *data)
{
	size_t i = first_ending_after(set, base);

	if (set->count == set->capacity) {
		size_t capacity = set->capacity * 2 + 16;
		struct range *items = reallocarray(set->items, capacity, sizeof(*items));

		if (!items)
			return false;
		set->items = items;
		set->capacity = capacity;
	}
	memmove(&set->items[i + 1], &set->items[i], (set->count++ - i) * sizeof(struct range));
	set->items[i] = (struct range){ base, size, data };
	return true;
}

void ranges_remove(struct ranges *set, struct range *range)
{
	set->count--;
	memmove(range, range + 1, (size_t)(set->items + set->count - range) * sizeof(*range));
}

void ranges_clear(struct ranges *set)
{
	free(set->items);
	*set = (struct ranges){ 0 };
}
