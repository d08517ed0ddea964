// SPDX-License-Identifier: MIT
/* qk_rms_norm with the least latency, for a few weighted heads of 256. One block for each. */
#include "norm.h"

KERNEL void qk_rms_norm_256(float *data, const float *weight, u32, u32, float eps)
{
	normalise_widely<false, 256>(data, weight, nullptr, data, block_x(), eps);
}
