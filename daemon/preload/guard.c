// SPDX-License-Identifier: MIT
/* Preloaded by "barswapctl run" on a swapped die: gives each of the command's processes a guard. */
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "bar_swap.h"
#include "common/names.h"

static struct bar_swap_die_ref guarded;

/* A process that cannot have one still has the pin, which lasts until it has been reaped. */
static void take_guard(void)
{
	int fd = open(BAR_SWAP_DEVICE, O_RDWR | O_CLOEXEC);

	if (fd >= 0) {
		ioctl(fd, BAR_SWAP_IOC_GUARD, &guarded);
		close(fd);
	}
}

__attribute__((constructor)) static void start(void)
{
	const char *die = getenv(GUARD_VARIABLE);

	if (!die)
		return;
	guarded.die = strtoul(die, NULL, 10);
	take_guard();
	pthread_atfork(NULL, NULL, take_guard);
}
