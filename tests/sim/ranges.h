/* SPDX-License-Identifier: MIT */
/* A sorted set of address ranges that do not overlap. All zeros is an empty set. */
#ifndef SIM_RANGES_H
#define SIM_RANGES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct range {
	uint64_t base, size;
	void *data;
};

struct ranges {
	struct range *items;
	size_t count, capacity;
};

/* Pointers to ranges last until the set next changes. */
struct range *ranges_overlapping(const struct ranges *set, uint64_t base, uint64_t size);
struct range *ranges_containing(const struct ranges *set, uint64_t base, uint64_t size);
struct range *ranges_starting_at(const struct ranges *set, uint64_t base);

/* False if out of memory. */
bool ranges_add(struct ranges *set, uint64_t base, uint64_t size, void *data);
void ranges_remove(struct ranges *set, struct range *range);
void ranges_clear(struct ranges *set);

static inline void *to_pointer(uint64_t address)
{
	return (void *)(uintptr_t)address;
}

/* The alignment is a power of two. */
static inline uint64_t align_up(uint64_t value, uint64_t alignment)
{
	return (value + alignment - 1) & ~(alignment - 1);
}

static inline uint64_t smaller(uint64_t a, uint64_t b)
{
	return a < b ? a : b;
}

#endif
