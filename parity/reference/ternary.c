// SPDX-License-Identifier: MIT
#include <math.h>
#include <string.h>

#include "reference.h"

#define PER_WORD 16
#define NOT_ZERO 1u
#define NEGATIVE 2u

static size_t pieces(int count, int per_piece)
{
	return (count - 1) / per_piece + 1;
}

static uint32_t *word_of(const struct ref_ternary *w, int o, int i)
{
	return &w->packed[o * pieces(w->inputs, PER_WORD) + i / PER_WORD];
}

static float *scale_of(const struct ref_ternary *w, int o, int i)
{
	return &w->scales[o * pieces(w->inputs, w->group) + i / w->group];
}

static float weight(const struct ref_ternary *w, int o, int i)
{
	uint32_t code = *word_of(w, o, i) >> 2 * (i % PER_WORD);
	float magnitude = code & NOT_ZERO ? 1 : 0;

	return (code & NEGATIVE ? -magnitude : magnitude) * *scale_of(w, o, i);
}

static void pack_group(const struct ref_ternary *w, int o, int first, int count, const float *row)
{
	float sum = 0, scale;

	for (int i = first; i < first + count; i++)
		sum += fabsf(row[i]);
	scale = *scale_of(w, o, first) = sum / (float)count;

	for (int i = first; i < first + count; i++)
		if (2 * fabsf(row[i]) > scale)
			*word_of(w, o, i) |= (row[i] < 0 ? NOT_ZERO | NEGATIVE : NOT_ZERO)
					     << 2 * (i % PER_WORD);
}

void ref_ternary_pack(const struct ref_ternary *w, const float *latent)
{
	memset(w->packed, 0, w->outputs * pieces(w->inputs, PER_WORD) * sizeof(*w->packed));
	for (int o = 0; o < w->outputs; o++) {
		for (int first = 0, count; first < w->inputs; first += count) {
			count = w->inputs - first < w->group ? w->inputs - first : w->group;
			pack_group(w, o, first, count, latent + (size_t)o * w->inputs);
		}
	}
}

void ref_ternary_linear(const struct ref_ternary *w, const float *x, float *y, int batch)
{
	for (int b = 0; b < batch; b++, x += w->inputs) {
		for (int o = 0; o < w->outputs; o++) {
			double sum = 0;

			for (int i = 0; i < w->inputs; i++)
				sum += (double)x[i] * weight(w, o, i);
			*y++ = sum;
		}
	}
}

/* Straight from a double, since a float in between would round twice. */
static float round_to_half(double value)
{
	int exponent;

	if (!isfinite(value))
		return value;
	exponent = fabs(value) < 0x1p-14 ? -14 : ilogb(value);
	value = ldexp(rint(ldexp(value, 10 - exponent)), exponent - 10);
	return fabs(value) > 65504 ? copysign(INFINITY, value) : value;
}

void ref_ternary_linear_f16(const struct ref_ternary *w, const uint16_t *x, uint16_t *y, int batch)
{
	for (int b = 0; b < batch; b++, x += w->inputs) {
		for (int o = 0; o < w->outputs; o++) {
			float sum = 0;

			for (int i = 0; i < w->inputs; i++) {
				double product = (double)ref_half_to_float(x[i]) *
						 round_to_half(weight(w, o, i));

				sum = round_to_half(product + sum);
			}
			*y++ = ref_float_to_half(sum);
		}
	}
}

void ref_ternary_grad_input(const struct ref_ternary *w, const float *dy, float *dx, int batch)
{
	for (int b = 0; b < batch; b++, dy += w->outputs) {
		for (int i = 0; i < w->inputs; i++) {
			double sum = 0;

			for (int o = 0; o < w->outputs; o++)
				sum += (double)dy[o] * weight(w, o, i);
			*dx++ = sum;
		}
	}
}

void ref_ternary_grad_weight(const struct ref_ternary *w, const float *x, const float *dy,
			     float *dw, int batch)
{
	for (int o = 0; o < w->outputs; o++) {
		for (int i = 0; i < w->inputs; i++) {
			double sum = 0;

			for (size_t b = 0; b < (size_t)batch; b++)
				sum += (double)dy[b * w->outputs + o] * x[b * w->inputs + i];
			*dw++ = sum;
		}
	}
}

void ref_ternary_update(const struct ref_ternary *w, float *latent, const float *dw, float rate)
{
	for (size_t i = 0; i < (size_t)w->outputs * w->inputs; i++)
		latent[i] = fmaf(-rate, dw[i], latent[i]);
	ref_ternary_pack(w, latent);
}
