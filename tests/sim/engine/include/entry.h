/* SPDX-License-Identifier: MIT */
/* Derives a kernel's argument layout from its type. For the output of gen-module.sh. */
#ifndef SIM_ENTRY_H
#define SIM_ENTRY_H

#include <device.h>

template <auto kernel, typename Type = decltype(kernel)> struct sim_entry;

template <auto kernel, typename... Params> struct sim_entry<kernel, void (*)(Params...)> {
	static_assert(sizeof...(Params) <= SIM_MAX_PARAMS);

	static constexpr sim_param params[] = { { sizeof(Params), alignof(Params) }..., {} };

	template <typename Param> static const Param &next(u64 &cursor)
	{
		u64 address = (cursor + alignof(Param) - 1) & ~(u64)(alignof(Param) - 1);

		cursor = address + sizeof(Param);
		return *(const Param *)address;
	}

	/* A braced list, unlike a call, takes its elements from left to right. */
	struct call {
		call(const Params &...args)
		{
			kernel(args...);
		}
	};

	static void run_thread(const void *args)
	{
		[[maybe_unused]] u64 cursor = (u64)args;

		call{ next<Params>(cursor)... };
	}

	static constexpr sim_kernel describe(const char *name, u32 max_threads, u32 shared_bytes)
	{
		return { name, run_thread, params, sizeof...(Params), max_threads, shared_bytes };
	}
};

#endif
