// SPDX-License-Identifier: MIT
/*
 * Steps the latent weights, if there is a gradient, and packs them. One block for each row.
 * A weight near the threshold could go either way, so every rounding here is fixed by the API.
 */
#include "common.h"

DEVICE float magnitude(float x)
{
	return as_float(as_u32(x) & 0x7fffffff);
}

DEVICE float mean_magnitude(const float *weights, u32 count)
{
	float sum = 0;

	for (u32 i = 0; i < count; i++)
		sum += magnitude(weights[i]);
	return sum / count;
}

DEVICE u32 pack_word(const float *latent, const float *scales, ternary_shape shape, u32 first)
{
	u32 count = smaller<u32>(TERNARY_PER_WORD, shape.inputs - first), word = 0;

	for (u32 i = 0; i < count; i++) {
		float weight = latent[first + i];

		if (2 * magnitude(weight) > scales[(first + i) / shape.group])
			word |= (weight < 0 ? 3u : 1u) << 2 * i;
	}
	return word;
}

KERNEL void ternary_update(u32 *packed, float *scales, float *latent, const float *dw,
			   ternary_shape shape, float rate)
{
	u64 row = block_x();

	packed += row * shape.words;
	scales += row * shape.groups;
	latent += row * shape.inputs;

	if (dw)
		for (u32 i = thread_x(); i < shape.inputs; i += BLOCK_THREADS)
			latent[i] = fused_multiply_add(
				-rate, load_const(dw + row * shape.inputs + i), latent[i]);
	barrier();

	for (u32 i = thread_x(); i < shape.groups; i += BLOCK_THREADS) {
		u32 first = i * shape.group;

		scales[i] =
			mean_magnitude(latent + first, smaller(shape.group, shape.inputs - first));
	}
	barrier();

	for (u32 i = thread_x(); i < shape.words; i += BLOCK_THREADS)
		packed[i] = pack_word(latent, scales, shape, i * TERNARY_PER_WORD);
}
