// SPDX-License-Identifier: MIT
/* Contexts, each thread's stack of them, and the handles that they own. */
#include "tests/sim/libcuda/internal.h"

#include <stdlib.h>

#define MAX_DEPTH     64
#define CONTEXT_FLAGS 0x1f

static _Thread_local struct context *stack[MAX_DEPTH];
static _Thread_local unsigned int depth;

static pthread_mutex_t list_lock = PTHREAD_MUTEX_INITIALIZER;
static struct context *contexts;

/* Taken before list_lock. */
static pthread_mutex_t primary_lock = PTHREAD_MUTEX_INITIALIZER;
static struct primary {
	struct context *context;
	unsigned int users;
} primaries[SIM_MAX_DIES];

static struct context *current(void)
{
	return depth ? stack[depth - 1] : NULL;
}

struct entry context_enter(void)
{
	struct context *context = current();

	if (driver_ready())
		return (struct entry){ NULL, driver_ready() };
	if (!context)
		return (struct entry){ NULL, CUDA_ERROR_INVALID_CONTEXT };
	pthread_mutex_lock(&context->lock);
	if (context->destroyed)
		return (struct entry){ context, CUDA_ERROR_CONTEXT_IS_DESTROYED };
	return (struct entry){ context, channel_fault(context) };
}

void context_leave(struct entry *entry)
{
	if (entry->context)
		pthread_mutex_unlock(&entry->context->lock);
}

void *handle_new(struct context *context, enum handle_kind kind, size_t size)
{
	void *handle = calloc(1, size);

	if (handle && ranges_add(&context->handles, (uintptr_t)handle, 1, to_pointer(kind)))
		return handle;
	free(handle);
	return NULL;
}

bool handle_valid(const struct context *context, enum handle_kind kind, const void *handle)
{
	const struct range *range = ranges_starting_at(&context->handles, (uintptr_t)handle);

	return range && range->data == to_pointer(kind);
}

void handle_free(struct context *context, void *handle)
{
	ranges_remove(&context->handles, ranges_starting_at(&context->handles, (uintptr_t)handle));
	free(handle);
}

static CUresult context_check(const struct context *wanted)
{
	const struct context *context;

	if (driver_ready())
		return driver_ready();
	pthread_mutex_lock(&list_lock);
	for (context = contexts; context && context != wanted;)
		context = context->next;
	pthread_mutex_unlock(&list_lock);
	if (!context)
		return CUDA_ERROR_INVALID_CONTEXT;
	return context->destroyed ? CUDA_ERROR_CONTEXT_IS_DESTROYED : CUDA_SUCCESS;
}

static CUresult context_create(CUdevice device, struct context **created)
{
	struct context *context;
	const struct die *die;
	CUresult result = device_find(device, &die);

	if (result)
		return result;
	context = calloc(1, sizeof(*context));
	if (!context)
		return CUDA_ERROR_OUT_OF_MEMORY;
	context->device = device;
	context->die = die;
	pthread_mutex_init(&context->lock, NULL);
	pthread_mutex_init(&context->staging_lock, NULL);
	result = channel_open(context);
	if (result) {
		free(context);
		return result;
	}
	pthread_mutex_lock(&list_lock);
	context->next = contexts;
	contexts = context;
	pthread_mutex_unlock(&list_lock);
	*created = context;
	return CUDA_SUCCESS;
}

/* As with the real driver, no other thread may be using the context. */
static void context_destroy(struct context *context)
{
	pthread_mutex_lock(&context->lock);
	context->destroyed = true;
	channel_finish(context, context->put);
	transport_shutdown(context->link);
	transport_close(context->link);

	memory_forget(context);
	for (size_t i = 0; i < context->handles.count; i++)
		free(to_pointer(context->handles.items[i].base));
	ranges_clear(&context->handles);
	pthread_mutex_unlock(&context->lock);
}

CUresult cuCtxCreate_v2(CUcontext *context, unsigned int flags, CUdevice device)
{
	CUresult result;

	if (!context || flags & ~CONTEXT_FLAGS || depth == MAX_DEPTH)
		return CUDA_ERROR_INVALID_VALUE;
	result = context_create(device, context);
	if (!result)
		stack[depth++] = *context;
	return result;
}

CUresult cuCtxDestroy_v2(CUcontext context)
{
	CUresult result = context_check(context);

	if (result)
		return result;
	context_destroy(context);
	if (current() == context)
		depth--;
	return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context)
{
	CUresult result = context ? context_check(context) : driver_ready();

	if (result)
		return result;
	if (depth)
		depth--;
	if (context)
		stack[depth++] = context;
	return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *context)
{
	if (!context)
		return CUDA_ERROR_INVALID_VALUE;
	*context = current();
	return driver_ready();
}

CUresult cuCtxPushCurrent_v2(CUcontext context)
{
	CUresult result = depth < MAX_DEPTH ? context_check(context) : CUDA_ERROR_INVALID_VALUE;

	if (!result)
		stack[depth++] = context;
	return result;
}

CUresult cuCtxPopCurrent_v2(CUcontext *context)
{
	if (driver_ready())
		return driver_ready();
	if (!depth)
		return CUDA_ERROR_INVALID_CONTEXT;
	if (context)
		*context = current();
	depth--;
	return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *device)
{
	ENTER(context);

	if (!device)
		return CUDA_ERROR_INVALID_VALUE;
	*device = context->device;
	return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize(void)
{
	ENTER(context);

	return channel_finish(context, context->put);
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device)
{
	const struct die *die;
	CUresult result = context ? device_find(device, &die) : CUDA_ERROR_INVALID_VALUE;
	struct primary *primary;

	if (result)
		return result;
	primary = &primaries[device];
	pthread_mutex_lock(&primary_lock);
	if (!primary->context || primary->context->destroyed)
		result = context_create(device, &primary->context);
	if (!result) {
		primary->users++;
		*context = primary->context;
	}
	pthread_mutex_unlock(&primary_lock);
	return result;
}

static CUresult end_primary(CUdevice device, bool reset)
{
	const struct die *die;
	CUresult result = device_find(device, &die);
	struct primary *primary;

	if (result)
		return result;
	primary = &primaries[device];
	pthread_mutex_lock(&primary_lock);
	if (!primary->users)
		result = reset ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
	else if ((reset || --primary->users == 0) && !primary->context->destroyed)
		context_destroy(primary->context);
	pthread_mutex_unlock(&primary_lock);
	return result;
}

CUresult cuDevicePrimaryCtxRelease_v2(CUdevice device)
{
	return end_primary(device, false);
}

CUresult cuDevicePrimaryCtxReset_v2(CUdevice device)
{
	return end_primary(device, true);
}
