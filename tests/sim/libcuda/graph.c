// SPDX-License-Identifier: MIT
/*
 * Graphs of kernels. Nodes run in the order in which they were added, which satisfies any
 * dependencies. A node copies its arguments, and only packed ones are taken.
 */
#include "tests/sim/libcuda/internal.h"

struct node {
	struct node *next;
	const struct node *origin; /* in an instance: the node of the graph that it came from */
	CUDA_KERNEL_NODE_PARAMS params;
	size_t size;
	char args[];
};

/* An instance is a copy, so that it does not change with its graph. */
struct graph {
	struct node *first, **last;
};

static CUresult graph_new(struct context *context, enum handle_kind kind, struct graph **graph)
{
	*graph = handle_new(context, kind, sizeof(**graph));
	if (!*graph)
		return CUDA_ERROR_OUT_OF_MEMORY;
	(*graph)->last = &(*graph)->first;
	return CUDA_SUCCESS;
}

static struct node *append(struct context *context, struct graph *graph,
			   const CUDA_KERNEL_NODE_PARAMS *params, const void *args, size_t size)
{
	struct node *node = handle_new(context, HANDLE_NODE, sizeof(*node) + size);

	if (!node)
		return NULL;
	node->params = *params;
	node->size = size;
	if (size)
		memcpy(node->args, args, size);
	*graph->last = node;
	graph->last = &node->next;
	return node;
}

static CUresult destroy(struct graph *graph, enum handle_kind kind)
{
	ENTER(context);

	if (!handle_valid(context, kind, graph))
		return CUDA_ERROR_INVALID_VALUE;
	while (graph->first) {
		struct node *node = graph->first;

		graph->first = node->next;
		handle_free(context, node);
	}
	handle_free(context, graph);
	return CUDA_SUCCESS;
}

CUresult cuGraphCreate(CUgraph *graph, unsigned int flags)
{
	ENTER(context);

	return !graph || flags ? CUDA_ERROR_INVALID_VALUE : graph_new(context, HANDLE_GRAPH, graph);
}

CUresult cuGraphAddKernelNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
			      size_t n_after, const CUDA_KERNEL_NODE_PARAMS *params)
{
	struct sim_command command;
	const void *args;
	CUresult result;
	ENTER(context);

	if (!node || !params || !handle_valid(context, HANDLE_GRAPH, graph))
		return CUDA_ERROR_INVALID_VALUE;
	for (size_t i = 0; i < n_after; i++)
		if (!handle_valid(context, HANDLE_NODE, after[i]))
			return CUDA_ERROR_INVALID_VALUE;
	result = launch_prepare(context, params, &command, NULL, &args);
	if (result)
		return result;
	*node = append(context, graph, params, args, command.arg_bytes);
	return *node ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuGraphInstantiate_v2(CUgraphExec *exec, CUgraph graph, CUgraphNode *bad_node, char *log,
			       size_t log_size)
{
	CUresult result;
	ENTER(context);

	if (!exec || !handle_valid(context, HANDLE_GRAPH, graph))
		return CUDA_ERROR_INVALID_VALUE;
	if (bad_node)
		*bad_node = NULL;
	if (log && log_size)
		*log = '\0';

	result = graph_new(context, HANDLE_GRAPH_EXEC, exec);
	for (struct node *node = graph->first; node && !result; node = node->next) {
		struct node *copy = append(context, *exec, &node->params, node->args, node->size);

		if (!copy)
			return CUDA_ERROR_OUT_OF_MEMORY;
		copy->origin = node;
	}
	return result ? result :
			channel_submit(context, &(struct sim_command){ .op = SIM_OP_NOP }, NULL);
}

CUresult cuGraphExecKernelNodeSetParams(CUgraphExec exec, CUgraphNode origin,
					const CUDA_KERNEL_NODE_PARAMS *params)
{
	struct sim_command command;
	struct node *node;
	const void *args;
	CUresult result;
	ENTER(context);

	if (!params || !handle_valid(context, HANDLE_GRAPH_EXEC, exec) ||
	    !handle_valid(context, HANDLE_NODE, origin))
		return CUDA_ERROR_INVALID_VALUE;
	for (node = exec->first; node && node->origin != origin;)
		node = node->next;
	if (!node || params->func != node->params.func)
		return CUDA_ERROR_INVALID_VALUE;
	result = launch_prepare(context, params, &command, NULL, &args);
	if (result)
		return result;
	node->params = *params;
	if (node->size)
		memcpy(node->args, args, node->size);
	return CUDA_SUCCESS;
}

CUresult cuGraphLaunch(CUgraphExec exec, CUstream stream)
{
	CUresult result = CUDA_SUCCESS;
	ENTER(context);

	if (!handle_valid(context, HANDLE_GRAPH_EXEC, exec))
		return CUDA_ERROR_INVALID_VALUE;
	for (struct node *node = exec->first; node && !result; node = node->next) {
		void *extra[] = { CU_LAUNCH_PARAM_BUFFER_POINTER, node->args,
				  CU_LAUNCH_PARAM_BUFFER_SIZE, &node->size, CU_LAUNCH_PARAM_END };
		CUDA_KERNEL_NODE_PARAMS params = node->params;
		struct sim_command command;
		const void *args;

		params.extra = extra;
		result = launch_prepare(context, &params, &command, NULL, &args);
		if (!result)
			result = stream_submit(context, stream, &command, args);
	}
	return result;
}

CUresult cuGraphDestroy(CUgraph graph)
{
	return destroy(graph, HANDLE_GRAPH);
}

CUresult cuGraphExecDestroy(CUgraphExec exec)
{
	return destroy(exec, HANDLE_GRAPH_EXEC);
}
