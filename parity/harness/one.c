// SPDX-License-Identifier: MIT
#include <stdio.h>

#include "harness.h"

static void print_check(const struct check *check, void *context)
{
	const struct comparison *result = &check->comparison;
	const char *verdict = check_passed(check) ? "PASS" : "FAIL";
	int *failures = context;

	if (check->error)
		printf("  [%s] %-22s %s\n", verdict, check->name, check->error);
	else if (check->exact)
		printf("  [%s] %-22s mismatches=%zu/%zu\n", verdict, check->name,
		       result->mismatches, result->count);
	else if (result->mismatches)
		printf("  [%s] %-22s max_abs_err=%.3e max_rel_err=%.3e mismatches=%zu/%zu first=%zu\n",
		       verdict, check->name, result->max_abs, result->max_rel, result->mismatches,
		       result->count, result->first);
	else
		printf("  [%s] %-22s max_abs_err=%.3e max_rel_err=%.3e\n", verdict, check->name,
		       result->max_abs, result->max_rel);
	*failures += !check_passed(check);
}

int run_one_die(fc_die *die, const struct selection *selection)
{
	bs_device *device = fc_die_device(die);
	int failures = 0;

	printf("  die %d: %s, sm_%d\n", bs_device_die(device), bs_device_name(device),
	       bs_device_arch(device));
	for (const struct stage *stage = selection->first; stage < selection->end; stage++) {
		printf("[step] %s: %s\n", stage->name, stage->title);
		stage_run(stage, die, &selection->golden, print_check, &failures);
	}
	return failures;
}
