/* SPDX-License-Identifier: MIT */
/* Operands for comparing a kernel with its reference. Each call fails the test on an error. */
#ifndef BARSWAP_TESTS_ARRAYS_H
#define BARSWAP_TESTS_ARRAYS_H

#include "parity/reference/reference.h"
#include "parity/reference/stream.h"
#include "shapes.h"

/* The same bytes on the host and on the die, where they lie between two fences. */
struct array {
	void *host;
	size_t bytes, offset;
	bs_buffer whole, view;
};

extern fc_die *die;
extern uint32_t stream;

void use_die(fc_die *open_die);

/* The teardown of a test that calls fc_die_limit_arch(). */
int lift_limit(void **unused);

/* Starts a case: frees the arrays of the last, and names this one for messages. */
__attribute__((format(printf, 1, 2))) void begin(const char *format, ...);
int free_arrays(void **unused);

struct array *new_array(size_t bytes, size_t misalignment);
struct array *send(struct array *array);
struct array *floats(size_t count, float centre, float radius);

void launched(int status);

/* The die's copy, for test_free(), once its fences are found whole. */
void *fetch(const struct array *array);
void expect_floats(const struct array *array);
void expect_exact(const struct array *array);

#endif
