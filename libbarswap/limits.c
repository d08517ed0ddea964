// SPDX-License-Identifier: MIT
/* Checks a launch against its die and its kernel. This is on the path of every launch. */
#include <inttypes.h>

#include "libbarswap/internal.h"

#define DIM	   "%ux%ux%u"
#define SIDES(dim) (dim).x, (dim).y, (dim).z

#define LARGE_SHARED_ARCH 70
#define CLUSTER_ARCH	  90

/* Exact below 2^32, which is over every limit. It never wraps. */
static uint64_t volume(bs_dim dim)
{
	return MIN((uint64_t)dim.x * dim.y, UINT32_MAX) * dim.z;
}

static bool same(bs_dim a, bs_dim b)
{
	return a.x == b.x && a.y == b.y && a.z == b.z;
}

static int check_sides(const bs_device *device, const char *what, bs_dim dim, bs_dim most)
{
	if (!dim.x)
		return fail(EINVAL, "the %s needs an x of at least 1", what);
	if (dim.x > most.x || dim.y > most.y || dim.z > most.z)
		return fail(EINVAL, "the %s is " DIM ", and die %d allows at most " DIM, what,
			    SIDES(dim), device->die, SIDES(most));
	return 0;
}

static int check_block(const bs_device *device, const bs_kernel_properties *kernel, bs_dim block)
{
	uint64_t threads = volume(block);
	int r = check_sides(device, "block", block, device->properties.max_block);

	if (r < 0)
		return r;
	if (threads > device->properties.max_threads)
		return fail(EINVAL,
			    "the block is " DIM ", or %" PRIu64
			    " threads, and die %d allows at most %u",
			    SIDES(block), threads, device->die, device->properties.max_threads);
	if (kernel->required_block.x && !same(block, kernel->required_block))
		return fail(EINVAL,
			    "the block is " DIM ", and the kernel requires " DIM " (.reqntid)",
			    SIDES(block), SIDES(kernel->required_block));
	if (threads > kernel->max_threads)
		return fail(
			EINVAL,
			"the block is " DIM ", or %" PRIu64
			" threads, and the kernel's registers or launch bounds allow at most %u",
			SIDES(block), threads, kernel->max_threads);
	return 0;
}

static int check_shared(const bs_device *device, const bs_kernel_properties *kernel, uint32_t bytes)
{
	const bs_device_properties *die = &device->properties;

	if (bytes <= kernel->max_dynamic_shared_bytes)
		return 0;
	error_format(last_error(), EINVAL,
		     "it has %u bytes of dynamic shared memory and %u of static, "
		     "and die %d allows at most %u together",
		     bytes, kernel->static_shared_bytes, device->die, die->max_shared_bytes);
	if (die->arch >= LARGE_SHARED_ARCH)
		return -EINVAL;
	return fail(EINVAL,
		    "%s\nLarge dynamic shared memory needs sm_%d or later; die %d is sm_%u.",
		    last_error()->text, LARGE_SHARED_ARCH, device->die, die->arch);
}

static int refuse_clusters(const bs_device *device, bs_dim cluster)
{
	const bs_device_properties *die = &device->properties;

	if (die->arch < CLUSTER_ARCH)
		return fail(ENOTSUP,
			    "a cluster launch (" DIM
			    " blocks) needs sm_%d or later; die %d is sm_%u",
			    SIDES(cluster), CLUSTER_ARCH, device->die, die->arch);
	return fail(ENOTSUP,
		    "a cluster launch (" DIM
		    " blocks) is not offered by die %d's driver (CUDA %u.%u)",
		    SIDES(cluster), device->die, die->driver_version / 1000,
		    die->driver_version % 1000 / 10);
}

static int check_cluster(const bs_device *device, const bs_kernel_properties *kernel,
			 struct shape *shape)
{
	bool given = shape->cluster.y, required = kernel->required_cluster.x;
	bs_dim cluster = given ? shape->cluster : kernel->required_cluster, grid = shape->grid;

	if (!given && !required && !kernel->needs_cluster)
		return 0;
	if (!given && !required)
		return fail(EINVAL, "the kernel runs only in clusters (.explicitcluster); "
				    "use bs_launch_cluster()");
	if (!cluster.x)
		return fail(EINVAL, "the cluster needs an x of at least 1");
	if (!device->properties.max_cluster_blocks) {
		shape->cluster = (bs_dim){ 0 };
		return volume(cluster) == 1 ? 0 : refuse_clusters(device, cluster);
	}

	if (required && !same(cluster, kernel->required_cluster))
		return fail(EINVAL, "the cluster is " DIM ", and the kernel requires " DIM,
			    SIDES(cluster), SIDES(kernel->required_cluster));
	if (!required && volume(cluster) > kernel->max_cluster_blocks)
		return fail(EINVAL,
			    "the cluster is " DIM
			    ", and die %d allows this kernel at most %u blocks",
			    SIDES(cluster), device->die, kernel->max_cluster_blocks);
	if (grid.x % cluster.x || grid.y % cluster.y || grid.z % cluster.z)
		return fail(EINVAL,
			    "the grid is " DIM ", which is no multiple of the cluster, " DIM,
			    SIDES(grid), SIDES(cluster));
	/* The driver takes a required cluster from the kernel. */
	if (required)
		shape->cluster = (bs_dim){ 0 };
	return 0;
}

static int check_arguments(const bs_kernel_properties *kernel, size_t count, size_t bytes)
{
	if (kernel->argument_bytes < 0 || bytes == (size_t)kernel->argument_bytes)
		return 0;
	return fail(EINVAL,
		    "it has %zu bytes of arguments (%zu given), "
		    "and the kernel takes %d (%d declared)",
		    bytes, count, kernel->argument_bytes, kernel->argument_count);
}

int limits_check(const bs_device *device, const bs_kernel_properties *kernel, struct shape *shape,
		 size_t n_args, size_t argument_bytes)
{
	int r = check_sides(device, "grid", shape->grid, device->properties.max_grid);

	if (r == 0)
		r = check_block(device, kernel, shape->block);
	if (r == 0)
		r = check_cluster(device, kernel, shape);
	if (r == 0)
		r = check_shared(device, kernel, shape->shared_bytes);
	return r < 0 ? r : check_arguments(kernel, n_args, argument_bytes);
}
