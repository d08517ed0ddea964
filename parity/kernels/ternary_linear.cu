// SPDX-License-Identifier: MIT
/* y = x W^T */
#include "product.h"

KERNEL void ternary_linear(const u32 *packed, const float *scales, const float *x, float *y,
			   ternary_shape shape, u32 batch)
{
	product<ALONG_ROWS, ALONG_ROWS>(dense<float>{ x, batch, shape.inputs },
					weights(packed, scales, shape),
					[=](u64 i, float sum) { y[i] = sum; });
}
