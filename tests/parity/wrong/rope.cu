// SPDX-License-Identifier: MIT
/* The real kernel with one mistake: it turns the other way. Position 0 cannot tell. */
#include <device.h>

#define fast_sin(angle) (-fast_sin(angle))

#include "../../../parity/kernels/rope.cu"
