// SPDX-License-Identifier: MIT
#include "region.h"

#include <stdio.h>

#define BULK_ALIGNMENT 16

_Static_assert(FC_REGION_AXES == 3, "a region_shape has planes, rows and floats");

struct region_shape region_rows(const fc_region *region)
{
	unsigned int array[] = { 1, 1, 1 }, size[] = { 1, 1, 1 }, first = 0;
	struct region_shape shape;

	for (int axis = 0; axis < region->axes; axis++) {
		array[FC_REGION_AXES - region->axes + axis] = region->array[axis];
		size[FC_REGION_AXES - region->axes + axis] = region->size[axis];
		first = first * region->array[axis] + region->start[axis];
	}
	shape = (struct region_shape){
		.array = array[0] * array[1] * array[2],
		.first = first,
		.planes = size[0],
		.plane_stride = array[1] * array[2],
		.rows = size[1],
		.row_stride = array[2],
		.row = size[2],
	};

	if (shape.row == shape.row_stride) {
		shape.row *= shape.rows;
		shape.rows = 1;
	}
	if (shape.row == shape.plane_stride) {
		shape.row *= shape.planes;
		shape.planes = 1;
	}
	return shape;
}

static bool aligned(unsigned int floats)
{
	return floats * sizeof(float) % BULK_ALIGNMENT == 0;
}

/* Where the first row that a bulk copy cannot reach starts, or else the last one looked at. */
static unsigned int misaligned_row(const struct region_shape *shape)
{
	if (!aligned(shape->first))
		return shape->first;
	if (shape->rows > 1 && !aligned(shape->row_stride))
		return shape->first + shape->row_stride;
	return shape->first + (shape->planes > 1 ? shape->plane_stride : 0);
}

fc_copy_report region_path(const struct region_shape *shape, bool barrier)
{
	fc_copy_report report = { .path = FC_COPY_STORES };
	size_t size = sizeof(report.reason), row_bytes = shape->row * sizeof(float);
	unsigned int start = misaligned_row(shape);

	if (!barrier)
		snprintf(report.reason, size, "a bulk copy needs a barrier to signal its end");
	else if (!aligned(shape->row) && shape->planes * shape->rows == 1)
		snprintf(report.reason, size, "the region is %zu bytes, not a multiple of %d",
			 row_bytes, BULK_ALIGNMENT);
	else if (!aligned(shape->row))
		snprintf(report.reason, size, "the %zu-byte row is not a multiple of %d bytes",
			 row_bytes, BULK_ALIGNMENT);
	else if (!aligned(start))
		snprintf(report.reason, size, "a row starts at byte %zu, not a multiple of %d",
			 start * sizeof(float), BULK_ALIGNMENT);
	else
		report.path = FC_COPY_BULK;
	return report;
}
