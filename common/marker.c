// SPDX-License-Identifier: MIT
#include "common/marker.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "common/file.h"

static int lock = -1;
static char path[sizeof(MARKER_DIR) + BOOT_ID_SIZE + 16];

char *marker_boot_id(char id[static BOOT_ID_SIZE])
{
	return file_read_line("/proc/sys/kernel/random/boot_id", id, BOOT_ID_SIZE);
}

/* A new directory reaches the disk only with its parent. */
static void make_directory(void)
{
	CLEANUP(closep) int parent = -1;

	mkdir(STATE_DIR, 0755);
	if (mkdir(MARKER_DIR, 0755) == 0)
		parent = open(STATE_DIR, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (parent >= 0)
		fsync(parent);
}

int marker_set(const char *step, const char *text, struct error *error)
{
	char boot[BOOT_ID_SIZE], content[512];
	int fd;

	if (!*marker_boot_id(boot))
		return error_set(error, EIO, "cannot read this boot's ID from /proc");
	snprintf(path, sizeof(path), MARKER_DIR "/%s.%d", boot, getpid());
	snprintf(content, sizeof(content), "[" MARKER_SECTION "]\nFormat=1\nStep=%s\nText=%s\n",
		 step, text);

	make_directory();
	fd = file_replace_locked(path, content, error);
	if (fd < 0)
		return error_set(error, EIO, "%s\nWithout that record, barswap does not risk %s.",
				 error->text, text);
	closep(&lock);
	lock = fd;
	return 0;
}

void marker_clear(void)
{
	struct error ignored;

	/* If this fails, barswapd tries again once the lock is gone. */
	if (lock >= 0)
		file_remove(path, &ignored);
	closep(&lock);
}
