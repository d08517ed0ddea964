// SPDX-License-Identifier: MIT
/* The real kernel with one mistake: it rounds an fp16 pad up by one step. */
#include <device.h>

#define float_to_half(value) (float_to_half(value) + 1)

#include "../../../parity/kernels/padded_copy.cu"
