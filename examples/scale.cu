// SPDX-License-Identifier: MIT
/* The kernel of first.c. These lines stand in for the CUDA toolkit's headers. */
#ifndef __global__
#include <__clang_cuda_builtin_vars.h>
#define __global__ __attribute__((global))
#endif

extern "C" __global__ void scale(float *values, float factor)
{
	values[blockIdx.x * blockDim.x + threadIdx.x] *= factor;
}
