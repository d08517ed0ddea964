// SPDX-License-Identifier: MIT
/*
 * With no Mode= set, a board keeps to what has been seen to work on real K80s: one swapped
 * die live at a time, and no strap. "up" tries the rest, and its success is recorded.
 */
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "common/text.h"
#include "daemon/ini.h"
#include "daemon/manager.h"

#define RECORD_NAME    "passed"
#define RECORD_SECTION "Passed"
#define RECORD_FORMAT  "1"

/* The record is for one board: the same dies at the same addresses. */
struct record {
	char dies[BAR_SWAP_MAX_DIES * sizeof(((struct bar_swap_die_info *)0)->address)];
	bool known_format, same_dies, up;
};

static void list_dies(struct manager *manager, struct record *record)
{
	for_each_die(manager, die)
		text_append(record->dies, sizeof(record->dies), "%s%s", die->index ? " " : "",
			    die->info.address);
}

static int assign(const char *key, const char *value, void *data, struct error *error)
{
	struct record *record = data;

	(void)error;
	if (!strcasecmp(key, "Format"))
		record->known_format = !strcmp(value, RECORD_FORMAT);
	else if (!strcasecmp(key, "Dies"))
		record->same_dies = !strcasecmp(value, record->dies);
	else if (!strcasecmp(key, "Up"))
		record->up = !strcasecmp(value, "yes");
	return 0;
}

void up_read_record(struct manager *manager)
{
	struct record record = { .dies = "" };
	struct error error;
	char path[PATH_MAX];
	int r;

	list_dies(manager, &record);
	snprintf(path, sizeof(path), "%s/" RECORD_NAME, manager->state_dir);
	r = ini_read(path, RECORD_SECTION, assign, &record, &error);

	manager->up.passed = r == 0 && record.known_format && record.same_dies && record.up;
	if (r < 0 && r != -ENOENT)
		log_warning("ignoring what this board has passed: %s", error.text);
	else if (r == 0 && !manager->up.passed)
		log_warning("ignoring %s: it is for another board, or in another format", path);
}

static int write_record(struct manager *manager, struct error *error)
{
	struct record record = { .dies = "" };
	char path[PATH_MAX], draft[PATH_MAX];
	CLEANUP(closep) int fd = -1;

	list_dies(manager, &record);
	snprintf(path, sizeof(path), "%s/" RECORD_NAME, manager->state_dir);
	snprintf(draft, sizeof(draft), "%s/." RECORD_NAME, manager->state_dir);
	mkdir(manager->state_dir, 0755);

	fd = open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);
	if (fd < 0 ||
	    dprintf(fd, "[" RECORD_SECTION "]\nFormat=" RECORD_FORMAT "\nDies=%s\nUp=yes\n",
		    record.dies) < 0 ||
	    fsync(fd) < 0 || rename(draft, path) < 0)
		return error_set(error, errno, "the dies are up, but %s cannot be written: %m",
				 path);
	return 0;
}

bool up_is_cautious(const struct manager *manager)
{
	return manager->module >= 0 && manager->settings.mode == MODE_UNSET && !manager->up.passed;
}

bool up_may_shrink(const struct manager *manager)
{
	if (manager->settings.mode != MODE_UNSET)
		return manager->settings.mode == MODE_AUTO;
	return manager->up.passed || manager->up.phase == UP_SLEEPING ||
	       manager->up.phase == UP_WAKING;
}

static bool has_own_bars(const struct die *die)
{
	return die->info.placement == BAR_SWAP_PLACEMENT_FIXED ||
	       die->info.placement == BAR_SWAP_PLACEMENT_SHRUNK;
}

static void on_finish(struct die *die, const struct error *error)
{
	struct manager *manager = die->manager;

	manager->up.pending--;
	if (error && !manager->up.error.code)
		manager->up.error = *error;
	/* A die whose strap did not take is swapped by now, and is left to the pool. */
	if (!error && manager->up.phase == UP_WAKING)
		die->kept_up = has_own_bars(die);
}

static void ask(struct die *die, enum request_kind kind)
{
	struct request *request = request_new(die, kind, NULL, NULL);

	if (!request) {
		error_format(&die->manager->up.error, ENOMEM, "barswapd is out of memory");
		return;
	}
	request->on_finish = on_finish;
	die->manager->up.pending++;
}

static int begin(struct manager *manager, int phase, sd_bus_message *message, struct error *error)
{
	if (manager->up.phase != UP_NOT_RUNNING)
		return error_set(error, EBUSY, "another 'barswapctl up' or 'down' is under way");
	manager->up.phase = phase;
	manager->up.error.code = 0;
	manager->up.message = sd_bus_message_ref(message);
	manager_kick(manager);
	return 0;
}

int up_begin(struct manager *manager, sd_bus_message *message, struct error *error)
{
	bool replan =
		manager->module >= 0 && manager->settings.mode != MODE_SWAP && !manager->config;
	char users[512];
	int r;

	for_each_die(manager, die)
		if (replan && die_describe_users(die, users, sizeof(users)))
			return error_set(error, EBUSY, "cannot place the dies anew: die %u is %s",
					 die->index, users);

	r = begin(manager, UP_SLEEPING, message, error);
	if (r < 0)
		return r;
	for_each_die(manager, die)
		if (replan && die_is_bound(die))
			ask(die, REQUEST_SLEEP);
	return 0;
}

/*
 * One die at a time: a strap that does not take changes the plan for the dies after it,
 * and the first failure ends the attempt.
 */
static void wake_next(struct manager *manager)
{
	while (manager->up.next < manager->n_dies && !manager->up.pending &&
	       !manager->up.error.code) {
		struct die *die = &manager->dies[manager->up.next++];

		if (has_own_bars(die) && die_is_usable(die))
			ask(die, REQUEST_WAKE);
	}
}

static void judge(struct manager *manager)
{
	struct error *error = &manager->up.error;
	bool any = false;

	for_each_die(manager, die)
		any |= die->kept_up;
	if (!error->code && !any)
		error_format(
			error, ENOSPC, "no die can have BARs of its own%s\nSee: barswapctl doctor",
			manager->settings.mode == MODE_SWAP ? " with Mode=swap" : " on this board");
	if (!error->code && up_is_cautious(manager) && write_record(manager, error) == 0)
		manager->up.passed = true;
}

void up_advance(struct manager *manager)
{
	if (manager->up.phase == UP_NOT_RUNNING || manager->up.pending)
		return;
	if (manager->stopping && !manager->up.error.code)
		error_format(&manager->up.error, EPIPE, "barswapd is stopping");

	if (manager->up.phase == UP_SLEEPING && !manager->up.error.code) {
		int r = board_configure(manager);

		if (r < 0)
			error_format(&manager->up.error, r, "cannot place the dies anew: %m");
		manager->up.phase = UP_WAKING;
		manager->up.next = 0;
	}
	if (manager->up.phase == UP_WAKING) {
		wake_next(manager);
		if (manager->up.pending)
			return;
		judge(manager);
	}

	reply_with(manager->up.message, manager->up.error.code ? &manager->up.error : NULL);
	manager->up.message = sd_bus_message_unref(manager->up.message);
	manager->up.phase = UP_NOT_RUNNING;
}

/* "down": a die that is in use only stops being kept awake. */
int up_undo(struct manager *manager, sd_bus_message *message, struct error *error)
{
	char users[2];
	int r = begin(manager, UP_UNDOING, message, error);

	if (r < 0)
		return r;
	for_each_die(manager, die) {
		bool was_up = die->kept_up;

		die->kept_up = false;
		if (was_up && !die_describe_users(die, users, sizeof(users)))
			ask(die, REQUEST_SLEEP);
	}
	return 0;
}
