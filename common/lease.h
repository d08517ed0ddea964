/* SPDX-License-Identifier: MIT */
/* Calls on /dev/bar_swap. Each returns 0 or more, or a negative errno. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "bar_swap.h"
#include "common/clock.h"
#include "common/error.h"

/* How many timeouts in a row a wait may take behind holders that are not pins. */
#define LEASE_PATIENCE 10

int lease_open(struct error *error);

/* Any ioctl that takes a struct bar_swap_die_ref with no flags. */
int lease_die_call(int fd, unsigned long request, uint32_t die);

int lease_die_info(int fd, uint32_t die, struct bar_swap_die_info *info);

/* Takes a die out of use. */
int lease_fail_die(int fd, uint32_t die, const char *reason);

/* Explains why a call on a die failed with "code", in the module's words if it has any. */
int lease_explain(int fd, uint32_t die, int code, const char *what, struct error *error);

/* One attempt, with the ioctl's own errors. */
int lease_attempt(int fd, uint32_t die, uint32_t flags, usec_t timeout);

/*
 * Waits for a lease. Behind a pin it gives up after "timeout" with -EBUSY and the
 * holder's name. Other holders take turns, so behind them it waits LEASE_PATIENCE times as long.
 */
int lease_take(int fd, uint32_t die, uint32_t flags, usec_t timeout, struct error *error);

int lease_give(int fd, uint32_t die, uint32_t flags);

/* Returns how many holders and waiters there are, in an array that the caller frees. */
int lease_list(int fd, struct bar_swap_lease_info **leases);

/* Finds the holder that keeps "die" out of its slot, a pin if there is one. */
bool lease_find_blocker(int fd, uint32_t die, struct bar_swap_lease_info *blocker);

/* Says that "die" has waited in vain for "blocker", and returns -EBUSY. */
int lease_blame(uint32_t die, const struct bar_swap_lease_info *blocker, usec_t waited,
		struct error *error);
