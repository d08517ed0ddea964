/* SPDX-License-Identifier: MIT */
/* What it takes for a result to match its reference. */
#ifndef BARSWAP_COMPARE_H
#define BARSWAP_COMPARE_H

#include <stddef.h>
#include <stdint.h>

struct comparison {
	size_t count, mismatches;
	size_t first;		 /* the first mismatch, if there is one */
	double max_abs, max_rel; /* for floats; NaN if any error is */
};

/* An element matches within 1e-3 relative or 1e-5 absolute. NaN and infinity match nothing. */
struct comparison compare_floats(const float *actual, const float *expected, size_t count);
struct comparison compare_indices(const int32_t *actual, const int32_t *expected, size_t count);

/* Bit for bit, on elements of that size. */
struct comparison compare_bits(const void *actual, const void *expected, size_t count, size_t size);

#endif
