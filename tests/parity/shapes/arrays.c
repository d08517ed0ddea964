// SPDX-License-Identifier: MIT
#include "arrays.h"

#include <stdio.h>
#include <stdlib.h>

#include "parity/reference/compare.h"

#define FENCE_BYTES 64
#define FENCE	    0xa5

fc_die *die;
static bs_device *device;
uint32_t stream = 1;
static struct array arrays[16];
static size_t n_arrays;
static char shape[128]; /* for messages */

void use_die(fc_die *open_die)
{
	die = open_die;
	device = fc_die_device(die);
}

int lift_limit(__attribute__((unused)) void **unused)
{
	return fc_die_limit_arch(die, bs_device_arch(device));
}

static void ok(int status)
{
	if (status < 0)
		fail_msg("%s: %s", shape, bs_last_error());
}

void launched(int status)
{
	if (status < 0)
		fail_msg("%s: %s", shape, fc_last_error());
}

int free_arrays(__attribute__((unused)) void **unused)
{
	while (n_arrays) {
		n_arrays--;
		free(arrays[n_arrays].host);
		bs_buffer_free(device, arrays[n_arrays].whole);
	}
	return 0;
}

void begin(const char *format, ...)
{
	va_list args;

	free_arrays(NULL);
	va_start(args, format);
	vsnprintf(shape, sizeof(shape), format, args);
	va_end(args);
}

struct array *new_array(size_t bytes, size_t misalignment)
{
	struct array *array = &arrays[n_arrays++];
	const uint8_t fence = FENCE;

	*array = (struct array){ malloc(bytes), bytes, FENCE_BYTES + misalignment, { 0 }, { 0 } };
	assert_non_null(array->host);
	ok(bs_buffer_alloc(device, array->offset + bytes + FENCE_BYTES, &array->whole));
	ok(bs_fill(device, array->whole, &fence, 1));
	ok(bs_buffer_view(device, array->whole, array->offset, bytes, &array->view));
	return array;
}

struct array *send(struct array *array)
{
	ok(bs_upload(device, array->view, 0, array->host, array->bytes));
	return array;
}

struct array *floats(size_t count, float centre, float radius)
{
	struct array *array = new_array(count * sizeof(float), 0);

	draw_floats(&stream, array->host, count, centre, radius);
	return send(array);
}

void *fetch(const struct array *array)
{
	uint8_t *bytes = test_malloc(array->whole.size);

	ok(bs_download(device, bytes, array->whole, 0, array->whole.size));
	for (size_t i = 0; i < FENCE_BYTES; i++)
		if (bytes[array->offset - 1 - i] != FENCE ||
		    bytes[array->offset + array->bytes + i] != FENCE)
			fail_msg("%s: a write outside buffer %td", shape, array - arrays);
	return memmove(bytes, bytes + array->offset, array->bytes);
}

void expect_floats(const struct array *array)
{
	float *actual = fetch(array), *expected = array->host;
	struct comparison result = compare_floats(actual, expected, array->bytes / sizeof(float));

	if (result.mismatches)
		fail_msg("%s: %zu of %zu wrong in buffer %td; [%zu] is %.9g, not %.9g", shape,
			 result.mismatches, result.count, array - arrays, result.first,
			 actual[result.first], expected[result.first]);
	test_free(actual);
}

void expect_exact(const struct array *array)
{
	void *actual = fetch(array);

	if (memcmp(actual, array->host, array->bytes) != 0)
		fail_msg("%s: buffer %td differs", shape, array - arrays);
	test_free(actual);
}
