// SPDX-License-Identifier: MIT
#include "tests/fuzz/image.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	fuzz_image_as("\x50\xed\x55\xba", data, size);
	return 0;
}
