/* SPDX-License-Identifier: MIT */
/* Logging, to the journal under systemd and to stderr elsewhere. */
#pragma once

#include <syslog.h>

#include "common/macro.h"

#define LOG_NO_DIE (-1)

/* One line: a newline in the message becomes a space. Escape a client's text before it gets here. */
void log_die(int priority, int die, const char *format, ...) PRINTF(3, 4);

#define log_error(...)	 log_die(LOG_ERR, LOG_NO_DIE, __VA_ARGS__)
#define log_warning(...) log_die(LOG_WARNING, LOG_NO_DIE, __VA_ARGS__)
#define log_info(...)	 log_die(LOG_INFO, LOG_NO_DIE, __VA_ARGS__)
