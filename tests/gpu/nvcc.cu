// SPDX-License-Identifier: MIT
/* Kernels as people write them for nvcc. Those in clusters exist from sm_90 on. */
#include <cooperative_groups.h>
#include <cuda_fp16.h>

struct alignas(16) Line {
	double slope, offset;
};

/* The struct leaves a gap after "n", and the last parameter leaves the block ragged. */
extern "C" __global__ void __launch_bounds__(256) affine(int n, Line line, float *y, short step)
{
	int i = blockIdx.x * blockDim.x + threadIdx.x;

	if (i < n)
		y[i] = line.slope * y[i] + line.offset +
		       __half2float(__hmul(__half(step), __half(2)));
}

struct alignas(64) Wide {
	int words[16];
};

/* On sm_90, "wide" is at offset 48, not 64. */
extern "C" __global__ void pick(int *out, Wide wide, int last)
{
	*out = wide.words[0] + wide.words[15] + last;
}

/* One block reverses n words, all of which it holds in shared memory. */
extern "C" __global__ void reverse(unsigned *data, unsigned n)
{
	extern __shared__ unsigned copy[];

	for (unsigned i = threadIdx.x; i < n; i += blockDim.x)
		copy[i] = data[i];
	__syncthreads();
	for (unsigned i = threadIdx.x; i < n; i += blockDim.x)
		data[i] = copy[n - 1 - i];
}

#if __CUDA_ARCH__ >= 900
/* Each block adds up the numbers of its cluster's blocks, read from their shared memory. */
static __device__ void sum_cluster(unsigned *sums, unsigned bias)
{
	auto cluster = cooperative_groups::this_cluster();
	unsigned block = blockIdx.y * gridDim.x + blockIdx.x, sum = bias;
	__shared__ unsigned number;

	number = block;
	cluster.sync();
	for (unsigned rank = 0; rank < cluster.num_blocks(); rank++)
		sum += *cluster.map_shared_rank(&number, rank);
	cluster.sync();
	sums[block] = sum;
}

extern "C" __global__ void sum_any(unsigned *sums, unsigned bias)
{
	sum_cluster(sums, bias);
}

extern "C" __global__ void __cluster_dims__(4) sum_fours(unsigned *sums, unsigned bias)
{
	sum_cluster(sums, bias);
}

extern "C" __global__ void __cluster_dims__() sum_explicit(unsigned *sums, unsigned bias)
{
	sum_cluster(sums, bias);
}
#endif
