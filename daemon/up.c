// SPDX-License-Identifier: MIT
/* "barswapctl up" and "down". */
#include "daemon/manager.h"

/* Whether "up" would try what neither Mode= nor an earlier pass allows. */
bool up_is_untried(const struct manager *manager)
{
	return manager->settings.mode == MODE_UNSET && caution_mode(manager) != MODE_AUTO;
}

bool up_may_shrink(const struct manager *manager)
{
	if (manager->up.phase == UP_SLEEPING || manager->up.phase == UP_WAKING)
		return manager->settings.mode != MODE_SWAP;
	return caution_mode(manager) == MODE_AUTO;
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
	if (manager->test.peer)
		return error_set(error, EBUSY, "'barswapctl selftest' is running");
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

static bool any_shrunk(struct manager *manager)
{
	for_each_die(manager, die)
		if (die->info.placement == BAR_SWAP_PLACEMENT_SHRUNK)
			return true;
	return false;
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
	/* A board on which no strap has held has shown nothing. */
	if (!error->code && up_is_untried(manager) && any_shrunk(manager) >= manager->up.shrinks)
		caution_record(manager, MODE_AUTO, error);
}

void up_advance(struct manager *manager)
{
	if (manager->up.phase == UP_NOT_RUNNING || manager->up.pending)
		return;
	if (manager->stopping && !manager->up.error.code)
		error_format(&manager->up.error, EPIPE, "barswapd is stopping");

	if (manager->up.phase == UP_SLEEPING && !manager->up.error.code) {
		board_configure(manager, &manager->up.error);
		manager->up.phase = UP_WAKING;
		manager->up.next = 0;
		manager->up.shrinks = any_shrunk(manager);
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
