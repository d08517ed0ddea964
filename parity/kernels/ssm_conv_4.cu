// SPDX-License-Identifier: MIT
/*
 * ssm_conv with the least latency, for width 4 and whole blocks of channels. The state is read
 * twice: by channel for the sum, and by address, so that each of its stores is a whole line.
 */
#include "common.h"

enum {
	KEPT = 3,
};

KERNEL void ssm_conv_4(const float *input, const float *weight, float *state, float *out, u32, u32)
{
	u32 channel = global_thread(), lane = thread_x() % WARP_LANES, first = channel - lane;
	const float *history = state + channel * KEPT;
	float *lines = state + (first * KEPT + lane), moved[KEPT];
	vec4 window = { history[0], history[1], history[2], input[channel] };
	float sum = dot(window, load_const((const vec4 *)weight + channel));

	UNROLL
	for (u32 i = 0; i < KEPT; i++) {
		u32 at = i * WARP_LANES + lane, owner = at * 43 >> 7; /* at / 3, in fewer steps */
		const float *from = at - owner * KEPT == KEPT - 1 ? input + (first + owner) :
								    lines + (i * WARP_LANES + 1);

		moved[i] = *from;
	}
	barrier();
	UNROLL
	for (u32 i = 0; i < KEPT; i++)
		lines[i * WARP_LANES] = moved[i];
	out[channel] = silu(sum);
}
