// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <sched.h>
#include <string.h>
#include <sys/mount.h>

#include "common/names.h"
#include "common/self.h"
#include "common/text.h"
#include "daemon/ctl/ctl.h"
#include "daemon/ctl/run.h"
#include "daemon/nodes.h"

static int write_proc(const char *path, const char *text)
{
	CLEANUP(closep) int fd = open(path, O_WRONLY | O_CLOEXEC);

	return fd < 0 || write(fd, text, strlen(text)) < 0 ? -errno : 0;
}

static int map_to_itself(const char *path, unsigned int id)
{
	char line[32];

	snprintf(line, sizeof(line), "%u %u 1", id, id);
	return write_proc(path, line);
}

/* An ordinary user needs a user namespace for this, in which all stays as it was. */
static int enter_mount_namespace(void)
{
	uid_t uid = geteuid();
	gid_t gid = getegid();
	int r = 0;

	if (unshare(CLONE_NEWNS) < 0) {
		if (unshare(CLONE_NEWUSER | CLONE_NEWNS) < 0)
			return -errno;
		r = write_proc("/proc/self/setgroups", "deny");
		if (r == 0)
			r = map_to_itself("/proc/self/uid_map", uid);
		if (r == 0)
			r = map_to_itself("/proc/self/gid_map", gid);
	}
	if (r == 0 && mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) < 0)
		r = -errno;
	return r;
}

/* On a mount that allows no devices, not even root can open the node. */
static int block_node(const char *path)
{
	struct mount_attr attributes = { .attr_set = MOUNT_ATTR_NODEV };

	if (mount(path, path, NULL, MS_BIND, NULL) < 0 ||
	    mount_setattr(AT_FDCWD, path, 0, &attributes, sizeof(attributes)) < 0)
		return errno == ENOENT ? 0 : -errno;
	return 0;
}

/* Where /dev has no other die, as with one slot and nothing else, no namespace is needed. */
static int block_other_dies(const struct run *run)
{
	bool entered = false;
	int r = 0;

	for (uint32_t i = 0; i < run->n_pins; i++)
		if (run->pins[i].minor < 0)
			return -ENODATA;

	for (int minor = 0; minor < BAR_SWAP_MAX_DIES && r == 0; minor++) {
		char path[NODE_PATH_SIZE];
		bool ours = false;

		for (uint32_t i = 0; i < run->n_pins; i++)
			ours |= run->pins[i].minor == minor;
		if (ours || access(node_path(path, minor), F_OK) < 0)
			continue;
		if (!entered)
			r = enter_mount_namespace();
		entered = true;
		if (r == 0)
			r = block_node(path);
	}
	return r;
}

static int show_only_our_dies(const struct run *run, struct error *error)
{
	char list[4 * BAR_SWAP_MAX_DIES] = "";
	int r = block_other_dies(run);

	setenv("CUDA_DEVICE_ORDER", "PCI_BUS_ID", 1);
	unsetenv("CUDA_VISIBLE_DEVICES");
	if (r == 0)
		return 0;
	if (run->has_module)
		return error_set(error, r,
				 "cannot hide the other dies from the command: %m\n"
				 "Allow unprivileged user namespaces, or run this as root.");

	/* With the driver alone, the dies are CUDA's devices in this same order. */
	for (uint32_t i = 0; i < run->n_pins; i++)
		text_append(list, sizeof(list), "%s%u", i ? "," : "", run->pins[i].die);
	setenv("CUDA_VISIBLE_DEVICES", list, 1);
	return 0;
}

static int preload(const char *library, struct error *error)
{
	const char *others = getenv("LD_PRELOAD");
	CLEANUP(freep) char *list = NULL;
	char path[PATH_MAX];
	int r = self_find_libexec(path, error);

	if (r < 0)
		return r;
	text_append(path, sizeof(path), "/%s", library);
	if (access(path, R_OK) < 0)
		return error_set(error, errno, "cannot read %s: %m", path);
	if (strpbrk(path, " :"))
		return error_set(error, EINVAL,
				 "cannot preload %s: its path has a space or a colon", path);
	if (asprintf(&list, "%s%s%s", others ? others : "", others ? ":" : "", path) < 0) {
		list = NULL;
		return error_set(error, ENOMEM, "out of memory");
	}
	setenv("LD_PRELOAD", list, 1);
	return 0;
}

static int protect(const struct run *run, struct error *error)
{
	char die[16];
	int r;

	/* A guard is spent at exec, so the command has to take its own. */
	snprintf(die, sizeof(die), "%u", run->swapped->die);
	setenv(GUARD_VARIABLE, die, 1);
	r = preload("libbarswap-guard.so", error);
	return r < 0 || run->normal_exit ? r : preload("libbarswap-exit.so", error);
}

/* The command shares the pins, so they outlive a barswapctl that is killed. */
static void bequeath(int fd)
{
	/* Above the numbers that shell scripts redirect. */
	if (fd >= 0)
		fcntl(fd, F_DUPFD, 100);
}

void run_launch(const struct run *run)
{
	struct error error;
	int r = show_only_our_dies(run, &error);

	if (r == 0 && run->swapped)
		r = protect(run, &error);
	if (r < 0) {
		complain(&error);
		_exit(EXIT_RUN_FAILED);
	}
	for (uint32_t i = 0; i < run->n_pins; i++) {
		bequeath(run->pins[i].hold);
		bequeath(run->pins[i].lease);
	}

	execvp(run->command[0], run->command);
	error_format(&error, errno, "cannot run %s: %m", ESCAPED(run->command[0]));
	complain(&error);
	_exit(error.code == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE);
}
