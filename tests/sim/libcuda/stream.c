// SPDX-License-Identifier: MIT
/* Streams and events. Each is a position in the channel's one order of work. */
#include "tests/sim/libcuda/internal.h"

#define STREAM_FLAGS	  0x1
#define EVENT_FLAGS	  0x3
#define STREAM_PER_THREAD 2 /* the highest of the handles that mean a default stream */

struct stream {
	uint64_t position;
};

/* In pinned memory. The GPU may still write the time of an event that was destroyed. */
struct event_slot {
	uint64_t nanoseconds;
	struct event_slot *next_free;
};

struct event {
	uint64_t position; /* 0: never recorded */
	struct event_slot *slot;
	bool timed;
};

static bool is_default(CUstream stream)
{
	return (uintptr_t)stream <= STREAM_PER_THREAD;
}

static bool stream_valid(const struct context *context, CUstream stream)
{
	return is_default(stream) || handle_valid(context, HANDLE_STREAM, stream);
}

CUresult stream_submit(struct context *context, CUstream stream, const struct sim_command *command,
		       const void *args)
{
	CUresult result;

	if (!stream_valid(context, stream))
		return CUDA_ERROR_INVALID_HANDLE;
	result = channel_submit(context, command, args);
	if (!is_default(stream))
		stream->position = context->put;
	return result;
}

CUresult cuStreamCreate(CUstream *stream, unsigned int flags)
{
	ENTER(context);

	if (!stream || flags & ~STREAM_FLAGS)
		return CUDA_ERROR_INVALID_VALUE;
	*stream = handle_new(context, HANDLE_STREAM, sizeof(**stream));
	return *stream ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuStreamDestroy_v2(CUstream stream)
{
	ENTER(context);

	if (!handle_valid(context, HANDLE_STREAM, stream))
		return CUDA_ERROR_INVALID_HANDLE;
	handle_free(context, stream);
	return CUDA_SUCCESS;
}

CUresult cuStreamQuery(CUstream stream)
{
	ENTER(context);

	if (!stream_valid(context, stream))
		return CUDA_ERROR_INVALID_HANDLE;
	return channel_query(context, is_default(stream) ? context->put : stream->position);
}

CUresult cuStreamSynchronize(CUstream stream)
{
	ENTER(context);

	if (!stream_valid(context, stream))
		return CUDA_ERROR_INVALID_HANDLE;
	return channel_finish(context, is_default(stream) ? context->put : stream->position);
}

static void put_slot(struct context *context, struct event_slot *slot)
{
	slot->next_free = context->free_slots;
	context->free_slots = slot;
}

static CUresult add_slots(struct context *context)
{
	void *page;
	CUresult result = host_alloc(context, SIM_PAGE_SIZE, &page);

	for (size_t i = 0; !result && i < SIM_PAGE_SIZE / sizeof(struct event_slot); i++)
		put_slot(context, (struct event_slot *)page + i);
	return result;
}

CUresult cuEventCreate(CUevent *event, unsigned int flags)
{
	CUresult result;
	ENTER(context);

	if (!event || flags & ~EVENT_FLAGS)
		return CUDA_ERROR_INVALID_VALUE;
	result = context->free_slots ? CUDA_SUCCESS : add_slots(context);
	if (result)
		return result;
	*event = handle_new(context, HANDLE_EVENT, sizeof(**event));
	if (!*event)
		return CUDA_ERROR_OUT_OF_MEMORY;
	(*event)->timed = !(flags & CU_EVENT_DISABLE_TIMING);
	(*event)->slot = context->free_slots;
	context->free_slots = context->free_slots->next_free;
	return CUDA_SUCCESS;
}

CUresult cuEventDestroy_v2(CUevent event)
{
	ENTER(context);

	if (!handle_valid(context, HANDLE_EVENT, event))
		return CUDA_ERROR_INVALID_HANDLE;
	put_slot(context, event->slot);
	handle_free(context, event);
	return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream stream)
{
	struct sim_command command = { .op = SIM_OP_TIMESTAMP };
	CUresult result;
	ENTER(context);

	if (!handle_valid(context, HANDLE_EVENT, event))
		return CUDA_ERROR_INVALID_HANDLE;
	command.to = host_address(context, &event->slot->nanoseconds, sizeof(uint64_t));
	result = stream_submit(context, stream, &command, NULL);
	if (!result)
		event->position = context->put;
	return result;
}

CUresult cuEventQuery(CUevent event)
{
	ENTER(context);

	if (!handle_valid(context, HANDLE_EVENT, event))
		return CUDA_ERROR_INVALID_HANDLE;
	return channel_query(context, event->position);
}

CUresult cuEventSynchronize(CUevent event)
{
	ENTER(context);

	if (!handle_valid(context, HANDLE_EVENT, event))
		return CUDA_ERROR_INVALID_HANDLE;
	return channel_finish(context, event->position);
}

static bool has_time(const struct context *context, CUevent event)
{
	return handle_valid(context, HANDLE_EVENT, event) && event->timed && event->position;
}

CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end)
{
	ENTER(context);

	if (!milliseconds)
		return CUDA_ERROR_INVALID_VALUE;
	if (!has_time(context, start) || !has_time(context, end))
		return CUDA_ERROR_INVALID_HANDLE;
	if (channel_query(context, start->position) || channel_query(context, end->position))
		return CUDA_ERROR_NOT_READY;
	*milliseconds = (float)(int64_t)(end->slot->nanoseconds - start->slot->nanoseconds) / 1e6f;
	return CUDA_SUCCESS;
}
