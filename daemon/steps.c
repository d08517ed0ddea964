// SPDX-License-Identifier: MIT
/* A step returns 1 when its request is done, 0 while it waits, or a negative errno. */
#include "daemon/manager.h"

/* A wake is tried again if another die took its room, its placement changed or its keeper died. */
#define MAX_ATTEMPTS (2 * BAR_SWAP_MAX_DIES)

static bool has_module(const struct die *die)
{
	return die->manager->module >= 0;
}

static int order(struct request *request, enum control_type type, struct error *error)
{
	return keeper_available(request->die) ? keeper_order(request, type, error) : 0;
}

static int order_with_room(struct request *request, enum control_type type, struct error *error)
{
	int r = 1;

	if (!keeper_available(request->die))
		return 0;
	if (!die_is_bound(request->die))
		r = pool_make_room(request->die, error);
	return r <= 0 ? r : keeper_order(request, type, error);
}

static int step_wake(struct request *request, struct error *error)
{
	struct die *die = request->die;

	/* A die can be failed for a moment while its keeper finds it another placement. */
	if (die->keeper_busy && control_loads_driver(die->order))
		return 0;
	if (!die_is_usable(die))
		return board_explain_unusable(die, error);
	if (!has_module(die) || (die->held_open && !die->keeper_busy))
		return 1;
	if (!die_is_bound(die) && up_must_wait_to_bind(die))
		return die->prepared ? 0 : order_with_room(request, CONTROL_PREPARE, error);
	return order_with_room(request, CONTROL_WAKE, error);
}

/* A die's own failure says more than what that has done to nvidia_uvm. */
static int wake_for_cuda(struct request *request, struct error *error)
{
	int r = die_is_usable(request->die) ? uvm_admit(request->die->manager, error) : 1;

	return r <= 0 ? r : step_wake(request, error);
}

static int step_load(struct request *request, struct error *error)
{
	return order(request, CONTROL_LOAD, error);
}

static int step_open(struct request *request, struct error *error)
{
	int r = wake_for_cuda(request, error);

	return r <= 0 ? r : workers_assign(request, error);
}

static int step_hold(struct request *request, struct error *error)
{
	int r = wake_for_cuda(request, error);

	return r <= 0 ? r : hold_grant(request, error);
}

static int step_acquire(struct request *request, struct error *error)
{
	struct die *die = request->die;
	int r = wake_for_cuda(request, error);

	if (r <= 0)
		return r;
	if (die->acquired && die->acquirer.uid != request->caller.uid)
		return error_set(error, EBUSY, "die %u has been acquired by user %u already",
				 die->index, die->acquirer.uid);
	if (die->acquired)
		return 1;

	die->acquirer = request->caller;
	if (has_module(die))
		return order(request, CONTROL_PIN, error);
	die->acquired = true;
	return 1;
}

static int step_release(struct request *request, struct error *error)
{
	struct die *die = request->die;

	if (!has_module(die))
		die->acquired = false;
	return die->acquired ? order(request, CONTROL_UNPIN, error) : 1;
}

/* Workers end first, each under a lease of its own. Returns as a step does. */
static int end_workers(struct die *die, const struct error *why)
{
	workers_stop(die, why);
	return TAILQ_EMPTY(&die->workers) && keeper_available(die);
}

static int step_sleep(struct request *request, struct error *error)
{
	struct die *die = request->die;
	char users[512];

	if (die->served == request)
		return 0;
	if ((request->for_uvm ? die_describe_work : die_describe_users)(die, users, sizeof(users)))
		return error_set(error, EBUSY, "cannot put die %u to sleep: it is %s", die->index,
				 users);
	if (!end_workers(die, NULL))
		return 0;
	return has_module(die) && die_is_bound(die) ? order(request, CONTROL_SLEEP, error) : 1;
}

static int step_reset(struct request *request, struct error *error)
{
	struct die *die = request->die;

	if (die->info.placement == BAR_SWAP_PLACEMENT_NONE)
		return board_explain_unusable(die, error);
	if (!has_module(die))
		return error_set(error, ENODEV, "cannot reset die %u: that needs bar_swap.ko",
				 die->index);

	/* Ending the workers loses their clients' memory, so first see that it is not in vain. */
	if (!request->may_reset && !TAILQ_EMPTY(&die->workers) && die_is_bound(die))
		return order(request, CONTROL_TRY_RESET, error);

	error_format(error, EIO, "die %u has been reset by %s (pid %d)", die->index,
		     request->caller.name, request->caller.pid);
	return end_workers(die, error) ? order_with_room(request, CONTROL_RESET, error) : 0;
}

static int step_shut_down(struct request *request, struct error *error)
{
	struct die *die = request->die;

	error_format(error, EPIPE, "barswapd has stopped, and this device's memory is lost");
	if (!end_workers(die, error))
		return 0;
	/* On a board that has never been used, a live die is not of our waking. */
	if (!die->manager->programmed || !die_is_bound(die) || die->kept_up)
		return 1;
	return order(request, CONTROL_SHUT_DOWN, error);
}

static const struct {
	int (*take)(struct request *request, struct error *error);
	bool alone; /* it waits for the requests before it, and those after it wait */
} steps[] = {
	[REQUEST_WAKE] = { step_wake, false },		[REQUEST_OPEN] = { step_open, false },
	[REQUEST_HOLD] = { step_hold, false },		[REQUEST_ACQUIRE] = { step_acquire, false },
	[REQUEST_RELEASE] = { step_release, false },	[REQUEST_DROP] = { kept_step_drop, true },
	[REQUEST_SLEEP] = { step_sleep, true },		[REQUEST_RESET] = { step_reset, true },
	[REQUEST_SHUT_DOWN] = { step_shut_down, true }, [REQUEST_LOAD] = { step_load, true },
};

void die_advance(struct die *die)
{
	struct error error;

	if (!die_is_usable(die) && !TAILQ_EMPTY(&die->workers)) {
		board_explain_unusable(die, &error);
		workers_stop(die, &error);
	}

	for (struct request *request = TAILQ_FIRST(&die->requests), *next; request;
	     request = next) {
		bool alone = steps[request->kind].alone;
		int r;

		if (alone && request != TAILQ_FIRST(&die->requests))
			break;
		next = TAILQ_NEXT(request, link);
		r = steps[request->kind].take(request, &error);
		if (r != 0)
			request_finish(request, r < 0 ? &error : NULL);
		else if (alone)
			break;
	}
	workers_trim(die);
}

void request_answered(struct die *die, const struct error *error)
{
	struct request *request = die->served;

	if (!request) {
		/* Nobody is left to release a pin that came after its caller had given up. */
		if (die->order == CONTROL_PIN && die->acquired &&
		    !die_has_request(die, REQUEST_ACQUIRE))
			request_new(die, REQUEST_RELEASE, NULL, NULL);
		return;
	}

	if (error) {
		if ((error->code != ENOSPC && error->code != EAGAIN) ||
		    request->attempts >= MAX_ATTEMPTS)
			request_finish(request, error);
	} else if (die->order == CONTROL_TRY_RESET) {
		request->may_reset = true;
	} else if (die->order == CONTROL_RESET) {
		request->kind = REQUEST_WAKE;
	} else if (steps[request->kind].alone) {
		request_finish(request, NULL);
	}
}
