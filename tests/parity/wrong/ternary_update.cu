// SPDX-License-Identifier: MIT
/* The real kernel with one mistake: it steps up the gradient. Packing alone cannot tell. */
#include <device.h>

#define fused_multiply_add(a, b, c) fused_multiply_add(-(a), b, c)

#include "../../../parity/kernels/ternary_update.cu"
