// SPDX-License-Identifier: MIT
#include "daemon/worker/worker.h"

struct object *object_find(struct worker *worker, uint32_t index, enum object_kind kind,
			   struct error *error)
{
	if (index < worker->objects_used && worker->objects[index].kind == kind)
		return &worker->objects[index];
	error_format(error, EBADF, "handle %u is freed, or of another kind", index);
	return NULL;
}

struct object *object_prepare(struct worker *worker, uint32_t index, struct error *error)
{
	if (index >= worker->setup.max_handles || worker->objects[index].kind != OBJECT_NONE) {
		error_format(error, EBADF, "handle %u is in use, or out of range", index);
		return NULL;
	}
	worker->objects_used = MAX(worker->objects_used, index + 1);
	worker->objects[index] = (struct object){ .kind = OBJECT_NONE };
	return &worker->objects[index];
}

cu_result object_destroy(struct object *object)
{
	enum object_kind kind = object->kind;

	/* A kernel lasts as long as its module. */
	if (kind == OBJECT_KERNEL)
		return CU_OK;
	object->kind = OBJECT_NONE;

	switch (kind) {
	case OBJECT_BUFFER:
		return cuda.free(object->buffer.address);
	case OBJECT_EVENT:
		return cuda.event_destroy(object->event);
	case OBJECT_MODULE:
		for (struct object *k = object->module.kernels; k; k = k->kernel.next) {
			k->kind = OBJECT_NONE;
			free(k->kernel.name);
		}
		return cuda.module_unload(object->module.handle);
	default:
		return CU_OK;
	}
}

void objects_clear(struct worker *worker)
{
	struct object *end = worker->objects + worker->objects_used;
	cu_result result = CU_OK;
	struct error error;

	/* All the fills come first, so that the GPU is waited for once. */
	for (struct object *object = worker->objects; object < end && !result; object++) {
		if (object->kind != OBJECT_BUFFER)
			continue;
		turn_enter(worker, TURN_QUEUE);
		result = cuda.fill8(object->buffer.address, 0, object->buffer.size, worker->stream);
		turn_spend(worker, true);
	}
	for (struct object *object = worker->objects; object < end && !result; object++) {
		if (object->kind == OBJECT_NONE)
			continue;
		turn_enter(worker, TURN_IDLE);
		result = object_destroy(object);
		turn_spend(worker, false);
	}
	if (result) {
		cuda_error(&error, EIO, result, "cannot free what a client left");
		worker_end(worker, &error);
	}
	worker->objects_used = 0;
}
