/* SPDX-License-Identifier: MIT */
/* parity-shapes: libbarswap-fc against whatever daemon BARSWAP_RUNTIME_DIR names. */
#ifndef BARSWAP_TESTS_SHAPES_H
#define BARSWAP_TESTS_SHAPES_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include <cuda/fc_cuda.h>

#define TEST(name)   static void name(__attribute__((unused)) void **unused)
#define COUNT(array) (sizeof(array) / sizeof(*(array)))

#define assert_contains(text, part)                                                                \
	do {                                                                                       \
		const char *text_ = (text);                                                        \
                                                                                                   \
		if (!text_ || !strstr(text_, (part)))                                              \
			fail_msg("expected \"%s\" in \"%s\"", (part), text_ ? text_ : "(null)");   \
	} while (0)

#define assert_refused(call, error, cause)                                                         \
	do {                                                                                       \
		assert_int_equal(call, -(error));                                                  \
		assert_contains(fc_last_error(), cause);                                           \
	} while (0)

/* Each runs a group, and returns how many of its tests failed. */
int test_kernels(fc_die *open_die);
int test_matvec(fc_die *open_die);
int test_copies(fc_die *open_die);
int test_ternary(fc_die *open_die);
int test_refusals(bs_context *open_ctx, fc_die *open_die);
int test_default_die(void);

#endif
