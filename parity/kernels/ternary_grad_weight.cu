// SPDX-License-Identifier: MIT
/* dw = dy^T x */
#include "product.h"

KERNEL void ternary_grad_weight(const float *x, const float *dy, float *dw, ternary_shape shape,
				u32 batch)
{
	product<DOWN_COLUMNS, DOWN_COLUMNS>(dense<float>{ dy, batch, shape.outputs },
					    dense<float>{ x, batch, shape.inputs },
					    [=](u64 i, float sum) { dw[i] = sum; });
}
