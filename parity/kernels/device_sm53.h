/* SPDX-License-Identifier: MIT */
/* Primitives for kernels that need sm_53. The stand-in driver is a K80, and has none of them. */
#ifndef BARSWAP_DEVICE_SM53_H
#define BARSWAP_DEVICE_SM53_H

#include <device.h>

/* a b + c on both halves of each word, rounded once. Subnormals are kept. */
DEVICE u32 multiply_add_halves(u32 a, u32 b, u32 c)
{
	u32 sum;

	asm("fma.rn.f16x2 %0, %1, %2, %3;" : "=r"(sum) : "r"(a), "r"(b), "r"(c));
	return sum;
}

DEVICE void atomic_add(u64 *to, u64 value)
{
	__nvvm_atom_add_gen_ll((long long *)to, value);
}

DEVICE void atomic_max(u64 *to, u64 value)
{
	__nvvm_atom_max_gen_ull(to, value);
}

#endif
