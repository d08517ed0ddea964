// SPDX-License-Identifier: MIT
/* A CUDA program that knows nothing of barswap. It runs a checked kernel on every visible GPU. */
#include <ctype.h>
#include <getopt.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/sim/cuda_api.h"

#define MAX_GPUS 32
#define ELEMENTS 1000
#define THREADS	 128

#define EXIT_USAGE  2
#define CHECK(call) check(call, #call)

static const char usage[] =
	"Usage: plain-cuda [OPTION]...\n"
	"Run a checked kernel on every visible GPU, and print one buffered line for each.\n"
	"\n"
	"  --repeat N      launch N times on each GPU (1)\n"
	"  --pause         after launching, print \"ready\" and wait for a line or the end of input\n"
	"  --again         after the pause, launch again\n"
	"  --end return    return from main, which runs the exit handlers (the default)\n"
	"  --end destroy   destroy the contexts, then return from main\n"
	"  --end _exit     flush the output, then call _exit\n"
	"  --status N      end with this status (0)\n"
	"\n"
	"A failure ends the program by _exit, with status 1.\n";

extern const char basic_ptx[];

struct options {
	unsigned int repeat, status;
	bool pause, again;
	enum {
		END_RETURN,
		END_DESTROY,
		END_EXIT
	} end;
};

struct gpu {
	char address[16];
	CUcontext context;
	CUfunction add;
	CUdeviceptr data;
	unsigned int delta, launches;
};

static _Noreturn void end_abruptly(int status)
{
	fflush(stdout);
	_exit(status);
}

static void check(CUresult result, const char *call)
{
	const char *name = NULL;

	if (!result)
		return;
	cuGetErrorName(result, &name);
	fprintf(stderr, "plain-cuda: %.*s: %s (%d)\n", (int)strcspn(call, "("), call,
		name ? name : "unknown error", result);
	end_abruptly(EXIT_FAILURE);
}

static _Noreturn void refuse(const char *what, const char *text)
{
	fprintf(stderr, "plain-cuda: '%s' is not %s\n", text, what);
	exit(EXIT_USAGE);
}

static unsigned int parse_number(const char *text, unsigned int limit, const char *what)
{
	char *end;
	unsigned long value = strtoul(text, &end, 10);

	if (end == text || *end || value > limit)
		refuse(what, text);
	return value;
}

static struct options parse_options(int argc, char **argv)
{
	static const struct option known[] = {
		{ "repeat", required_argument, NULL, 'r' },
		{ "pause", no_argument, NULL, 'p' },
		{ "again", no_argument, NULL, 'a' },
		{ "end", required_argument, NULL, 'e' },
		{ "status", required_argument, NULL, 's' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	struct options options = { .repeat = 1 };
	int option;

	while ((option = getopt_long(argc, argv, "", known, NULL)) != -1) {
		switch (option) {
		case 'r':
			options.repeat = parse_number(optarg, INT_MAX, "a count");
			break;
		case 's':
			options.status = parse_number(optarg, 255, "an exit status");
			break;
		case 'p':
			options.pause = true;
			break;
		case 'a':
			options.again = true;
			break;
		case 'e':
			if (strcmp(optarg, "destroy") == 0)
				options.end = END_DESTROY;
			else if (strcmp(optarg, "_exit") == 0)
				options.end = END_EXIT;
			else if (strcmp(optarg, "return") != 0)
				refuse("return, destroy or _exit", optarg);
			break;
		case 'h':
			fputs(usage, stdout);
			exit(EXIT_SUCCESS);
		default:
			exit(EXIT_USAGE);
		}
	}
	if (optind < argc)
		refuse("an option", argv[optind]);
	return options;
}

static void open_gpu(struct gpu *gpu, int ordinal)
{
	unsigned int data[ELEMENTS];
	CUmodule module;
	CUdevice device;

	CHECK(cuDeviceGet(&device, ordinal));
	CHECK(cuDeviceGetPCIBusId(gpu->address, sizeof(gpu->address), device));
	for (char *c = gpu->address; *c; c++)
		*c = (char)tolower(*c);
	CHECK(cuCtxCreate_v2(&gpu->context, 0, device));
	CHECK(cuModuleLoadData(&module, basic_ptx));
	CHECK(cuModuleGetFunction(&gpu->add, module, "add_u32"));

	for (unsigned int i = 0; i < ELEMENTS; i++)
		data[i] = i;
	CHECK(cuMemAlloc_v2(&gpu->data, sizeof(data)));
	CHECK(cuMemcpyHtoD_v2(gpu->data, data, sizeof(data)));
	gpu->delta = 1000 + ordinal;
}

static void launch_and_check(struct gpu *gpu)
{
	unsigned int data[ELEMENTS], n = ELEMENTS;
	void *params[] = { &gpu->data, &n, &gpu->delta };

	CHECK(cuCtxSetCurrent(gpu->context));
	CHECK(cuLaunchKernel(gpu->add, ELEMENTS / THREADS + 1, 1, 1, THREADS, 1, 1, 0, NULL, params,
			     NULL));
	CHECK(cuMemcpyDtoH_v2(data, gpu->data, sizeof(data)));
	gpu->launches++;

	for (unsigned int i = 0; i < ELEMENTS; i++) {
		if (data[i] == i + gpu->launches * gpu->delta)
			continue;
		fprintf(stderr, "plain-cuda: %s: element %u is wrong after launch %u\n",
			gpu->address, i, gpu->launches);
		end_abruptly(EXIT_FAILURE);
	}
}

static void run(struct gpu *gpus, int count, unsigned int repeat)
{
	for (unsigned int round = 0; round < repeat; round++)
		for (int i = 0; i < count; i++)
			launch_and_check(&gpus[i]);
}

static void pause_for_input(void)
{
	int c;

	puts("ready");
	fflush(stdout);
	do
		c = getchar();
	while (c != '\n' && c != EOF);
}

int main(int argc, char **argv)
{
	struct options options = parse_options(argc, argv);
	static struct gpu gpus[MAX_GPUS];
	static char output[BUFSIZ];
	int count;

	/* Buffered even on a terminal, so that an ending which skips stdio loses the lines. */
	setvbuf(stdout, output, _IOFBF, sizeof(output));
	CHECK(cuInit(0));
	CHECK(cuDeviceGetCount(&count));
	if (count > MAX_GPUS)
		count = MAX_GPUS;
	for (int i = 0; i < count; i++)
		open_gpu(&gpus[i], i);

	run(gpus, count, options.repeat);
	if (options.pause)
		pause_for_input();
	if (options.again)
		run(gpus, count, options.repeat);
	for (int i = 0; i < count; i++)
		printf("GPU %d %s ok, launches: %u\n", i, gpus[i].address, gpus[i].launches);

	if (options.end == END_EXIT)
		end_abruptly((int)options.status);
	if (options.end == END_DESTROY)
		for (int i = 0; i < count; i++)
			CHECK(cuCtxDestroy_v2(gpus[i].context));
	return (int)options.status;
}
