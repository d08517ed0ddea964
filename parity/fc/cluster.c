// SPDX-License-Identifier: MIT
/* The cluster copy: its checks, and its launches with and without clusters. */
#include "call.h"
#include "region.h"

_Static_assert(FC_REGION_MAX_FLOATS * sizeof(float) <= SHARED_BYTES, "a K80 holds the array");

static void require_region(struct call *call, const fc_region *region)
{
	int64_t floats = 1;

	call_require(call, region->axes > 0 && region->axes <= FC_REGION_AXES,
		     "axes is %d, and must be from 1 to %d", region->axes, FC_REGION_AXES);

	for (int i = 0; i < region->axes && !call->status; i++) {
		int array = region->array[i], size = region->size[i], start = region->start[i];

		floats *= array;
		call_require(call, array > 0, "array[%d] is %d, and must be positive", i, array);
		call_require(call, size > 0, "size[%d] is %d, and must be positive", i, size);
		call_require(call, start >= 0 && (int64_t)start + size <= array,
			     "on axis %d, %d floats from %d do not lie within the array's %d", i,
			     size, start, array);
		call_require(call, floats <= FC_REGION_MAX_FLOATS,
			     "the array has more than the %d floats that shared memory holds",
			     FC_REGION_MAX_FLOATS);
	}
}

static void add_shape(struct call *call, const struct region_shape *shape)
{
	call_value(call, bs_arg_bytes(shape, sizeof(*shape), _Alignof(struct region_shape)));
}

static int copy_in_cluster(struct call *call, const struct region_shape *shape, bool barrier,
			   fc_copy_report *report)
{
	*report = region_path(shape, barrier);
	call_scratch(call, sizeof(report->bulk_copies));
	add_shape(call, shape);
	call_size(call, barrier);
	call_size(call, report->path == FC_COPY_BULK);
	call->cluster = CLUSTER_BLOCKS;
	call_launch(call, FC_CLUSTER_COPY, CLUSTER_BLOCKS * BLOCK_THREADS, BLOCK_THREADS);
	return call_finish(call, &report->bulk_copies, sizeof(report->bulk_copies));
}

static int copy_through_global(struct call *call, const struct region_shape *shape)
{
	float unused;

	call_scratch(call, shape->planes * shape->rows * shape->row * sizeof(float));
	add_shape(call, shape);
	call_size(call, SENDER);
	call_launch(call, FC_CLUSTER_COPY_GLOBAL, BLOCK_THREADS, BLOCK_THREADS);
	call->args[call->n_args - 1] = bs_arg_u32(RECEIVER);
	call_launch(call, FC_CLUSTER_COPY_GLOBAL, BLOCK_THREADS, BLOCK_THREADS);
	return call_finish(call, &unused, sizeof(unused));
}

int fc_die_cluster_copy(fc_die *die, const fc_region *region, bs_buffer in, bs_buffer out,
			bool barrier, fc_copy_report *report)
{
	fc_copy_report taken = { .path = FC_COPY_GLOBAL };
	struct region_shape shape;
	struct call call;
	int status;

	call_begin(&call, "cluster_copy", die);
	call_require(&call, region, "region is NULL");
	if (region)
		require_region(&call, region);
	if (call.status)
		return call.status;

	shape = region_rows(region);
	call_floats(&call, "in", in, shape.array, USE_READ);
	call_floats(&call, "out", out, shape.array, USE_WRITE);
	call.shared_bytes = shape.array * sizeof(float);

	if (fc_die_has(die, ARCH_CLUSTERS, "a cluster", taken.reason, sizeof(taken.reason)))
		status = copy_in_cluster(&call, &shape, barrier, &taken);
	else
		status = copy_through_global(&call, &shape);
	if (status == 0 && report)
		*report = taken;
	return status;
}
