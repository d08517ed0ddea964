/* SPDX-License-Identifier: MIT */
/* The stages of barswap-parity. Each runs one kernel on golden inputs and checks its results. */
#ifndef BARSWAP_STAGES_H
#define BARSWAP_STAGES_H

#include <stdbool.h>

#include <cuda/fc_cuda.h>

#include "parity/golden/golden.h"
#include "parity/reference/compare.h"

struct check {
	const char *name;
	const char *error; /* why there is nothing to compare, or NULL */
	bool exact;	   /* indices, not floats */
	struct comparison comparison;
};

static inline bool check_passed(const struct check *check)
{
	return !check->error && !check->comparison.mismatches;
}

typedef void check_report(const struct check *check, void *context);

struct run;

struct stage {
	const char *name, *title;
	enum golden_id first_file, last_file;
	void (*body)(struct run *run);
};

#define STAGES 8
extern const struct stage stages[STAGES];

/* Part of stages[], with the golden files that it needs. */
struct selection {
	const struct stage *first, *end;
	struct golden golden;
};

/* Reports every check of the stage, whatever goes wrong. */
void stage_run(const struct stage *stage, fc_die *die, const struct golden *golden,
	       check_report *report, void *context);

#endif
