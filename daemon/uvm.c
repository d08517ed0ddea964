// SPDX-License-Identifier: MIT
/*
 * No CUDA program starts without nvidia_uvm. One that has been unloaded is loaded again at
 * once. After a fatal error on any die it refuses every new program, on all dies, and is
 * reloaded as soon as they can all sleep.
 */
#include "common/text.h"
#include "daemon/manager.h"
#include "daemon/nodes.h"

/* After a die has refused to sleep, or the module to load. Nothing tells when that has changed. */
#define RETRY_TIME (5 * SEC)

static const char *const problems[] = {
	[UVM_GONE] = "nvidia_uvm is no longer loaded, so no CUDA program can start",
	[UVM_FAILED] = "nvidia_uvm has had a fatal error, so no CUDA program can start on any die",
};

const char *uvm_problem(const struct manager *manager)
{
	return problems[manager->uvm.state];
}

void uvm_check(struct manager *manager)
{
	bool any_open = false;
	enum uvm_state state;

	if (manager->module < 0 || manager->stopping)
		return;
	for_each_die(manager, die) {
		/* That keeper may be reloading the driver, which a look would keep from unloading. */
		if (die->keeper_busy && control_loads_driver(die->order))
			return;
		any_open |= die->held_open;
	}

	state = node_check_uvm();
	/* The next wake loads it. */
	if (state == UVM_GONE && !any_open)
		state = UVM_WELL;
	if (state == manager->uvm.state)
		return;
	manager->uvm.state = state;
	manager->uvm.refusal.code = 0;
	if (state == UVM_WELL)
		log_info("nvidia_uvm no longer keeps programs from starting");
	else
		log_error("%s", uvm_problem(manager));
	manager_kick(manager);
}

static bool describe_obstacles(struct manager *manager, char *text, size_t size)
{
	char users[256];

	*text = '\0';
	for_each_die(manager, die)
		if (manager->uvm.state == UVM_FAILED &&
		    die_describe_work(die, users, sizeof(users)))
			text_append(text, size, "\n  die %u is %s", die->index, users);
	if (manager->uvm.refusal.code)
		text_append(text, size, "\n  %s", manager->uvm.refusal.text);
	return *text;
}

/* For a request that leads to a new CUDA context. Returns as a step does. */
int uvm_admit(struct manager *manager, struct error *error)
{
	char obstacles[1536];

	if (manager->uvm.state == UVM_WELL)
		return 1;
	if (!describe_obstacles(manager, obstacles, sizeof(obstacles)))
		return 0;
	return error_set(error, EBUSY, "%s\nbarswapd reloads it as soon as it can, but:%s",
			 uvm_problem(manager), obstacles);
}

static int on_retry(sd_event_source *source, usec_t time, void *data)
{
	struct manager *manager = data;

	(void)source;
	(void)time;
	manager->uvm.retry = sd_event_source_disable_unref(manager->uvm.retry);
	manager->uvm.refusal.code = 0;
	manager_kick(manager);
	return 0;
}

static void on_finish(struct die *die, const struct error *error)
{
	struct manager *manager = die->manager;

	manager->uvm.pending--;
	if (!error)
		return;
	manager->uvm.refusal = *error;
	if (!manager->uvm.retry)
		sd_event_add_time(manager->event, &manager->uvm.retry, CLOCK_MONOTONIC,
				  deadline_in(RETRY_TIME), 0, on_retry, manager);
}

/* Ahead of the requests that are waiting for it. */
static void ask(struct die *die, enum request_kind kind)
{
	struct request *request = request_new(die, kind, NULL, NULL);

	if (!request)
		return;
	TAILQ_REMOVE(&die->requests, request, link);
	TAILQ_INSERT_HEAD(&die->requests, request, link);
	request->for_uvm = true;
	request->on_finish = on_finish;
	die->manager->uvm.pending++;
}

void uvm_advance(struct manager *manager)
{
	bool failed = manager->uvm.state == UVM_FAILED, any_bound = false;
	char obstacles[2];

	if (manager->uvm.pending)
		return;
	manager->uvm.clearing &= failed;
	if (manager->uvm.state == UVM_WELL || manager->stopping ||
	    describe_obstacles(manager, obstacles, sizeof(obstacles)))
		return;
	for_each_die(manager, die) {
		if (die->keeper_busy)
			return;
		any_bound |= die_is_bound(die);
	}

	manager->uvm.clearing = failed;
	if (!failed || !any_bound) {
		ask(manager->dies, REQUEST_LOAD);
		return;
	}
	for_each_die(manager, die)
		if (die_is_bound(die))
			ask(die, REQUEST_SLEEP);
}
