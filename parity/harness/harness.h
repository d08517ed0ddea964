/* SPDX-License-Identifier: MIT */
/* The two ways in which barswap-parity runs. Both print as they go. */
#ifndef BARSWAP_HARNESS_H
#define BARSWAP_HARNESS_H

#include "stages.h"

/* Every check on a die that is open, a line for each. Returns how many failed. */
int run_one_die(fc_die *die, const struct selection *selection);

/* Every die at once, a line for each. Returns how many failed, or -1 with errno. */
int run_all_dies(bs_context *ctx, const struct selection *selection);

#endif
