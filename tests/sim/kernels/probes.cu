// SPDX-License-Identifier: MIT
/* Kernels that test the engine itself. */
#include <device.h>

DEVICE u32 thread_in_block()
{
	return (thread_z() * block_dim_y() + thread_y()) * block_dim_x() + thread_x();
}

/* Each thread stores its six coordinates, a hexadecimal digit each. */
KERNEL void coordinates(u32 *out)
{
	u32 block = (block_z() * grid_dim_y() + block_y()) * grid_dim_x() + block_x();
	u32 threads = block_dim_x() * block_dim_y() * block_dim_z();

	out[block * threads + thread_in_block()] = block_z() << 20 | block_y() << 16 |
						   block_x() << 12 | thread_z() << 8 |
						   thread_y() << 4 | thread_x();
}

/* Replaces each element by the sum of its block. Warps from "warps" on end at once. */
KERNEL void block_sum(u32 *data, u32 warps)
{
	SHARED(u32, sums, 32);
	u32 *own = data + block_x() * block_dim_x() + thread_x();
	u32 warp = thread_x() / 32, sum = *own;

	if (warp >= warps)
		return;
	for (u32 mask = 16; mask; mask /= 2)
		sum += shuffle_xor(sum, mask);
	if (thread_x() % 32 == 0)
		sums[warp] = sum;
	barrier();
	sum = 0;
	for (u32 i = 0; i < warps; i++)
		sum += sums[i];
	*own = sum;
}

KERNEL void take_from_lane(u32 *data, u32 lane)
{
	data[thread_x()] = shuffle(data[thread_x()], lane);
}

KERNEL void split_warp(u32 *out)
{
	if (thread_x() % 2)
		barrier();
	else
		*out = shuffle(thread_x(), 0);
}

/* The first thread waits for the last, with no barrier. */
KERNEL void wait_for_last(volatile u32 *flag, u32 *out)
{
	if (thread_x() == block_dim_x() - 1)
		*flag = 7;
	if (thread_x() != 0)
		return;
	while (!*flag)
		;
	*out = *flag;
}

KERNEL void read_shared(u32 *out, u32 index)
{
	SHARED(volatile u32, words, 8);

	*out = words[index];
}

KERNEL void read_table(u32 *out, u32 index)
{
	static const u32 primes[] = { 2, 3, 5, 7, 11, 13, 17, 19 };

	*out = primes[index];
}

KERNEL void copy_vec4(vec4 *to, const vec4 *from)
{
	store(to, load(from));
}

KERNEL void divide(int *out, int a, int b)
{
	*out = a / b;
}

KERNEL void halves_to_floats(u32 *data)
{
	data[thread_x()] = as_u32(half_to_float(data[thread_x()]));
}

/* Says that it has begun, and never touches memory again. */
KERNEL void loop_for_ever(volatile u32 *begun)
{
	*begun = 1;
	for (;;)
		asm volatile("");
}
