// SPDX-License-Identifier: MIT
/*
 * Every die at once, with a thread each and no pin. All are opened before any starts, so that
 * their work really overlaps. Dies that find no room get another round once those are closed.
 */
#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "harness.h"

struct job {
	bs_context *ctx;
	const struct selection *selection;
	int number;
	enum {
		WAITING,
		OPEN,
		DONE
	} state;
	fc_die *die;
	pthread_t thread;
	bool has_thread;
	int checks, failures;
	char cause[1024]; /* of the first failure, or why the die is still waiting */
};

static void finish(struct job *job)
{
	if (!job->failures)
		printf("  [PASS] die %-2d  %d check%s\n", job->number, job->checks,
		       job->checks == 1 ? "" : "s");
	else if (!job->checks)
		printf("  [FAIL] die %-2d  %s\n", job->number, job->cause);
	else
		printf("  [FAIL] die %-2d  %d of %d checks failed, first %s\n", job->number,
		       job->failures, job->checks, job->cause);
	job->state = DONE;
}

static void give_up(struct job *job)
{
	job->failures = 1;
	finish(job);
}

static void *open_job(void *context)
{
	struct job *job = context;
	int status = open_die(job->ctx, job->number, job->selection, &job->die);

	if (status == 0) {
		job->state = OPEN;
	} else {
		snprintf(job->cause, sizeof(job->cause), "%s", fc_last_error());
		if (status != -ENOSPC)
			give_up(job);
	}
	return NULL;
}

static void count_check(const struct check *check, void *context)
{
	struct job *job = context;

	job->checks++;
	if (check_passed(check) || job->failures++)
		return;
	if (check->error)
		snprintf(job->cause, sizeof(job->cause), "%s: %s", check->name, check->error);
	else
		snprintf(job->cause, sizeof(job->cause), "%s: mismatches=%zu/%zu", check->name,
			 check->comparison.mismatches, check->comparison.count);
}

static void *check_die(void *context)
{
	struct job *job = context;
	const struct selection *selection = job->selection;

	for (const struct stage *stage = selection->first; stage < selection->end; stage++)
		stage_run(stage, job->die, &selection->golden, count_check, job);
	fc_die_close(job->die);
	finish(job);
	return NULL;
}

static int count_jobs(const struct job *jobs, int n_jobs, unsigned int state)
{
	int count = 0;

	for (int i = 0; i < n_jobs; i++)
		count += jobs[i].state == state;
	return count;
}

static void in_parallel(struct job *jobs, int n_jobs, unsigned int state, void *(*work)(void *))
{
	for (struct job *job = jobs; job < jobs + n_jobs; job++) {
		int error;

		job->has_thread = false;
		if (job->state != state)
			continue;
		error = pthread_create(&job->thread, NULL, work, job);
		job->has_thread = !error;
		if (error) {
			snprintf(job->cause, sizeof(job->cause), "no thread: %s", strerror(error));
			fc_die_close(job->die);
			give_up(job);
		}
	}
	for (struct job *job = jobs; job < jobs + n_jobs; job++)
		if (job->has_thread)
			pthread_join(job->thread, NULL);
}

int run_all_dies(bs_context *ctx, const struct selection *selection)
{
	int n_dies = (int)bs_num_dies(ctx);
	struct job *jobs = calloc(n_dies, sizeof(*jobs));
	int failures = 0;

	if (!jobs)
		return -1;
	for (int i = 0; i < n_dies; i++)
		jobs[i] = (struct job){ .ctx = ctx, .selection = selection, .number = i };

	for (;;) {
		int open, waiting;

		in_parallel(jobs, n_dies, WAITING, open_job);
		open = count_jobs(jobs, n_dies, OPEN);
		waiting = count_jobs(jobs, n_dies, WAITING);
		if (!open)
			break;
		if (waiting)
			printf("[step] checks: %d of %d dies at once; %d must wait for room\n",
			       open, n_dies, waiting);
		else
			printf("[step] checks: %d of %d dies at once\n", open, n_dies);
		in_parallel(jobs, n_dies, OPEN, check_die);
	}

	for (int i = 0; i < n_dies; i++) {
		if (jobs[i].state == WAITING)
			give_up(&jobs[i]);
		failures += jobs[i].failures > 0;
	}
	free(jobs);
	return failures;
}
