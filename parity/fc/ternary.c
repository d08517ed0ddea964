// SPDX-License-Identifier: MIT
/* The calls of a linear layer with ternary weights. */
#include <errno.h>
#include <math.h>

#include "call.h"
#include "parity/kernels/geometry.h"

/* All zeros unless w is valid. */
static struct ternary_shape shape_of(const fc_ternary *w)
{
	unsigned int group;

	if (!w || w->outputs <= 0 || w->inputs <= 0 || w->group < 0)
		return (struct ternary_shape){ 0 };
	group = w->group ? w->group : FC_TERNARY_GROUP;
	return (struct ternary_shape){
		.outputs = w->outputs,
		.inputs = w->inputs,
		.group = group,
		.words = divide_up(w->inputs, TERNARY_PER_WORD),
		.groups = divide_up(w->inputs, group),
	};
}

uint64_t fc_ternary_packed_bytes(const fc_ternary *w)
{
	struct ternary_shape shape = shape_of(w);

	return sizeof(uint32_t) * shape.outputs * shape.words;
}

uint64_t fc_ternary_scale_bytes(const fc_ternary *w)
{
	struct ternary_shape shape = shape_of(w);

	return sizeof(float) * shape.outputs * shape.groups;
}

struct layer_call {
	struct call call;
	struct ternary_shape shape;
	uint64_t inputs, outputs, weights; /* elements of x, of y and of W */
};

static void begin(struct layer_call *layer, const char *name, fc_die *die, const fc_ternary *w,
		  int batch)
{
	struct call *call = &layer->call;

	call_begin(call, name, die);
	call_require(call, w, "w is NULL");
	if (w) {
		call_require_positive(call, "outputs", w->outputs);
		call_require_positive(call, "inputs", w->inputs);
		call_require(call, w->group >= 0, "group is %d, and must be positive, or 0 for %d",
			     w->group, FC_TERNARY_GROUP);
	}
	call_require_positive(call, "batch", batch);

	layer->shape = shape_of(w);
	layer->inputs = (uint64_t)batch * layer->shape.inputs;
	layer->outputs = (uint64_t)batch * layer->shape.outputs;
	layer->weights = (uint64_t)layer->shape.outputs * layer->shape.inputs;
}

static void add_weights(struct layer_call *layer, const fc_ternary *w, unsigned int use)
{
	uint64_t rows = layer->shape.outputs;

	if (!w)
		return;
	call_buffer(&layer->call, "packed", w->packed, rows * layer->shape.words, sizeof(uint32_t),
		    use);
	call_floats(&layer->call, "scales", w->scales, rows * layer->shape.groups, use);
}

static void add_shape(struct layer_call *layer)
{
	call_value(&layer->call, bs_arg_bytes(&layer->shape, sizeof(layer->shape),
					      _Alignof(struct ternary_shape)));
}

/* For a result of that many rows and columns. */
static int launch_product(struct call *call, enum fc_kernel which, uint32_t rows, uint32_t cols)
{
	uint64_t tiles = divide_up(rows, PRODUCT_ROWS) * divide_up(cols, PRODUCT_COLS);

	return call_launch(call, which, tiles * BLOCK_THREADS, BLOCK_THREADS);
}

static void add_forward(struct layer_call *layer, const fc_ternary *w, bs_buffer x, bs_buffer y,
			int batch, unsigned int element_size)
{
	add_weights(layer, w, USE_READ);
	call_buffer(&layer->call, "x", x, layer->inputs, element_size, USE_READ);
	call_buffer(&layer->call, "y", y, layer->outputs, element_size, USE_WRITE);
	add_shape(layer);
	call_size(&layer->call, batch);
}

int fc_die_ternary_linear(fc_die *die, const fc_ternary *w, bs_buffer x, bs_buffer y, int batch)
{
	struct layer_call layer;

	begin(&layer, "ternary_linear", die, w, batch);
	add_forward(&layer, w, x, y, batch, sizeof(float));
	return launch_product(&layer.call, FC_TERNARY_LINEAR, batch, layer.shape.outputs);
}

int fc_die_ternary_linear_f16(fc_die *die, const fc_ternary *w, bs_buffer x, bs_buffer y, int batch)
{
	struct non_finite found = { 0 };
	struct layer_call layer;
	struct call *call = &layer.call;
	char reason[128];

	begin(&layer, "ternary_linear_f16", die, w, batch);
	add_forward(&layer, w, x, y, batch, sizeof(uint16_t));
	if (die &&
	    !fc_die_has(die, ARCH_HALF_ARITHMETIC, "fp16 arithmetic", reason, sizeof(reason)))
		call_refuse(call, -ENOTSUP, "%s", reason);
	call_scratch(call, sizeof(found));
	launch_product(call, FC_TERNARY_LINEAR_F16, batch, layer.shape.outputs);

	if (call_finish(call, &found, sizeof(found)) == 0 && found.count)
		call_refuse(
			call, -EOVERFLOW,
			"%llu of %llu results are not finite, first y[%llu][%llu]; fp16 ends at 65504",
			found.count, (unsigned long long)layer.outputs,
			~found.first_inverted / layer.shape.outputs,
			~found.first_inverted % layer.shape.outputs);
	return call->status;
}

int fc_die_ternary_grad_input(fc_die *die, const fc_ternary *w, bs_buffer dy, bs_buffer dx,
			      int batch)
{
	struct layer_call layer;

	begin(&layer, "ternary_grad_input", die, w, batch);
	add_weights(&layer, w, USE_READ);
	call_floats(&layer.call, "dy", dy, layer.outputs, USE_READ);
	call_floats(&layer.call, "dx", dx, layer.inputs, USE_WRITE);
	add_shape(&layer);
	call_size(&layer.call, batch);
	return launch_product(&layer.call, FC_TERNARY_GRAD_INPUT, batch, layer.shape.inputs);
}

int fc_die_ternary_grad_weight(fc_die *die, const fc_ternary *w, bs_buffer x, bs_buffer dy,
			       bs_buffer dw, int batch)
{
	struct layer_call layer;

	begin(&layer, "ternary_grad_weight", die, w, batch);
	call_floats(&layer.call, "x", x, layer.inputs, USE_READ);
	call_floats(&layer.call, "dy", dy, layer.outputs, USE_READ);
	call_floats(&layer.call, "dw", dw, layer.weights, USE_WRITE);
	add_shape(&layer);
	call_size(&layer.call, batch);
	return launch_product(&layer.call, FC_TERNARY_GRAD_WEIGHT, layer.shape.outputs,
			      layer.shape.inputs);
}

static int launch_update(struct layer_call *layer, float rate)
{
	add_shape(layer);
	call_value(&layer->call, bs_arg_f32(rate));
	return call_launch(&layer->call, FC_TERNARY_UPDATE,
			   (uint64_t)layer->shape.outputs * BLOCK_THREADS, BLOCK_THREADS);
}

int fc_die_ternary_pack(fc_die *die, const fc_ternary *w, bs_buffer latent)
{
	struct layer_call layer;

	begin(&layer, "ternary_pack", die, w, 1);
	add_weights(&layer, w, USE_WRITE);
	call_floats(&layer.call, "latent", latent, layer.weights, USE_READ);
	call_floats(&layer.call, "dw", (bs_buffer){ 0 }, 0, USE_OPTIONAL);
	return launch_update(&layer, 0);
}

int fc_die_ternary_update(fc_die *die, const fc_ternary *w, bs_buffer latent, bs_buffer dw,
			  float rate)
{
	struct layer_call layer;

	begin(&layer, "ternary_update", die, w, 1);
	call_require(&layer.call, isfinite(rate), "rate is %g, and must be finite", rate);
	add_weights(&layer, w, USE_WRITE);
	call_floats(&layer.call, "latent", latent, layer.weights, USE_WRITE);
	call_floats(&layer.call, "dw", dw, layer.weights, USE_READ);
	return launch_update(&layer, rate);
}
