/* SPDX-License-Identifier: MIT */
/* Two judges of the planner, which share no code with it. */
#ifndef TESTS_PLAN_CHECK_H
#define TESTS_PLAN_CHECK_H

#include "kmod/plan.h"

/*
 * Routes accesses through the plan as PCI would, with no die mapped and then
 * with each swapped die mapped in turn. Returns NULL, or the first thing wrong.
 */
const char *check_plan(const struct plan_board *board, const struct plan *plan);

struct optimum {
	unsigned int usable, swapped;
};

/* Tries every address for every BAR of a board from board_random_small(). */
struct optimum brute_force(const struct plan_board *board);

#endif
