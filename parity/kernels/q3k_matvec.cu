// SPDX-License-Identifier: MIT
/* out = W x, with W in raw Q3_K blocks. */
#include "q3k_raw.h"

KERNEL void q3k_matvec(const u8 *w, const float *x, float *out, const u32 *choices, q3k_shape shape)
{
	multiply_rows<raw_form>(w, x, out, choices, shape);
}
