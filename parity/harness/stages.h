/* SPDX-License-Identifier: MIT */
/* The stages of barswap-parity. Each runs one operation on fixed inputs and checks its results. */
#ifndef BARSWAP_STAGES_H
#define BARSWAP_STAGES_H

#include <stdbool.h>

#include <cuda/fc_cuda.h>

#include "parity/golden/golden.h"
#include "parity/reference/compare.h"

#define CHECK_TEXT_MAX 1024

struct check {
	const char *name;
	const char *error;	      /* why it fails whatever the comparison says, or NULL */
	const char *note;	      /* more for the check's line, or NULL */
	bool exact;		      /* bit for bit, not within a tolerance */
	struct comparison comparison; /* of nothing, if the call had to fail */
};

static inline bool check_passed(const struct check *check)
{
	return !check->error && !check->comparison.mismatches;
}

typedef void check_report(const struct check *check, void *context);

struct run;

struct stage {
	const char *name, *title;
	enum golden_id first_file, last_file; /* none if the last is before the first */
	void (*body)(struct run *run);
};

#define DEFAULT_STAGES 8 /* those with golden files, which come first */
#define STAGES	       11
extern const struct stage stages[STAGES];

/* Part of stages[], with the golden files that it needs. */
struct selection {
	const struct stage *first, *end;
	struct golden golden;
	int arch; /* for fc_die_limit_arch(), or 0 */
};

/* fc_die_open(), and the selection's limit. */
int open_die(bs_context *ctx, int number, const struct selection *selection, fc_die **die);

/* Reports every check of the stage, whatever goes wrong. */
void stage_run(const struct stage *stage, fc_die *die, const struct golden *golden,
	       check_report *report, void *context);

#endif
