// SPDX-License-Identifier: MIT
/* legacy-acquire DIE COMMAND: holds a die by the ACQUIRE ioctl alone, while a shell runs COMMAND. */
#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bar_swap.h"

int main(int argc, char **argv)
{
	struct bar_swap_acquire acquire = { 0 };
	int module, status;
	pid_t child;

	if (argc != 3)
		errx(2, "usage: legacy-acquire DIE COMMAND");
	acquire.die_id = strtoul(argv[1], NULL, 10);
	module = open("/dev/bar_swap", O_RDWR | O_CLOEXEC);
	if (module < 0 || ioctl(module, BAR_SWAP_IOC_ACQUIRE, &acquire) < 0)
		err(1, "cannot acquire die %s", argv[1]);

	child = fork();
	if (child == 0) {
		execl("/bin/sh", "sh", "-c", argv[2], NULL);
		_exit(127);
	}
	if (child < 0 || waitpid(child, &status, 0) < 0)
		err(1, "cannot run the command");
	return status != 0;
}
