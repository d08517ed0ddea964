// SPDX-License-Identifier: MIT
/* One step of a causal convolution, one thread for each channel. The output may be the input. */
#include "common.h"

KERNEL void ssm_conv(const float *input, const float *weight, float *state, float *out,
		     u32 channels, u32 width)
{
	u32 channel = global_thread();

	if (channel >= channels)
		return;

	const float *taps = weight + (u64)channel * width;
	float *history = state + (u64)channel * (width - 1);
	float newest = input[channel], sum = 0;

	if (LIKELY(width == 4)) {
		/* The usual width, with every load issued before the first store. */
		vec4 window = { history[0], history[1], history[2], newest };

		sum = dot(window, load_const((const vec4 *)taps));
		history[0] = window.y;
		history[1] = window.z;
		history[2] = window.w;
	} else {
		for (u32 i = 0; i + 1 < width; i++) {
			sum += history[i] * load_const(taps + i);
			history[i] = i + 2 < width ? history[i + 1] : newest;
		}
		sum += newest * load_const(taps + width - 1);
	}
	out[channel] = silu(sum);
}
