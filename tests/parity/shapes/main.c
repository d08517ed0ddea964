// SPDX-License-Identifier: MIT
#include <err.h>
#include <stdlib.h>

#include "shapes.h"

int main(void)
{
	bs_context *ctx = bs_init();
	int failures;
	fc_die *die;

	if (!ctx)
		errx(EXIT_FAILURE, "%s", bs_last_error());
	if (fc_die_open(ctx, BS_ANY_DIE, &die) < 0)
		errx(EXIT_FAILURE, "%s", fc_last_error());
	failures = test_kernels(die);
	failures += test_matvec(die);
	failures += test_copies(die);
	failures += test_ternary(die);
	if (fc_die_load_kernels(die) < 0)
		errx(EXIT_FAILURE, "%s", fc_last_error());
	failures += test_refusals(ctx, die);
	fc_die_close(die);
	bs_free(ctx);

	failures += test_default_die();
	return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}
