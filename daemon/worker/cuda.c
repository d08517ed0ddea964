// SPDX-License-Identifier: MIT
#include "daemon/worker/cuda.h"

#include <dlfcn.h>
#include <string.h>

struct cuda cuda;

#define CUDA_SYMBOL(member, name, ...) { #name, offsetof(struct cuda, member) },

static const struct {
	const char *name;
	size_t offset;
} symbols[] = { CUDA_FUNCTIONS(CUDA_SYMBOL) };

int cuda_load(struct error *error)
{
	void *library = dlopen("libcuda.so.1", RTLD_NOW);

	if (!library)
		return error_set(error, ENODEV,
				 "cannot load the CUDA driver: %s\n"
				 "Install NVIDIA's libcuda; a K80 needs series 470.",
				 dlerror());

	for (size_t i = 0; i < ARRAY_SIZE(symbols); i++) {
		void *function = dlsym(library, symbols[i].name);

		if (!function)
			return error_set(error, ENODEV, "libcuda.so.1 is too old: it has no %s",
					 symbols[i].name);
		memcpy((char *)&cuda + symbols[i].offset, &function, sizeof(function));
	}
	return 0;
}

int cuda_error(struct error *error, int code, cu_result result, const char *what)
{
	const char *name, *text;

	if (cuda.error_name(result, &name) || cuda.error_string(result, &text))
		return error_set(error, code, "%s: CUDA error %d", what, result);
	return error_set(error, code, "%s: %s (%s)", what, text, name);
}
