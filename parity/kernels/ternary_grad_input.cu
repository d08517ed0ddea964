// SPDX-License-Identifier: MIT
/* dx = dy W */
#include "product.h"

KERNEL void ternary_grad_input(const u32 *packed, const float *scales, const float *dy, float *dx,
			       ternary_shape shape, u32 batch)
{
	product<ALONG_ROWS, DOWN_COLUMNS>(dense<float>{ dy, batch, shape.outputs },
					  weights(packed, scales, shape),
					  [=](u64 i, float sum) { dx[i] = sum; });
}
