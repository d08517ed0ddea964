// SPDX-License-Identifier: MIT
/*
 * Doubles 1024 numbers on any die. It needs no CUDA toolkit:
 *
 *     clang -S -O2 --cuda-device-only --cuda-gpu-arch=sm_37 -nocudainc -nocudalib scale.cu -o scale.ptx
 *     cc first.c -o first $(pkg-config --cflags --libs barswap)
 *     ./first scale.ptx
 */
#include <err.h>
#include <stdio.h>

#include <barswap/barswap.h>

enum {
	BLOCKS = 4,
	THREADS = 256,
	COUNT = BLOCKS * THREADS
};

static void check(int result)
{
	if (result < 0)
		errx(1, "%s", bs_last_error());
}

static bs_module load(bs_device *device, const char *path)
{
	static char image[1 << 20];
	FILE *file = fopen(path, "rb");
	bs_module module;

	if (!file)
		err(1, "%s", path);
	check(bs_module_load(device, image, fread(image, 1, sizeof(image), file), &module));
	fclose(file);
	return module;
}

int main(int argc, char **argv)
{
	float values[COUNT];
	bs_context *ctx;
	bs_device *device;
	bs_kernel scale;
	bs_buffer buffer;

	if (argc != 2)
		errx(2, "usage: first scale.ptx");
	for (int i = 0; i < COUNT; i++)
		values[i] = (float)i;

	ctx = bs_init();
	if (!ctx)
		errx(1, "%s", bs_last_error());
	check(bs_device_open(ctx, BS_ANY_DIE, &device));
	check(bs_module_kernel(device, load(device, argv[1]), "scale", &scale));

	check(bs_buffer_alloc(device, sizeof(values), &buffer));
	check(bs_upload(device, buffer, 0, values, sizeof(values)));
	check(bs_launch(device, scale, (bs_dim){ .x = BLOCKS }, (bs_dim){ .x = THREADS }, 0,
			(bs_arg[]){ bs_arg_buffer(buffer), bs_arg_f32(2) }, 2));
	check(bs_download(device, values, buffer, 0, sizeof(values)));

	printf("die %d (%s): %g %g %g ... %g\n", bs_device_die(device), bs_device_name(device),
	       values[0], values[1], values[2], values[COUNT - 1]);
	bs_device_close(device);
	bs_free(ctx);
	return 0;
}
