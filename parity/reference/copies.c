// SPDX-License-Identifier: MIT
#include <stdbool.h>
#include <string.h>

#include "reference.h"

void ref_padded_copy(const void *a, void *b, size_t element_size, int rows, int cols, int shift,
		     const void *pad)
{
	size_t row_bytes = cols * element_size;

	for (int64_t i = 0; i < rows; i++) {
		char *row = (char *)b + i * row_bytes;

		if (i - shift >= 0 && i - shift < rows)
			memcpy(row, (const char *)a + (i - shift) * row_bytes, row_bytes);
		else
			for (int j = 0; j < cols; j++)
				memcpy(row + j * element_size, pad, element_size);
	}
}

static bool in_region(int index, int axes, const int *array, const int *size, const int *start)
{
	for (int axis = axes - 1; axis >= 0; axis--) {
		int place = index % array[axis];

		if (place < start[axis] || place >= start[axis] + size[axis])
			return false;
		index /= array[axis];
	}
	return true;
}

void ref_cluster_copy(const float *in, float *out, int axes, const int *array, const int *size,
		      const int *start)
{
	int floats = 1;

	for (int axis = 0; axis < axes; axis++)
		floats *= array[axis];
	for (int i = 0; i < floats; i++)
		if (in_region(i, axes, array, size, start))
			memcpy(&out[i], &in[i], sizeof(float));
}
