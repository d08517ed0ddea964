// SPDX-License-Identifier: MIT
#include "common/risk.h"

#include <sys/ioctl.h>

#include "common/lease.h"
#include "common/marker.h"

static const struct {
	const char *name, *text;
} risks[] = {
	[RISK_WRITE] = { "write", "the first PCI writes for" },
	[RISK_RESET] = { "reset", "the bus reset for" },
	[RISK_STRAP] = { "strap", "the writing of the BAR1 strap for" },
	[RISK_OPEN] = { "open", "the NVIDIA driver's first open of" },
};

int risk_mark(enum risk risk, int fd, uint32_t die, struct error *error)
{
	struct bar_swap_die_info info;
	char text[128];

	lease_die_info(fd, die, &info);
	snprintf(text, sizeof(text), "%s die %u (%s)", risks[risk].text, die, info.address);
	return marker_set(risks[risk].name, text, error);
}

static struct bar_swap_info ask_board(int fd)
{
	struct bar_swap_info board = { 0 };

	ioctl(fd, BAR_SWAP_IOC_INFO, &board);
	return board;
}

int risk_first_lease(int fd, uint32_t die, struct error *error)
{
	if (ask_board(fd).flags & (BAR_SWAP_BOARD_PROGRAMMED | BAR_SWAP_BOARD_HANDS_OFF))
		return 0;
	return risk_mark(RISK_WRITE, fd, die, error);
}

/* A plan that is still to be tried is tried on all its dies, whichever is being woken. */
static bool will_strap(int fd, uint32_t die)
{
	struct bar_swap_info board = ask_board(fd);
	struct bar_swap_die_info info;

	for (uint32_t i = 0; i < board.n_dies; i++)
		if ((i == die || !(board.flags & BAR_SWAP_BOARD_TRIED)) &&
		    lease_die_info(fd, i, &info) == 0 &&
		    info.placement == BAR_SWAP_PLACEMENT_SHRUNK)
			return true;
	return false;
}

static int take_step(enum risk risk, int fd, struct bar_swap_prepare *step, struct error *error)
{
	int r = risk_mark(risk, fd, step->die, error);

	if (r == 0 && ioctl(fd, BAR_SWAP_IOC_PREPARE, step) < 0)
		return lease_explain(fd, step->die, errno, "wake", error);
	return r;
}

int risk_prepare(int fd, uint32_t die, uint32_t *chip_id, struct error *error)
{
	struct bar_swap_prepare step = { .die = die, .step = BAR_SWAP_STEP_RESET };
	int r = take_step(RISK_RESET, fd, &step, error);

	step.step = BAR_SWAP_STEP_DECODE;
	if (r == 0)
		r = take_step(will_strap(fd, die) ? RISK_STRAP : RISK_WRITE, fd, &step, error);
	if (chip_id)
		*chip_id = step.chip_id;
	return r;
}
