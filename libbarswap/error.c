// SPDX-License-Identifier: MIT
#include "libbarswap/internal.h"

struct error *last_error(void)
{
	static _Thread_local struct error error = { .text = "no error" };

	return &error;
}

const char *bs_last_error(void)
{
	return last_error()->text;
}
