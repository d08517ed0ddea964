// SPDX-License-Identifier: MIT
/* Each field of a command is checked here, on the worker's own copy, whatever the library did. */
#include <inttypes.h>

#include "common/text.h"
#include "daemon/worker/worker.h"

/* A copy this long is reported by itself, so that the client can reuse its staging early. */
#define FENCED_COPY (RING_SEGMENT / 2)

struct call {
	struct worker *worker;
	const struct ring_command *command;
	char *payload;
	uint64_t value[2];
	struct error error;
};

static int check(struct call *call, cu_result result, const char *what)
{
	int code = EIO;

	if (result == CU_OK)
		return 0;
	watch_check_context(call->worker);

	if (result == CU_OUT_OF_MEMORY)
		code = ENOMEM;
	else if (result == CU_INVALID_VALUE || result == CU_INVALID_HANDLE ||
		 result == CU_OUT_OF_RESOURCES)
		code = EINVAL;
	return cuda_error(&call->error, code, result, what);
}

static struct object *find(struct call *call, uint32_t index, enum object_kind kind)
{
	return object_find(call->worker, index, kind, &call->error);
}

static struct object *prepare(struct call *call)
{
	return object_prepare(call->worker, call->command->handle, &call->error);
}

static int check_range(struct call *call, uint64_t offset, uint64_t whole)
{
	uint64_t size = call->command->range.size;

	if (offset > whole || size > whole - offset)
		return error_set(&call->error, ERANGE,
				 "%" PRIu64 " bytes at offset %" PRIu64
				 " go past the end, at %" PRIu64,
				 size, offset, whole);
	return 0;
}

static int buffer_range(struct call *call, uint32_t index, uint64_t offset, cu_address *address)
{
	struct object *object = find(call, index, OBJECT_BUFFER);

	if (!object)
		return -EBADF;
	*address = object->buffer.address + offset;
	return check_range(call, offset, object->buffer.size);
}

static int own_range(struct call *call, cu_address *address)
{
	return buffer_range(call, call->command->handle, call->command->range.offset, address);
}

static int staged_range(struct call *call, void **host)
{
	uint64_t offset = call->command->range.other_offset;
	int r = check_range(call, offset, RING_STAGING);

	*host = r < 0 ? NULL : call->worker->session.ring->staging + offset;
	return r;
}

static int do_memory_info(struct call *call)
{
	size_t free_bytes = 0, total = 0;
	int r = check(call, cuda.memory_info(&free_bytes, &total), "cannot read the free VRAM");

	call->value[0] = free_bytes;
	call->value[1] = total;
	return r;
}

static int do_alloc(struct call *call)
{
	struct object *object = prepare(call);
	uint64_t size = call->command->range.size;
	cu_result result;

	if (!object)
		return -EBADF;
	result = cuda.alloc(&object->buffer.address, size);
	if (result == CU_OUT_OF_MEMORY && do_memory_info(call) == 0)
		return error_set(&call->error, ENOMEM,
				 "no VRAM left on die %u for %" PRIu64 " bytes: %" PRIu64
				 " of %" PRIu64 " MiB are free",
				 call->worker->setup.die, size, call->value[0] >> 20,
				 call->value[1] >> 20);
	if (result != CU_OK)
		return check(call, result, "cannot allocate");

	object->kind = OBJECT_BUFFER;
	object->buffer.size = size;
	call->value[0] = object->buffer.address;

	/* Whoever had this memory before may have been killed before clearing it. */
	return check(call, cuda.fill8(object->buffer.address, 0, size, call->worker->stream),
		     "cannot clear new memory");
}

static int do_fill(struct call *call)
{
	uint32_t width = call->command->range.width, pattern = call->command->range.other;
	uint64_t size = call->command->range.size;
	cu_stream stream = call->worker->stream;
	cu_result result;
	cu_address to;
	int r = own_range(call, &to);

	if (r < 0)
		return r;
	if (width == 1)
		result = cuda.fill8(to, pattern, size, stream);
	else if (width == 2 && (to | size) % 2 == 0)
		result = cuda.fill16(to, pattern, size / 2, stream);
	else if (width == 4 && (to | size) % 4 == 0)
		result = cuda.fill32(to, pattern, size / 4, stream);
	else
		return error_set(&call->error, EINVAL, "the pattern does not fit the range");
	return check(call, result, "the driver refused");
}

static int do_transfer(struct call *call)
{
	uint64_t size = call->command->range.size;
	cu_stream stream = call->worker->stream;
	cu_address device = 0;
	void *host = NULL;
	int r = own_range(call, &device);

	if (r == 0)
		r = staged_range(call, &host);
	if (r < 0)
		return r;
	return check(call,
		     call->command->op == RING_UPLOAD ? cuda.upload(device, host, size, stream) :
							cuda.download(host, device, size, stream),
		     "the driver refused");
}

static int do_copy(struct call *call)
{
	const struct ring_command *command = call->command;
	cu_address to = 0, from = 0;
	int r = own_range(call, &to);

	if (r == 0)
		r = buffer_range(call, command->range.other, command->range.other_offset, &from);
	if (r < 0)
		return r;
	return check(call, cuda.copy(to, from, command->range.size, call->worker->stream),
		     "the driver refused");
}

static int do_image(struct call *call)
{
	struct session *session = &call->worker->session;
	uint64_t offset = call->command->range.offset, size = call->command->range.size;
	char *image;
	void *piece;
	int r = staged_range(call, &piece);

	if (r == 0)
		r = check_range(call, offset, call->worker->setup.max_image);
	if (r < 0)
		return r;
	if (offset && offset != session->image_size)
		return error_set(&call->error, EINVAL, "a piece is out of order");

	/* PTX must end in a NUL. */
	image = realloc(session->image, offset + size + 1);
	if (!image)
		return error_set(&call->error, ENOMEM, "the worker is out of host memory");
	memcpy(image + offset, piece, size);
	image[offset + size] = '\0';
	session->image = image;
	session->image_size = offset + size;
	return 0;
}

/* The log quotes the client's file, so it is escaped like any other text from outside. */
static void append_log(struct error *error, const char *log)
{
	for (log += strspn(log, "\n"); *log; log += strspn(log, "\n")) {
		size_t length = strcspn(log, "\n");
		char line[512];

		text_append(error->text, sizeof(error->text), "\n%s",
			    text_escape(line, sizeof(line), log, length));
		log += length;
	}
}

static int do_load(struct call *call)
{
	struct session *session = &call->worker->session;
	CLEANUP(freep) char *image = session->image;
	uint64_t size = session->image_size;
	struct object *object = prepare(call);
	char log[sizeof(call->error.text)] = "";
	int options[] = { CU_JIT_ERROR_LOG, CU_JIT_ERROR_LOG_SIZE };
	void *values[] = { log, (void *)(sizeof(log) - 1) };
	cu_result result;

	session->image = NULL;
	session->image_size = 0;
	if (!object)
		return -EBADF;
	if (!image || size != call->command->range.size)
		return error_set(&call->error, EINVAL, "the module arrived incomplete");

	/* Compiling may take any time, and says nothing about the die. */
	watch_call(call->worker, false);
	worker_tell(CONTROL_SLOW);
	result = cuda.module_load(&object->module.handle, image, ARRAY_SIZE(options), options,
				  values);
	worker_tell(CONTROL_BRISK);
	if (result == CU_OK) {
		object->kind = OBJECT_MODULE;
		object->module.kernels = NULL;
		return 0;
	}

	if (check(call, result, "the driver refused the module") != -ENOMEM)
		call->error.code = ENOEXEC;
	append_log(&call->error, log);
	return error_result(&call->error);
}

static int do_kernel(struct call *call)
{
	struct object *module = find(call, call->command->range.other, OBJECT_MODULE);
	struct object *object = module ? prepare(call) : NULL;
	size_t length = call->command->payload;
	cu_result result;

	if (!object)
		return -EBADF;
	if (!length || call->payload[length - 1])
		return error_set(&call->error, EINVAL, "the kernel's name has no end");

	result = cuda.module_function(&object->kernel.handle, module->module.handle, call->payload);
	if (result == CU_NOT_FOUND)
		return error_set(&call->error, ENOENT, "the module has no kernel named '%s'",
				 ESCAPED(call->payload));
	if (result != CU_OK)
		return check(call, result, "cannot find the kernel");

	object->kernel.name = strdup(ESCAPED(call->payload));
	if (!object->kernel.name)
		return error_set(&call->error, ENOMEM, "the worker is out of host memory");
	object->kind = OBJECT_KERNEL;
	object->kernel.next = module->module.kernels;
	module->module.kernels = object;
	return 0;
}

static int do_launch(struct call *call)
{
	const struct ring_command *command = call->command;
	const uint32_t *grid = command->launch.grid, *block = command->launch.block;
	struct object *object = find(call, command->handle, OBJECT_KERNEL);
	struct worker *worker = call->worker;
	size_t size = command->payload;
	void *extra[] = { CU_EXTRA_ARGUMENTS, call->payload, CU_EXTRA_ARGUMENTS_SIZE, &size, NULL };
	cu_result result;
	char what[512];

	if (!object)
		return -EBADF;
	watch_before_launch(worker);
	result = cuda.launch(object->kernel.handle, grid[0], grid[1], grid[2], block[0], block[1],
			     block[2], command->launch.shared, worker->stream, NULL,
			     size ? extra : NULL);
	if (result == CU_OK) {
		worker->last_launch = worker->submitted + 1;
		worker->launched[worker->last_launch % MAX_IN_FLIGHT] = object->kernel.name;
		return 0;
	}

	snprintf(
		what, sizeof(what),
		"%s with grid %ux%ux%u, block %ux%ux%u, %u bytes of shared memory and %zu of arguments",
		object->kernel.name, grid[0], grid[1], grid[2], block[0], block[1], block[2],
		command->launch.shared, size);
	return check(call, result, what);
}

static int do_event(struct call *call)
{
	struct object *object = prepare(call);
	int r = object ? check(call, cuda.event_create(&object->event, 0),
			       "cannot create an event") :
			 -EBADF;

	if (r == 0)
		object->kind = OBJECT_EVENT;
	return r;
}

static int do_record(struct call *call)
{
	struct object *object = find(call, call->command->handle, OBJECT_EVENT);

	if (!object)
		return -EBADF;
	return check(call, cuda.event_record(object->event, call->worker->stream),
		     "the driver refused");
}

static int do_elapsed(struct call *call)
{
	struct object *start = find(call, call->command->handle, OBJECT_EVENT);
	struct object *end = find(call, call->command->range.other, OBJECT_EVENT);
	float milliseconds = 0;
	cu_result result;

	if (!start || !end)
		return -EBADF;
	result = cuda.event_elapsed(&milliseconds, start->event, end->event);
	if (result == CU_INVALID_HANDLE)
		return error_set(&call->error, EINVAL, "both events must have been recorded");
	call->value[0] = (int64_t)(milliseconds * 1e6);
	return check(call, result, "cannot read the GPU's time");
}

static int do_destroy(struct call *call)
{
	if (call->command->handle >= call->worker->objects_used)
		return 0;
	return check(call, object_destroy(&call->worker->objects[call->command->handle]),
		     "the driver refused");
}

static const struct {
	int (*run)(struct call *call);
	enum turn_need need;
	bool on_gpu;
	const char *queued_as; /* its name in a later error; NULL if it has a reply */
} operations[RING_OPS] = {
	[RING_MEMORY_INFO] = { do_memory_info, TURN_IDLE, false, NULL },
	[RING_ALLOC] = { do_alloc, TURN_IDLE, true, NULL },
	[RING_FILL] = { do_fill, TURN_QUEUE, true, "fill" },
	[RING_UPLOAD] = { do_transfer, TURN_QUEUE, true, "upload" },
	[RING_DOWNLOAD] = { do_transfer, TURN_QUEUE, true, "download" },
	[RING_COPY] = { do_copy, TURN_QUEUE, true, "copy" },
	[RING_IMAGE] = { do_image, TURN_QUEUE, false, "module load" },
	[RING_LOAD] = { do_load, TURN_IDLE, false, NULL },
	[RING_KERNEL] = { do_kernel, TURN_IDLE, false, NULL },
	[RING_LAUNCH] = { do_launch, TURN_QUEUE, true, "launch" },
	[RING_EVENT] = { do_event, TURN_IDLE, false, NULL },
	[RING_RECORD] = { do_record, TURN_QUEUE, true, "event record" },
	[RING_ELAPSED] = { do_elapsed, TURN_IDLE, false, NULL },
	[RING_DESTROY] = { do_destroy, TURN_IDLE, false, "free" },
};

static void report(const struct call *call, int result)
{
	const char *queued_as = operations[call->command->op].queued_as;
	struct worker *worker = call->worker;
	struct ring *ring = worker->session.ring;

	if (!queued_as) {
		memcpy(ring->reply.value, call->value, sizeof(call->value));
		if (result < 0)
			error_format(&ring->reply.error, result, "%s", call->error.text);
		else
			ring->reply.error.code = 0;
	} else if (result < 0 && ring_observe(&ring->trouble) == RING_FINE) {
		error_format(&ring->deferred, result, "%s (command %" PRIu64 ") failed: %s",
			     queued_as, worker->submitted + 1 - worker->session.first,
			     call->error.text);
		ring_publish(&ring->trouble, RING_COMMAND_FAILED);
	}
}

int command_run(struct worker *worker, const struct ring_command *command, void *payload)
{
	struct call call;
	int r = turn_enter(worker, operations[command->op].need);

	if (r < 0)
		return r;

	/* Set one by one, since clearing the error's text would cost more than all the rest. */
	call.worker = worker;
	call.command = command;
	call.payload = payload;
	call.value[0] = call.value[1] = 0;
	report(&call, operations[command->op].run(&call));

	turn_spend(worker, operations[command->op].on_gpu);
	if (operations[command->op].run == do_transfer && command->range.size >= FENCED_COPY)
		turn_fence(worker);
	return 0;
}
