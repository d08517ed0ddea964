// SPDX-License-Identifier: MIT
#include "daemon/nodes.h"

#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "bar_swap.h"
#include "common/macro.h"
#include "common/names.h"

#define NODE_MODE (S_IFCHR | 0660)

char *node_path(char *path, int minor)
{
	snprintf(path, NODE_PATH_SIZE, "/dev/nvidia%d", minor);
	return path;
}

int node_create(const char *path, dev_t number, gid_t group)
{
	struct stat st;

	if (lstat(path, &st) == 0) {
		if (S_ISCHR(st.st_mode) && st.st_rdev == number)
			return 0;
		unlink(path);
	}
	if (mknod(path, S_IFCHR | 0600, number) < 0 && errno != EEXIST)
		return -errno;
	return chown(path, 0, group) < 0 || chmod(path, NODE_MODE) < 0 ? -errno : 0;
}

int node_show(int minor, gid_t group)
{
	char path[NODE_PATH_SIZE];

	return node_create(node_path(path, minor), makedev(NVIDIA_MAJOR, minor), group);
}

void node_hide(int minor)
{
	char path[NODE_PATH_SIZE];

	unlink(node_path(path, minor));
}

void node_hide_stale(gid_t group)
{
	for (int minor = 0; minor < BAR_SWAP_MAX_DIES; minor++) {
		char path[NODE_PATH_SIZE];
		struct stat st;

		if (lstat(node_path(path, minor), &st) == 0 && st.st_mode == NODE_MODE &&
		    st.st_gid == group)
			unlink(path);
	}
}

int node_find_minor(const char *address)
{
	CLEANUP(fclosep) FILE *file = NULL;
	char text[256];
	int minor;

	snprintf(text, sizeof(text), "/proc/driver/nvidia/gpus/%s/information", address);
	file = fopen(text, "re");
	if (!file)
		return -errno;
	while (fgets(text, sizeof(text), file))
		if (sscanf(text, "Device Minor: %d", &minor) == 1 && minor >= 0)
			return minor;
	return -ENODATA;
}
