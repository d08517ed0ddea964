/* SPDX-License-Identifier: MIT */
/* As much of CUDA C as examples/scale.cu uses, for the stand-in's host build of it. */
#pragma once

#include <device.h>

struct cuda_index {
	u32 x;
};

#define __global__
#define threadIdx (cuda_index{ thread_x() })
#define blockIdx  (cuda_index{ block_x() })
#define blockDim  (cuda_index{ block_dim_x() })
