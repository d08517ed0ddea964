// SPDX-License-Identifier: MIT
#include "call.h"

#include <assert.h>
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#define VECTOR_BYTES 16

__attribute__((format(printf, 3, 0))) static void vrefuse(struct call *call, int status,
							  const char *format, va_list args)
{
	char cause[FC_ERROR_MAX];

	if (call->status)
		return;
	vsnprintf(cause, sizeof(cause), format, args);
	call->status = fc_fail(status, "%s: %s", call->name, cause);
}

void call_refuse(struct call *call, int status, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vrefuse(call, status, format, args);
	va_end(args);
}

void call_begin(struct call *call, const char *name, fc_die *die)
{
	call->name = name;
	call->die = die;
	call->status = 0;
	call->copies = 1;
	call->cluster = call->shared_bytes = 0;
	call->scratch = (bs_buffer){ 0 };
	call->n_args = call->n_operands = 0;
	call_require(call, die, "no die is open");
}

void call_require(struct call *call, bool condition, const char *format, ...)
{
	va_list args;

	if (condition)
		return;
	va_start(args, format);
	vrefuse(call, -EINVAL, format, args);
	va_end(args);
}

void call_require_positive(struct call *call, const char *name, int value)
{
	call_require(call, value > 0, "%s is %d, and must be positive", name, value);
}

void call_require_top_k(struct call *call, int k)
{
	call_require(call, k > 0 && k <= FC_MAX_TOP_K, "k is %d, and must be from 1 to %d", k,
		     FC_MAX_TOP_K);
}

void call_value(struct call *call, bs_arg value)
{
	assert(call->n_args < CALL_MAX_ARGS);
	call->args[call->n_args++] = value;
}

/* Whether one thread could write what another reads or writes. */
static bool conflict(const struct operand *a, const struct operand *b)
{
	if (!((a->use | b->use) & USE_WRITE))
		return false;
	if (a->use & b->use & USE_IN_PLACE && a->start == b->start)
		return false;
	return a->start < b->end && b->start < a->end;
}

void call_buffer(struct call *call, const char *name, bs_buffer buffer, uint64_t count,
		 unsigned int element_size, unsigned int use)
{
	unsigned int alignment = use & USE_VECTORS ? VECTOR_BYTES : element_size;
	struct operand operand = { .name = name, .use = use };
	uint64_t bytes;
	int status;

	call_value(call, bs_arg_buffer(buffer));
	call_require(call, buffer.id || use & USE_OPTIONAL, "%s is NULL or empty", name);
	if (call->status || !buffer.id)
		return;

	status = bs_buffer_address(fc_die_device(call->die), buffer, &operand.start);
	if (status < 0) {
		call_refuse(call, status, "%s: %s", name, bs_last_error());
		return;
	}
	if (__builtin_mul_overflow(count, element_size, &bytes))
		bytes = UINT64_MAX;
	if (bytes > buffer.size)
		call_refuse(call, -ERANGE,
			    "%s holds %" PRIu64 " bytes, and the shape needs %" PRIu64, name,
			    buffer.size, bytes);
	call_require(call, !(operand.start & (alignment - 1)),
		     "%s must start on a multiple of %u bytes", name, alignment);

	operand.end = operand.start + bytes;
	for (size_t i = 0; i < call->n_operands; i++)
		call_require(call, !conflict(&operand, &call->operands[i]), "%s overlaps %s", name,
			     call->operands[i].name);
	call->operands[call->n_operands++] = operand;
}

int call_launch(struct call *call, enum fc_kernel which, uint64_t threads, uint32_t block)
{
	bs_dim grid = { .x = (uint32_t)divide_up(threads, block), .y = call->copies };
	bs_kernel kernel;
	int status;

	/* Kernels number their threads in 32 bits. */
	call_require(call, threads <= UINT32_MAX - block,
		     "the shape needs %" PRIu64 " threads, more than one launch has", threads);
	if (call->status)
		return call->status;

	status = fc_die_kernel(call->die, which, &kernel);
	if (status == 0 && call->cluster)
		status = bs_launch_cluster(fc_die_device(call->die), kernel, grid,
					   (bs_dim){ .x = call->cluster }, (bs_dim){ .x = block },
					   call->shared_bytes, call->args, call->n_args);
	else if (status == 0)
		status = bs_launch(fc_die_device(call->die), kernel, grid, (bs_dim){ .x = block },
				   call->shared_bytes, call->args, call->n_args);
	if (status < 0)
		call_refuse(call, status, "%s", bs_last_error());
	return status;
}

static void check_library(struct call *call, int status)
{
	if (status < 0)
		call_refuse(call, status, "%s", bs_last_error());
}

void call_scratch(struct call *call, uint64_t bytes)
{
	if (!call->status)
		check_library(call,
			      bs_buffer_alloc(fc_die_device(call->die), bytes, &call->scratch));
	call_value(call, bs_arg_buffer(call->scratch));
}

int call_finish(struct call *call, void *result, size_t bytes)
{
	bs_device *device = fc_die_device(call->die);

	if (!call->status)
		check_library(call, bs_download(device, result, call->scratch, 0, bytes));
	if (call->scratch.id)
		check_library(call, bs_buffer_free(device, call->scratch));
	return call->status;
}
