/* SPDX-License-Identifier: MIT */
/* What /proc says about a process. */
#pragma once

#include <dirent.h>
#include <stdbool.h>
#include <sys/types.h>

#define PROCESS_NAME_SIZE 64

struct process {
	pid_t pid, parent;
	char state; /* as in proc(5) */
	bool exiting;
	char name[PROCESS_NAME_SIZE]; /* escaped; "?" if it cannot be read */
};

int process_read(pid_t pid, struct process *process);

/* Steps through an open /proc, which may be NULL. */
bool process_next(DIR *proc, struct process *process);

/* Whether it has /dev/nvidiaMINOR open or mapped. A negative minor stands for any node. */
bool process_uses_nvidia(pid_t pid, int minor);
