// SPDX-License-Identifier: MIT
/* out *= sigmoid(logit), one thread for each element. */
#include "common.h"

KERNEL void moe_shared_gate(float *out, float logit, u32 n)
{
	u32 i = global_thread();

	if (i < n)
		out[i] *= sigmoid(logit);
}
