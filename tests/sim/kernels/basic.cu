// SPDX-License-Identifier: MIT
/* Small kernels for the tests of every part. They run on a real GPU too. */
#include <device.h>

DEVICE u32 global_x()
{
	return block_x() * block_dim_x() + thread_x();
}

KERNEL void add_u32(unsigned *data, unsigned n, unsigned delta)
{
	if (global_x() < n)
		data[global_x()] += delta;
}

KERNEL void saxpy(float *y, const float *x, float a, unsigned n)
{
	if (global_x() < n)
		y[global_x()] += a * x[global_x()];
}

/* Each block reverses its own elements. It needs 4 bytes of dynamic shared memory a thread. */
KERNEL void reverse_block(unsigned *data)
{
	DYNAMIC_SHARED(unsigned, copy);

	copy[thread_x()] = data[global_x()];
	barrier();
	data[global_x()] = copy[block_dim_x() - 1 - thread_x()];
}

KERNEL void mixed_args(unsigned char *out, unsigned char a, double b, unsigned short c,
		       unsigned long long d, float e)
{
	*(double *)out = b;
	*(unsigned long long *)(out + 8) = d;
	*(float *)(out + 16) = e;
	*(unsigned short *)(out + 20) = c;
	out[22] = a;
}

KERNEL void spin_until(volatile unsigned *flag)
{
	while (!*flag)
		;
}

/* Stores 1. */
KERNEL void write_at(unsigned *base, unsigned long long index)
{
	base[index] = 1;
}

KERNEL void empty(void)
{
}
