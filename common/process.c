// SPDX-License-Identifier: MIT
#include "common/process.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "common/names.h"
#include "common/text.h"

#define PF_EXITING 0x4

static FILE *open_proc_file(pid_t pid, const char *name)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
	return fopen(path, "re");
}

int process_read(pid_t pid, struct process *process)
{
	CLEANUP(fclosep) FILE *file = open_proc_file(pid, "stat");
	char line[512], *name, *rest;
	unsigned int flags;

	*process = (struct process){ .pid = pid, .name = "?" };
	if (!file)
		return -ESRCH;
	line[fread(line, 1, sizeof(line) - 1, file)] = '\0';

	/* The name may hold anything, parentheses and newlines included. */
	name = strchr(line, '(');
	rest = strrchr(line, ')');
	if (!name || !rest ||
	    sscanf(rest + 1, " %c %d %*d %*d %*d %*d %u", &process->state, &process->parent,
		   &flags) != 3)
		return -ESRCH;

	process->exiting = flags & PF_EXITING;
	text_escape(process->name, sizeof(process->name), name + 1, rest - name - 1);
	return 0;
}

bool process_next(DIR *proc, struct process *process)
{
	struct dirent *entry;
	uint32_t pid;

	while (proc && (entry = readdir(proc)))
		if (text_to_u32(entry->d_name, &pid) && process_read(pid, process) == 0)
			return true;
	return false;
}

static bool has_open(pid_t pid, int wanted)
{
	CLEANUP(closedirp) DIR *dir = NULL;
	struct dirent *entry;
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/fd", pid);
	dir = opendir(path);
	while (dir && (entry = readdir(dir))) {
		struct statx st;

		/* DONT_SYNC, so that a dead network file system cannot hold this up. */
		if (statx(dirfd(dir), entry->d_name, AT_STATX_DONT_SYNC, STATX_TYPE, &st) == 0 &&
		    S_ISCHR(st.stx_mode) && st.stx_rdev_major == NVIDIA_MAJOR &&
		    (wanted < 0 || st.stx_rdev_minor == (unsigned int)wanted))
			return true;
	}
	return false;
}

/* A mapping keeps its file open after the descriptor has been closed. */
static bool has_mapped(pid_t pid, int wanted)
{
	static const char prefix[] = " /dev/nvidia";
	CLEANUP(fclosep) FILE *file = open_proc_file(pid, "maps");
	CLEANUP(freep) char *line = NULL;
	size_t size = 0;

	while (file && getline(&line, &size, file) > 0) {
		char *node = strstr(line, prefix), *end;

		if (!node)
			continue;
		node += strlen(prefix);
		if (wanted < 0 || (strtol(node, &end, 10) == wanted && end != node))
			return true;
	}
	return false;
}

bool process_uses_nvidia(pid_t pid, int minor)
{
	return has_open(pid, minor) || has_mapped(pid, minor);
}
