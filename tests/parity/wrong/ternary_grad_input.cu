// SPDX-License-Identifier: MIT
/* The real kernel with one mistake: every group takes the scale of its row's first. */
#include "product.h"

#define weights(packed, scales, shape)                                                             \
	weights(packed, scales, { shape.outputs, shape.inputs, ~0u, shape.words, shape.groups })

#include "../../../parity/kernels/ternary_grad_input.cu"
