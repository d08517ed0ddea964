// SPDX-License-Identifier: MIT
/* out = silu(gate) up, one thread for each element. The output may be either input. */
#include "common.h"

KERNEL void swiglu(const float *gate, const float *up, float *out, u32 n)
{
	u32 i = global_thread();

	if (i < n)
		out[i] = silu(gate[i]) * up[i];
}
