// SPDX-License-Identifier: MIT
#include "common/lease.h"

#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>

#include "common/names.h"
#include "common/text.h"

static int call(int fd, unsigned long request, void *argument)
{
	return ioctl(fd, request, argument) < 0 ? -errno : 0;
}

int lease_open(struct error *error)
{
	int fd = open(BAR_SWAP_DEVICE, O_RDWR | O_CLOEXEC);

	if (fd >= 0)
		return fd;
	if (errno == ENOENT)
		return error_set(error, ENODEV,
				 "bar_swap.ko is not loaded\nRun: modprobe bar_swap");
	if (errno == EACCES)
		return error_set(error, errno,
				 "cannot open " BAR_SWAP_DEVICE ": %m\n"
				 "Join the barswap group, then log in again.");
	return error_set(error, errno, "cannot open " BAR_SWAP_DEVICE ": %m");
}

int lease_die_call(int fd, unsigned long request, uint32_t die)
{
	return call(fd, request, &(struct bar_swap_die_ref){ .die = die });
}

int lease_die_info(int fd, uint32_t die, struct bar_swap_die_info *info)
{
	*info = (struct bar_swap_die_info){ .die = die };
	return call(fd, BAR_SWAP_IOC_DIE_INFO, info);
}

int lease_fail_die(int fd, uint32_t die, const char *reason)
{
	struct bar_swap_fail fail = { .die = die };

	text_escape(fail.reason, sizeof(fail.reason), reason, strcspn(reason, "\n"));
	return call(fd, BAR_SWAP_IOC_FAIL, &fail);
}

int lease_explain(int fd, uint32_t die, int code, const char *what, struct error *error)
{
	struct bar_swap_die_info info;

	if (abs(code) == EROFS)
		return error_set(
			error, code,
			"cannot %s die %u: barswap keeps its hands off\nSee why: barswapctl status",
			what, die);
	if (lease_die_info(fd, die, &info) == 0) {
		if (info.placement == BAR_SWAP_PLACEMENT_NONE)
			return error_set(error, ENOSPC, "the board has no room for die %u: %s", die,
					 info.reason);
		if (info.state == BAR_SWAP_STATE_FAILED)
			return error_set(error, EIO,
					 "die %u has failed: %s\nTry: barswapctl reset %u", die,
					 info.reason, die);
		if (info.reason[0])
			return error_set(error, EBUSY, "cannot %s die %u: %s", what, die,
					 info.reason);
	}
	return error_set(error, code, "cannot %s die %u: %m", what, die);
}

int lease_attempt(int fd, uint32_t die, uint32_t flags, usec_t timeout)
{
	struct bar_swap_lease lease = { .die = die, .flags = flags };

	if (timeout != NEVER && !(flags & BAR_SWAP_LEASE_TRY))
		lease.timeout_ms = MIN(timeout / MSEC + 1, UINT32_MAX);
	return call(fd, BAR_SWAP_IOC_LEASE, &lease);
}

int lease_take(int fd, uint32_t die, uint32_t flags, usec_t timeout, struct error *error)
{
	usec_t start = now(), deadline = usec_add(start, timeout);

	for (unsigned int rounds = 0;;) {
		struct bar_swap_lease_info blocker;
		usec_t time = now();
		int r;

		if (time >= deadline) {
			rounds++;
			if (lease_find_blocker(fd, die, &blocker) &&
			    ((blocker.flags & BAR_SWAP_LEASE_PIN) || rounds >= LEASE_PATIENCE))
				return lease_blame(die, &blocker, time - start, error);
			deadline = usec_add(time, timeout);
		}

		r = lease_attempt(fd, die, flags, deadline == NEVER ? NEVER : deadline - time);
		if (r == 0)
			return 0;
		if (r != -ETIMEDOUT && r != -EINTR)
			return lease_explain(fd, die, r, "map", error);
	}
}

int lease_give(int fd, uint32_t die, uint32_t flags)
{
	return call(fd, BAR_SWAP_IOC_UNLEASE,
		    &(struct bar_swap_die_ref){ .die = die, .flags = flags });
}

int lease_list(int fd, struct bar_swap_lease_info **leases)
{
	for (uint32_t room = 64;;) {
		struct bar_swap_lease_info *array = calloc(room, sizeof(*array));
		struct bar_swap_lease_list list = { .leases = (uintptr_t)array, .count = room };
		int r = array ? call(fd, BAR_SWAP_IOC_LIST_LEASES, &list) : -ENOMEM;

		if (r == 0 && list.count <= room) {
			*leases = array;
			return list.count;
		}
		free(array);
		if (r < 0)
			return r;
		room = 2 * list.count;
	}
}

static uint32_t slot_of(int fd, uint32_t die)
{
	struct bar_swap_die_info info;

	return lease_die_info(fd, die, &info) == 0 ? info.slot : BAR_SWAP_NONE;
}

bool lease_find_blocker(int fd, uint32_t die, struct bar_swap_lease_info *blocker)
{
	CLEANUP(freep) struct bar_swap_lease_info *leases = NULL;
	uint32_t slot = slot_of(fd, die);
	int count = slot == BAR_SWAP_NONE ? 0 : lease_list(fd, &leases);
	bool found = false;

	for (int i = 0; i < count; i++) {
		uint32_t other;

		if (leases[i].die == die || (leases[i].flags & BAR_SWAP_LEASE_WAITING))
			continue;
		/* A narrowed file cannot ask about another die, so any holder may be the one. */
		other = slot_of(fd, leases[i].die);
		if (other != slot && other != BAR_SWAP_NONE)
			continue;
		if (!found || (leases[i].flags & ~blocker->flags & BAR_SWAP_LEASE_PIN))
			*blocker = leases[i];
		found = true;
	}
	return found;
}

int lease_blame(uint32_t die, const struct bar_swap_lease_info *blocker, usec_t waited,
		struct error *error)
{
	unsigned int seconds = (waited + SEC / 2) / SEC;
	char comm[4 * sizeof(blocker->comm) + 1];

	text_escape(comm, sizeof(comm), blocker->comm, sizeof(blocker->comm));
	if (!(blocker->flags & BAR_SWAP_LEASE_PIN))
		return error_set(error, EBUSY,
				 "die %u waited %u s for the slot: die %u is held by %s (pid %d)",
				 die, seconds, blocker->die, comm, blocker->pid);
	if (strcmp(comm, KEEPER_NAME) == 0)
		return error_set(error, EBUSY,
				 "die %u waited %u s for the slot: die %u is pinned by "
				 "'barswapctl acquire'\nRun: barswapctl release",
				 die, seconds, blocker->die);
	return error_set(error, EBUSY,
			 "die %u waited %u s for the slot: die %u is pinned by %s (pid %d)\n"
			 "Wait for that program, or stop it.",
			 die, seconds, blocker->die, comm, blocker->pid);
}
