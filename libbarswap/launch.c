// SPDX-License-Identifier: MIT
#include "libbarswap/internal.h"

/* Finds the bytes that the kernel gets for one argument. */
static int argument_bytes(bs_device *device, const bs_arg *arg, uint64_t *address,
			  const void **bytes)
{
	struct handle *handle;
	int r;

	if (!arg->size || !arg->align || (arg->align & (arg->align - 1)))
		return fail(EINVAL, "it needs a size, and an alignment that is a power of two");

	if (arg->kind == BS_ARG_SCALAR && arg->size <= sizeof(arg->as.u64)) {
		*bytes = &arg->as;
		return 0;
	}
	if (arg->kind == BS_ARG_BYTES && arg->as.bytes) {
		*bytes = arg->as.bytes;
		return 0;
	}
	if (arg->kind != BS_ARG_BUFFER || arg->size != sizeof(*address))
		return fail(EINVAL, "it is NULL, or was not made by a bs_arg_*() function");

	*bytes = address;
	*address = 0;
	if (!arg->as.buffer.id)
		return 0;
	r = buffer_resolve(device, arg->as.buffer, 0, 0, "buffer", &handle);
	if (r == 0)
		*address = handle->address + arg->as.buffer.offset;
	return r;
}

int launch_pack(bs_device *device, const bs_arg *args, size_t n_args, unsigned char *block)
{
	size_t used = 0;

	if (n_args && !args)
		return fail(EINVAL, "the arguments are NULL");

	for (size_t i = 0; i < n_args; i++) {
		const void *bytes = NULL;
		uint64_t address;
		size_t at;
		int r = argument_bytes(device, &args[i], &address, &bytes);

		if (r < 0)
			return fail(r, "argument %zu: %s", i, last_error()->text);
		at = ALIGN_UP(used, args[i].align);
		if (at + args[i].size > RING_MAX_PAYLOAD)
			return fail(EINVAL, "the arguments take more than %d bytes",
				    RING_MAX_PAYLOAD);

		memset(block + used, 0, at - used);
		memcpy(block + at, bytes, args[i].size);
		used = at + args[i].size;
	}
	return used;
}

static int launch(bs_device *device, bs_kernel kernel, struct ring_command *command,
		  const bs_arg *args, size_t n_args)
{
	unsigned char block[RING_MAX_PAYLOAD];
	struct handle *handle;
	int r = handles_find(&device->handles, kernel.id, HANDLE_KERNEL, &handle);

	if (r < 0)
		return r;
	if (!command->launch.grid[0] || !command->launch.block[0])
		r = fail(EINVAL, "the grid and the block need an x of at least 1");
	else
		r = launch_pack(device, args, n_args, block);
	if (r < 0)
		return fail(r, "launch of %s: %s", handle->name, last_error()->text);

	command->handle = handle->index;
	command->payload = r;
	if (device->recording != HANDLE_NONE)
		return replay_record(device, command, block, kernel, args, n_args);
	return queue_push(&device->queue, command, block);
}

int bs_launch(bs_device *device, bs_kernel kernel, bs_dim grid, bs_dim block, uint32_t shared_bytes,
	      const bs_arg *args, size_t n_args)
{
	struct ring_command command = {
		.op = RING_LAUNCH,
		.launch.grid = { grid.x, MAX(grid.y, 1), MAX(grid.z, 1) },
		.launch.block = { block.x, MAX(block.y, 1), MAX(block.z, 1) },
		.launch.shared = shared_bytes,
	};
	int r = device_lock(device);

	return r < 0 ? r : device_unlock(device, launch(device, kernel, &command, args, n_args));
}
