// SPDX-License-Identifier: MIT
/* make-golden DIRECTORY: writes every golden file there. */
#include <stdio.h>
#include <stdlib.h>

#include "golden.h"

int main(int argc, char **argv)
{
	struct golden golden = { 0 };
	uint32_t stream = GOLDEN_SEED;
	int status;

	if (argc != 2) {
		fputs("usage: make-golden DIRECTORY\n", stderr);
		return 2;
	}
	status = golden_generate(&golden, &stream);
	for (int id = 0; status == 0 && id < GOLDEN_FILES; id++)
		status = golden_write(&golden, argv[1], id);
	if (status < 0)
		fprintf(stderr, "make-golden: %s\n", golden.error);
	golden_free(&golden);
	return status < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
