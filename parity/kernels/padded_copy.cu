// SPDX-License-Identifier: MIT
/* b[i][j] = a[i - shift][j], or the pad. A block takes one tile through its shared memory. */
#include "common.h"

DEVICE u16 load(const u16 *from)
{
	return *from;
}

DEVICE void store(u16 *to, u16 value)
{
	*to = value;
}

template <typename T> DEVICE void copy_tile(const T *a, T *b, T *band, padded_shape shape, T pad)
{
	u32 across = (shape.cols + shape.tile_cols - 1) / shape.tile_cols;
	u32 top = block_x() / across * shape.tile_rows, left = block_x() % across * shape.tile_cols;
	u32 bottom = smaller(top + shape.tile_rows, shape.rows);
	u32 width = smaller(shape.tile_cols, shape.cols - left);

	for (u32 row = top; row < bottom; row += shape.band_rows) {
		u32 count = smaller(shape.band_rows, bottom - row) * width;

		for (u32 i = thread_x(); i < count; i += BLOCK_THREADS) {
			u64 from = (long long)(row + i / width) - shape.shift;

			if (from < shape.rows)
				store(band + i,
				      load_const(a + from * shape.cols + left + i % width));
			else
				store(band + i, pad);
		}
		barrier();

		/* No thread stores what it loaded, so a right result has crossed shared memory. */
		for (u32 i = thread_x() ^ WARP_LANES; i < count; i += BLOCK_THREADS)
			store(b + (u64)(row + i / width) * shape.cols + left + i % width,
			      load(band + i));
		barrier();
	}
}

KERNEL void padded_copy(const void *a, void *b, padded_shape shape)
{
	DYNAMIC_SHARED(vec4, band);
	u16 half = float_to_half(shape.pad);
	float word = shape.element_bytes == sizeof(u16) ? as_float(half * 0x10001u) : shape.pad;

	if (shape.unit_bytes == sizeof(vec4))
		copy_tile((const vec4 *)a, (vec4 *)b, band, shape, { word, word, word, word });
	else if (shape.unit_bytes == sizeof(float))
		copy_tile((const float *)a, (float *)b, (float *)band, shape, word);
	else
		copy_tile((const u16 *)a, (u16 *)b, (u16 *)band, shape, half);
}
