// SPDX-License-Identifier: MIT
/* The guest's end of the rig's control device. */
#include <err.h>
#include <fcntl.h>
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/io.h>
#include <sys/pidfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "interface.h"

#define LOCK_FILE     "/run/rig/lock"
#define DEADLINE_FIFO "/run/rig/deadline"

static const char usage[] =
	"Usage: rigctl COMMAND\n"
	"  findings          what the referee has found, one a line\n"
	"  clear             forget those findings\n"
	"  accesses          config reads and writes so far, on all devices\n"
	"  writes            config writes alone\n"
	"  dump              each device's command register, BARs and windows\n"
	"  dies              each die's state\n"
	"  duration MS       make each later kernel take at least this long\n"
	"  fault DIE FAULT   DIE is a number, a PCI address or \"all\". FAULT is all-ones,\n"
	"                    dead, mute, wedge, bar-stuck, strap-ignored, reset-clears-strap,\n"
	"                    start-clears-strap, freeze-at-write, freeze-at-reset,\n"
	"                    freeze-at-strap, freeze-at-open, or none\n";

static bool send_command(const char *line)
{
	bool ok;
	int c;

	outsb(RIG_PORT_BASE + RIG_PORT_COMMAND, line, strlen(line));
	outb('\n', RIG_PORT_BASE + RIG_PORT_COMMAND);
	ok = inb(RIG_PORT_BASE + RIG_PORT_COMMAND) == '+';
	if (!ok)
		fputs("rigctl: ", stderr);
	while ((c = inb(RIG_PORT_BASE + RIG_PORT_COMMAND)))
		fputc(c, ok ? stdout : stderr);
	return ok;
}

static int run_command(char **words)
{
	int lock = open(LOCK_FILE, O_RDONLY | O_CREAT | O_CLOEXEC, 0600);
	char line[256];
	size_t used = 0;

	for (; *words; words++) {
		used += snprintf(line + used, sizeof(line) - used, "%s ", *words);
		if (used >= sizeof(line) || strchr(*words, '\n'))
			errx(2, "a command is one short line");
	}
	if (lock < 0 || flock(lock, LOCK_EX))
		err(1, LOCK_FILE);
	return !send_command(line);
}

/* Forwards what the pipe holds now, and no more: a background job may write for ever. */
static void forward(int fd, int port)
{
	static char buffer[1 << 20];
	ssize_t size = read(fd, buffer, sizeof(buffer));

	if (size <= 0)
		return;
	outsb(RIG_PORT_BASE + port, buffer, size);
	inb(RIG_PORT_BASE + port);
}

/* Runs a program with its output sent to the host's, and returns its status as a shell would. */
static int relay(char **argv)
{
	struct pollfd fds[3];
	int out[2], errors[2], status;
	pid_t pid;

	if (pipe2(out, O_CLOEXEC) || pipe2(errors, O_CLOEXEC))
		err(125, "pipe");
	pid = fork();
	if (pid < 0)
		err(125, "fork");
	if (pid == 0) {
		dup2(out[1], STDOUT_FILENO);
		dup2(errors[1], STDERR_FILENO);
		execvp(argv[0], argv);
		err(127, "cannot run %s", argv[0]);
	}

	fcntl(out[0], F_SETFL, O_NONBLOCK);
	fcntl(errors[0], F_SETFL, O_NONBLOCK);
	fds[0] = (struct pollfd){ .fd = out[0], .events = POLLIN };
	fds[1] = (struct pollfd){ .fd = errors[0], .events = POLLIN };
	fds[2] = (struct pollfd){ .fd = pidfd_open(pid, 0), .events = POLLIN };
	if (fds[2].fd < 0)
		err(125, "pidfd_open");
	while (!fds[2].revents) {
		poll(fds, 3, -1);
		forward(out[0], RIG_PORT_STDOUT);
		forward(errors[0], RIG_PORT_STDERR);
	}
	if (waitpid(pid, &status, 0) < 0)
		err(125, "waitpid");
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

/*
 * Ends the guest as hung when the last number of seconds written to the FIFO has
 * passed. It opens everything at once, so that it still works late in a shutdown.
 */
static int watch(const char *seconds)
{
	struct pollfd fifo = { .fd = open(DEADLINE_FIFO, O_RDWR), .events = POLLIN };
	int sysrq = open("/proc/sysrq-trigger", O_WRONLY);
	char text[32];
	ssize_t size;

	if (fifo.fd < 0 || sysrq < 0 || daemon(0, 0))
		err(1, "cannot start the watchdog");
	while (poll(&fifo, 1, (int)strtol(seconds, NULL, 10) * 1000)) {
		if (!(fifo.revents & POLLIN))
			continue;
		size = read(fifo.fd, text, sizeof(text) - 1);
		text[size > 0 ? size : 0] = '\0';
		seconds = text;
	}

	/* A first newline ends whatever command was under way. */
	send_command("\nlog trouble hang");
	if (write(sysrq, "8", 1) < 0 || write(sysrq, "w", 1) < 0)
		warn("cannot list the blocked tasks");
	return !send_command("quit");
}

int main(int argc, char **argv)
{
	if (argc < 2 || !strcmp(argv[1], "--help")) {
		fputs(usage, argc < 2 ? stderr : stdout);
		return argc < 2 ? 2 : 0;
	}
	if (ioperm(RIG_PORT_BASE, RIG_PORT_COUNT, 1))
		err(1, "cannot reach the control device (only root can)");

	if (argc > 2 && !strcmp(argv[1], "relay"))
		return relay(argv + 2);
	if (argc == 3 && !strcmp(argv[1], "watch")) {
		argv[0][0] = '@'; /* systemd's final killing spares such a process */
		return watch(argv[2]);
	}
	return run_command(argv + 1);
}
