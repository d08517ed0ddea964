// SPDX-License-Identifier: MIT
/* out = W x, with W in the form that q3k_repack makes. */
#include "q3k_packed.h"

KERNEL void q3k_matvec_packed(const u8 *w, const float *x, float *out, const u32 *choices,
			      q3k_shape shape)
{
	multiply_rows<packed_form>(w, x, out, choices, shape);
}
