// SPDX-License-Identifier: MIT
#include "tests/unit/api/api.h"

int fixture_open(void **state)
{
	struct fixture *f = calloc(1, sizeof(*f));

	*state = f;
	if (f && (f->ctx = bs_init()) &&
	    bs_device_open(f->ctx, bs_num_dies(f->ctx) - 1, &f->device) == 0 &&
	    bs_device_describe(f->device, &f->die, sizeof(f->die)) == 0 &&
	    bs_module_load(f->device, basic_ptx, strlen(basic_ptx), &f->module) == 0)
		return 0;
	print_error("%s\n", bs_last_error());
	return -1;
}

int fixture_close(void **state)
{
	struct fixture *f = *state;

	bs_device_close(f->device);
	bs_free(f->ctx);
	free(f);
	return 0;
}

const char *words(const char *format, ...)
{
	static char text[512];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	return text;
}

bs_buffer new_buffer(bs_device *device, uint64_t size)
{
	bs_buffer buffer;

	assert_ok(bs_buffer_alloc(device, size, &buffer));
	return buffer;
}

bs_kernel find_kernel(const struct fixture *f, const char *name)
{
	bs_kernel kernel;

	assert_ok(bs_module_kernel(f->device, f->module, name, &kernel));
	return kernel;
}

uint32_t read_word(bs_device *device, bs_buffer buffer, uint64_t index)
{
	uint32_t word;

	assert_ok(bs_download(device, &word, buffer, index * sizeof(word), sizeof(word)));
	return word;
}

int launch_add(bs_device *device, bs_kernel add, bs_buffer buffer, uint32_t delta)
{
	uint32_t n = buffer.size / sizeof(uint32_t);
	bs_arg args[] = { bs_arg_buffer(buffer), bs_arg_u32(n), bs_arg_u32(delta) };

	return bs_launch(device, add, (bs_dim){ .x = (n + 31) / 32 }, (bs_dim){ .x = 32 }, 0, args,
			 3);
}
