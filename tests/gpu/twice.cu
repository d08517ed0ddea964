// SPDX-License-Identifier: MIT
/* An ordinary program for nvcc. It leaves output in two buffers, and returns 7. */
#include <cstdio>
#include <cstdlib>
#include <iostream>

extern "C" __global__ void twice(int *value)
{
	*value *= 2;
}

int main()
{
	int value = 21, *on_gpu;

	cudaMalloc(&on_gpu, sizeof(value));
	cudaMemcpy(on_gpu, &value, sizeof(value), cudaMemcpyHostToDevice);
	twice<<<1, 1>>>(on_gpu);
	cudaMemcpy(&value, on_gpu, sizeof(value), cudaMemcpyDeviceToHost);

	/* Stands for CUDA's own handlers, which say nothing when they run. */
	atexit([] { fputs("exit handlers ran\n", stderr); });

	std::ios::sync_with_stdio(false);
	std::cout << "cout " << value << '\n';
	printf("stdio %d\n", value);
	return 7;
}
