// SPDX-License-Identifier: MIT
/* out *= sigmoid(logit), one thread for every four elements. */
#include "common.h"

KERNEL void moe_shared_gate(float *out, float logit, u32 n)
{
	u32 first = global_thread() * 4;
	float gate = sigmoid(logit);

	if (first + 4 <= n) {
		vec4 *four = (vec4 *)(out + first);

		store(four, load(four) * gate);
		return;
	}
	for (u32 i = first; i < n; i++)
		out[i] *= gate;
}
