// SPDX-License-Identifier: MIT
/*
 * One mixture-of-experts layer, with its experts spread over four dies.
 *
 * Each die has the router and a quarter of the experts. Per token it runs one replay: the
 * router picks the experts, and the die computes those that it holds, with no trip to the
 * host. The host adds up the four results, and checks them against its own.
 *
 *     cc moe_layer.c $(pkg-config --cflags --libs barswap-fc) -lm
 *
 * On a machine with fewer dies, the four parts share them.
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <barswap/barswap.h>
#include <cuda/fc_cuda.h>

enum {
	PARTS = 4,
	EXPERTS = 32,
	CHOSEN = 4,
	WIDTH = 512,  /* of a token */
	HIDDEN = 256, /* inside an expert */
	TOKENS = 8,

	BLOCK_WEIGHTS = 256, /* Q3_K */
	BLOCK_BYTES = 110,
	MATRIX_BYTES = WIDTH * HIDDEN / BLOCK_WEIGHTS * BLOCK_BYTES,
	HELD = EXPERTS / PARTS,
};

enum {
	GATE,
	UP,
	DOWN,
	MATRICES
};

static float router[EXPERTS][WIDTH];
static uint8_t experts[MATRICES][EXPERTS][MATRIX_BYTES];

struct part {
	fc_die *die;
	bs_device *device;
	bs_buffer token, result;
	bs_host host; /* the token, then the result */
	bs_replay layer;
};

static void check(int result, const char *(*why)(void))
{
	if (result != 0) {
		fprintf(stderr, "moe_layer: %s\n", why());
		exit(EXIT_FAILURE);
	}
}

#define BS(call) check(call, bs_last_error)
#define FC(call) check(call, fc_last_error)

/* Each block's scale is 2^-10, as fp16. The rest is random. */
#define SCALE	   0x1p-10
#define SCALE_BITS 0x1400

static float random_float(void)
{
	return (float)(2.0 * rand() / RAND_MAX - 1);
}

static void make_model(void)
{
	uint8_t *bytes = (uint8_t *)experts;

	for (int e = 0; e < EXPERTS; e++)
		for (int i = 0; i < WIDTH; i++)
			router[e][i] = random_float() / 8;
	for (size_t i = 0; i < sizeof(experts); i++)
		bytes[i] = rand();
	for (size_t i = BLOCK_BYTES - 2; i < sizeof(experts); i += BLOCK_BYTES)
		memcpy(bytes + i, &(uint16_t){ SCALE_BITS }, 2);
}

static bs_buffer new_buffer(bs_device *device, const void *data, size_t size)
{
	bs_buffer buffer;

	BS(bs_buffer_alloc(device, size, &buffer));
	if (data)
		BS(bs_upload(device, buffer, 0, data, size));
	return buffer;
}

static bs_buffer new_floats(bs_device *device, size_t count)
{
	return new_buffer(device, NULL, count * sizeof(float));
}

static void record_layer(struct part *part, int first)
{
	bs_device *device = part->device;
	bs_buffer routing = new_buffer(device, router, sizeof(router));
	bs_buffer logits = new_floats(device, EXPERTS);
	bs_buffer chosen = new_floats(device, CHOSEN), shares = new_floats(device, CHOSEN);
	bs_buffer gate = new_floats(device, CHOSEN * HIDDEN),
		  up = new_floats(device, CHOSEN * HIDDEN);
	bs_buffer outputs = new_floats(device, CHOSEN * WIDTH);
	fc_experts held[MATRICES];

	for (int m = 0; m < MATRICES; m++)
		held[m] = (fc_experts){
			.weights = new_buffer(device, experts[m][first], HELD * MATRIX_BYTES),
			.first = first,
			.count = HELD,
			.rows = m == DOWN ? WIDTH : HIDDEN,
			.cols = m == DOWN ? HIDDEN : WIDTH,
		};

	BS(bs_replay_begin(device));
	FC(fc_die_matvec_f32(part->die, routing, part->token, logits, EXPERTS, WIDTH));
	FC(fc_die_moe_router_topk(part->die, logits, chosen, shares, EXPERTS, CHOSEN, 1));
	FC(fc_die_matvec_q3k_experts(part->die, &held[GATE], chosen, part->token, gate, CHOSEN, 0));
	FC(fc_die_matvec_q3k_experts(part->die, &held[UP], chosen, part->token, up, CHOSEN, 0));
	FC(fc_die_swiglu(part->die, gate, up, gate, CHOSEN * HIDDEN));
	FC(fc_die_matvec_q3k_experts(part->die, &held[DOWN], chosen, gate, outputs, CHOSEN,
				     HIDDEN));
	FC(fc_die_weighted_sum(part->die, outputs, shares, part->result, CHOSEN, WIDTH));
	BS(bs_replay_end(device, &part->layer));
}

static void open_part(struct part *part, bs_context *ctx, int number)
{
	FC(fc_die_open(ctx, number % bs_num_dies(ctx), &part->die));
	FC(fc_die_load_kernels(part->die));
	part->device = fc_die_device(part->die);
	part->token = new_floats(part->device, WIDTH);
	part->result = new_floats(part->device, WIDTH);
	BS(bs_host_alloc(part->device, 2 * sizeof(float[WIDTH]), &part->host));
	record_layer(part, number * HELD);
	printf("experts %2d to %2d are on die %d, %s\n", number * HELD, (number + 1) * HELD - 1,
	       bs_device_die(part->device), bs_device_name(part->device));
}

/* Nothing waits until every die has its work, so they all compute at once. */
static void run_layer(struct part *parts, const float *token, float *result)
{
	const size_t size = sizeof(float[WIDTH]);

	for (struct part *part = parts; part < parts + PARTS; part++) {
		memcpy(part->host.data, token, size);
		BS(bs_upload_host(part->device, part->token, 0, part->host, 0, size));
		BS(bs_replay_run(part->device, part->layer));
		BS(bs_download_host(part->device, part->host, size, part->result, 0, size));
	}

	memset(result, 0, size);
	for (struct part *part = parts; part < parts + PARTS; part++) {
		BS(bs_sync(part->device, BS_FOREVER));
		for (int i = 0; i < WIDTH; i++)
			result[i] += ((const float *)part->host.data)[WIDTH + i];
	}
}

/* The rest is the same layer on the CPU, as the check. */

static double q3k_weight(const uint8_t *matrix, int index)
{
	const uint8_t *block = matrix + index / BLOCK_WEIGHTS * BLOCK_BYTES, *scales = block + 96;
	int e = index % BLOCK_WEIGHTS, lane = e % 32, c = e / 32, s = e / 16;
	int q = (block[32 + 32 * (c / 4) + lane] >> 2 * (c % 4) & 3) + 4 * (block[lane] >> c & 1) -
		4;
	int scale = (s < 8 ? scales[s] & 15 : scales[s - 8] >> 4) |
		    (scales[8 + s % 4] >> 2 * (s / 4) & 3) << 4;

	return SCALE * (scale - 32) * q;
}

static void add_expert(int expert, double share, const float *token, double *result)
{
	for (int h = 0; h < HIDDEN; h++) {
		double gate = 0, up = 0;

		for (int i = 0; i < WIDTH; i++) {
			gate += q3k_weight(experts[GATE][expert], h * WIDTH + i) * token[i];
			up += q3k_weight(experts[UP][expert], h * WIDTH + i) * token[i];
		}
		up *= share * gate / (1 + exp(-gate));
		for (int i = 0; i < WIDTH; i++)
			result[i] += q3k_weight(experts[DOWN][expert], i * HIDDEN + h) * up;
	}
}

static double largest_error(const float *token, const float *result)
{
	double odds[EXPERTS], expected[WIDTH] = { 0 }, total = 0, worst = 0;

	for (int e = 0; e < EXPERTS; e++) {
		double logit = 0;

		for (int i = 0; i < WIDTH; i++)
			logit += (double)router[e][i] * token[i];
		odds[e] = exp(logit);
	}
	for (int k = 0; k < CHOSEN; k++) {
		int best = 0;

		for (int e = 1; e < EXPERTS; e++)
			best = odds[e] > odds[best] ? e : best;
		add_expert(best, odds[best], token, expected);
		total += odds[best];
		odds[best] = -1;
	}

	for (int i = 0; i < WIDTH; i++)
		worst = fmax(worst, isfinite(result[i]) ? fabs(result[i] - expected[i] / total) :
							  INFINITY);
	return worst;
}

int main(void)
{
	bs_context *ctx = bs_init();
	struct part parts[PARTS];
	double worst = 0;

	BS(ctx == NULL);
	make_model();
	for (int i = 0; i < PARTS; i++)
		open_part(&parts[i], ctx, i);

	for (int t = 0; t < TOKENS; t++) {
		float token[WIDTH], result[WIDTH];

		for (int i = 0; i < WIDTH; i++)
			token[i] = random_float();
		run_layer(parts, token, result);
		worst = fmax(worst, largest_error(token, result));
	}
	printf("%s: %d tokens, largest error %.1e\n", worst < 1e-5 ? "PASS" : "FAIL", TOKENS,
	       worst);

	for (int i = 0; i < PARTS; i++)
		fc_die_close(parts[i].die);
	bs_free(ctx);
	return worst < 1e-5 ? EXIT_SUCCESS : EXIT_FAILURE;
}
