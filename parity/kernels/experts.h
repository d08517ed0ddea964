/* SPDX-License-Identifier: MIT */
/* Which matrix a block of a mat-vec works on. Row y of the grid serves the router's y-th choice. */
#ifndef BARSWAP_KERNELS_EXPERTS_H
#define BARSWAP_KERNELS_EXPERTS_H

#include <device.h>

/*
 * The choice's place among the experts that are held from "first" on. One that lies below them
 * wraps round, so a single comparison with their count rejects it. No choices: one plain matrix.
 */
DEVICE u32 chosen_expert(const u32 *choices, u32 first)
{
	return choices ? load_const(choices + block_y()) - first : 0;
}

#endif
