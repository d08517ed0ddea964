// SPDX-License-Identifier: MIT
/* The real kernel with one mistake: it moves one float too few. */
#include "region.h"

#define region_floats(shape) (region_floats(shape) - 1)

#include "../../../parity/kernels/cluster_copy_global.cu"
