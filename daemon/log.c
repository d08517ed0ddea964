// SPDX-License-Identifier: MIT
#include "daemon/log.h"

#include <stdarg.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>

#define SD_JOURNAL_SUPPRESS_LOCATION
#include <systemd/sd-journal.h>

static bool stderr_is_journal(void)
{
	const char *stream = getenv("JOURNAL_STREAM");
	unsigned long device, inode;
	struct stat st;

	return stream && sscanf(stream, "%lu:%lu", &device, &inode) == 2 &&
	       fstat(STDERR_FILENO, &st) == 0 && st.st_dev == device && st.st_ino == inode;
}

void log_die(int priority, int die, const char *format, ...)
{
	char text[2048];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	for (char *newline; (newline = strchr(text, '\n'));)
		*newline = ' ';

	if (!stderr_is_journal())
		fprintf(stderr, "barswapd: %s\n", text);
	else if (die == LOG_NO_DIE)
		sd_journal_send("MESSAGE=%s", text, "PRIORITY=%d", priority, NULL);
	else
		sd_journal_send("MESSAGE=%s", text, "PRIORITY=%d", priority, "BARSWAP_DIE=%d", die,
				NULL);
}
