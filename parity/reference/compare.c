// SPDX-License-Identifier: MIT
#include "compare.h"

#include <math.h>
#include <string.h>

#define RELATIVE_TOLERANCE 1e-3
#define ABSOLUTE_TOLERANCE 1e-5
#define LEAST_DENOMINATOR  1e-6

/* Unlike fmax(), keeps a NaN. */
static double worse(double a, double b)
{
	return isnan(a) || a > b ? a : b;
}

static void add_mismatch(struct comparison *result, size_t index)
{
	if (!result->mismatches++)
		result->first = index;
}

struct comparison compare_floats(const float *actual, const float *expected, size_t count)
{
	struct comparison result = { .count = count };

	for (size_t i = 0; i < count; i++) {
		double absolute = fabs((double)actual[i] - expected[i]);
		double relative = absolute / fmax(fabsf(expected[i]), LEAST_DENOMINATOR);

		if (!(relative <= RELATIVE_TOLERANCE || absolute <= ABSOLUTE_TOLERANCE))
			add_mismatch(&result, i);
		result.max_abs = worse(result.max_abs, absolute);
		result.max_rel = worse(result.max_rel, relative);
	}
	return result;
}

struct comparison compare_bits(const void *actual, const void *expected, size_t count, size_t size)
{
	struct comparison result = { .count = count };

	if (memcmp(actual, expected, count * size) == 0)
		return result;
	for (size_t i = 0; i < count; i++)
		if (memcmp((const char *)actual + i * size, (const char *)expected + i * size,
			   size) != 0)
			add_mismatch(&result, i);
	return result;
}

struct comparison compare_indices(const int32_t *actual, const int32_t *expected, size_t count)
{
	return compare_bits(actual, expected, count, sizeof(*actual));
}
