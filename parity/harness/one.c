// SPDX-License-Identifier: MIT
#include <stdio.h>

#include "harness.h"

static void print_check(const struct check *check, void *context)
{
	const struct comparison *result = &check->comparison;
	char line[CHECK_TEXT_MAX];
	int *failures = context;

	if (check->error)
		snprintf(line, sizeof(line), "%s", check->error);
	else if (!result->count)
		snprintf(line, sizeof(line), "fails as it must:");
	else if (check->exact)
		snprintf(line, sizeof(line), "mismatches=%zu/%zu", result->mismatches,
			 result->count);
	else if (result->mismatches)
		snprintf(line, sizeof(line),
			 "max_abs_err=%.3e max_rel_err=%.3e mismatches=%zu/%zu first=%zu",
			 result->max_abs, result->max_rel, result->mismatches, result->count,
			 result->first);
	else
		snprintf(line, sizeof(line), "max_abs_err=%.3e max_rel_err=%.3e", result->max_abs,
			 result->max_rel);
	printf("  [%s] %-22s %s%s%s\n", check_passed(check) ? "PASS" : "FAIL", check->name, line,
	       check->note ? " " : "", check->note ? check->note : "");
	*failures += !check_passed(check);
}

int run_one_die(fc_die *die, const struct selection *selection)
{
	bs_device *device = fc_die_device(die);
	int failures = 0;

	printf("  die %d: %s, sm_%d\n", bs_device_die(device), bs_device_name(device),
	       bs_device_arch(device));
	if (fc_die_arch(die) < bs_device_arch(device))
		printf("  limited to sm_%d\n", fc_die_arch(die));
	for (const struct stage *stage = selection->first; stage < selection->end; stage++) {
		printf("[step] %s: %s\n", stage->name, stage->title);
		stage_run(stage, die, &selection->golden, print_check, &failures);
	}
	return failures;
}
