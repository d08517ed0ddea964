/* SPDX-License-Identifier: MIT */
/* The rows of a region, and whether bulk copies can move them. None of this needs a die. */
#ifndef BARSWAP_FC_REGION_H
#define BARSWAP_FC_REGION_H

#include <cuda/fc_cuda.h>

#include "parity/kernels/geometry.h"

/* The region must be valid. Rows that follow one another with no gap count as one. */
struct region_shape region_rows(const fc_region *region);

/* The path on a GPU with clusters, and the reason if it is a fallback. */
fc_copy_report region_path(const struct region_shape *shape, bool barrier);

#endif
