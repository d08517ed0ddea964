// SPDX-License-Identifier: MIT
/* Uploads a float, waits for a line of input while the test takes the die away, and downloads. */
#include <stdio.h>

#include <cuda/fc_cuda.h>

int main(void)
{
	float value = 1;
	fc_buffer *buffer;

	if (fc_init() < 0)
		return 1;
	buffer = fc_buffer_from_ptr(&value, sizeof(value));
	fc_sync();
	puts("ready");
	fflush(stdout);
	getchar();

	fc_buffer_to_cpu(buffer, &value);
	printf("%.1e %s\n", value, fc_first_error() ? fc_first_error() : "no error");
	fc_buffer_free(buffer);
	fc_free();
	return 0;
}
