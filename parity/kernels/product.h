/* SPDX-License-Identifier: MIT */
/*
 * The matrix product behind a ternary layer and its gradients. A block makes one tile of the
 * result, and a thread 4 x 4 of that. Weights are unpacked on their way into shared memory.
 * Each sum takes its terms in order.
 */
#ifndef BARSWAP_KERNELS_PRODUCT_H
#define BARSWAP_KERNELS_PRODUCT_H

#include "common.h"

constexpr u32 PRODUCT_DEPTH = 16; /* terms of each sum that are in shared memory at once */

static_assert(PRODUCT_ROWS / 4 * (PRODUCT_COLS / 4) == BLOCK_THREADS);

template <typename T> struct dense {
	const T *data;
	u32 rows, cols;
};

struct ternary {
	const u32 *packed;
	const float *scales;
	u32 rows, cols, group, words, groups;
};

DEVICE ternary weights(const u32 *packed, const float *scales, ternary_shape shape)
{
	return {
		packed, scales, shape.outputs, shape.inputs, shape.group, shape.words, shape.groups
	};
}

template <typename T> DEVICE T element(dense<T> matrix, u32 row, u32 col)
{
	return load_const(matrix.data + (u64)row * matrix.cols + col);
}

/* A product, so that a scale which is not finite shows in the result whatever the code is. */
DEVICE float element(ternary w, u32 row, u32 col)
{
	u32 word = load_const(w.packed + (u64)row * w.words + col / TERNARY_PER_WORD);
	u32 code = word >> 2 * (col % TERNARY_PER_WORD);
	float sign = as_float((code & 1) * as_u32(1.0f) | code >> 1 << 31);

	return sign * load_const(w.scales + (u64)row * w.groups + col / w.group);
}

/* The arithmetic of a product: Quad holds four of Scalar. These are for fp32. */

DEVICE void convert(float *to, float value)
{
	*to = value;
}

DEVICE float part(vec4 quad, u32 i)
{
	return i == 0 ? quad.x : i == 1 ? quad.y : i == 2 ? quad.z : quad.w;
}

DEVICE vec4 multiply_add(float a, vec4 b, vec4 sum)
{
	return b * a + sum;
}

/* Which way a sum runs through an operand. */
enum direction {
	ALONG_ROWS,
	DOWN_COLUMNS
};

/* One more Quad than a line of a tile needs, which spreads a column over the banks. */
constexpr u32 pitch(u32 width)
{
	return width / 4 + 1;
}

/* tile[k][i] = term first_term + k of line first + i. Neighbouring threads read neighbours. */
template <u32 width, direction way, typename Scalar, typename Matrix>
DEVICE void fetch_tile(Scalar *tile, Matrix matrix, u32 first, u32 first_term)
{
	UNROLL
	for (u32 step = 0; step < width * PRODUCT_DEPTH; step += BLOCK_THREADS) {
		u32 n = step + thread_x();
		u32 k = way == ALONG_ROWS ? n % PRODUCT_DEPTH : n / width;
		u32 i = way == ALONG_ROWS ? n / PRODUCT_DEPTH : n % width;
		u32 row = way == ALONG_ROWS ? first + i : first_term + k;
		u32 col = way == ALONG_ROWS ? first_term + k : first + i;
		Scalar *to = tile + k * 4 * pitch(width) + i;

		if (row < matrix.rows && col < matrix.cols)
			convert(to, element(matrix, row, col));
		else
			*to = 0;
	}
}

/* Calls put(index, sum) for this thread's part of the result: lines of a times lines of b. */
template <direction a_way, direction b_way, typename Scalar = float, typename Quad = vec4,
	  typename A, typename B, typename Put>
DEVICE void product(A a, B b, Put put)
{
	SHARED(Quad, a_tile, PRODUCT_DEPTH * pitch(PRODUCT_ROWS));
	SHARED(Quad, b_tile, PRODUCT_DEPTH * pitch(PRODUCT_COLS));
	u32 terms = a_way == ALONG_ROWS ? a.cols : a.rows;
	u32 rows = a_way == ALONG_ROWS ? a.rows : a.cols;
	u32 cols = b_way == ALONG_ROWS ? b.rows : b.cols;
	u32 across = (cols + PRODUCT_COLS - 1) / PRODUCT_COLS;
	u32 top = block_x() / across * PRODUCT_ROWS, left = block_x() % across * PRODUCT_COLS;
	u32 down = thread_x() / (PRODUCT_COLS / 4), right = thread_x() % (PRODUCT_COLS / 4);
	Quad sums[4] = {};

	for (u32 term = 0; term < terms; term += PRODUCT_DEPTH) {
		u32 depth = smaller(PRODUCT_DEPTH, terms - term);

		fetch_tile<PRODUCT_ROWS, a_way>((Scalar *)a_tile, a, top, term);
		fetch_tile<PRODUCT_COLS, b_way>((Scalar *)b_tile, b, left, term);
		barrier();
		for (u32 k = 0; k < depth; k++) {
			Quad a_quad = load(&a_tile[k * pitch(PRODUCT_ROWS) + down]);
			Quad b_quad = load(&b_tile[k * pitch(PRODUCT_COLS) + right]);

			UNROLL
			for (u32 i = 0; i < 4; i++)
				sums[i] = multiply_add(part(a_quad, i), b_quad, sums[i]);
		}
		barrier();
	}

	UNROLL
	for (u32 n = 0; n < 16; n++) {
		u32 row = top + 4 * down + n / 4, col = left + 4 * right + n % 4;

		if (row < rows && col < cols)
			put((u64)row * cols + col, part(sums[n / 4], n % 4));
	}
}

#endif
