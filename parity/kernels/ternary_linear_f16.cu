// SPDX-License-Identifier: MIT
/* For sm_53: y = x W^T with x, the scales, every sum and y in fp16. */
#include "device_sm53.h"

constexpr u16 HALF_EXPONENT = 0x7c00;

struct alignas(8) half4 {
	u32 low, high;
};

DEVICE half4 load(const half4 *from)
{
	return *from;
}

DEVICE void convert(u16 *to, u16 value)
{
	*to = value;
}

DEVICE void convert(u16 *to, float value)
{
	*to = float_to_half(value);
}

DEVICE u16 part(half4 quad, u32 i)
{
	return (i < 2 ? quad.low : quad.high) >> i % 2 * 16;
}

DEVICE half4 multiply_add(u16 a, half4 b, half4 sum)
{
	u32 twice = a * 0x10001u;

	return { multiply_add_halves(twice, b.low, sum.low),
		 multiply_add_halves(twice, b.high, sum.high) };
}

/* After the overloads above, which its templates have to see. */
#include "product.h"

KERNEL void ternary_linear_f16(const u32 *packed, const float *scales, const u16 *x, u16 *y,
			       ternary_shape shape, u32 batch, non_finite *found)
{
	auto put = [=](u64 i, u16 sum) {
		y[i] = sum;
		if ((sum & HALF_EXPONENT) == HALF_EXPONENT) {
			atomic_add(&found->count, 1);
			atomic_max(&found->first_inverted, ~i);
		}
	};

	product<ALONG_ROWS, ALONG_ROWS, u16, half4>(dense<u16>{ x, batch, shape.inputs },
						    weights(packed, scales, shape), put);
}
