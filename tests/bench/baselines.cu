// SPDX-License-Identifier: MIT
/* What the kernels are measured against. */
#include <device.h>

KERNEL void empty()
{
}

/*
 * A plain read of "count" vectors, four for each thread. Each thread's words are XORed, and the
 * result is written only if it equals "wanted", which keeps the loads and adds no traffic.
 */
KERNEL void plain_read(const vec4 *data, u32 *found, u32 count, u32 wanted)
{
	u32 first = block_x() * block_dim_x() * 4 + thread_x(), bits = 0;

	UNROLL
	for (u32 i = 0; i < 4; i++) {
		u32 at = first + i * block_dim_x();
		vec4 v = at < count ? load_const(data + at) : vec4{};

		bits ^= as_u32(v.x) ^ as_u32(v.y) ^ as_u32(v.z) ^ as_u32(v.w);
	}
	if (bits == wanted)
		*found = first;
}
