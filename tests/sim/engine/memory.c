// SPDX-License-Identifier: MIT
/* A channel's address space: its VRAM and its mapped host memory. */
#include "tests/sim/engine/internal.h"

#include <stdlib.h>
#include <sys/mman.h>

#define VRAM_ALIGNMENT 512
#define CHUNK_BYTES    (64 * 1024)
#define POWER_ON_BYTE  0xa5

/* First fit, so freed memory is handed out again at once, with what it held. */
static bool find_gap_locked(struct sim_engine *engine, uint64_t size, uint64_t *address)
{
	uint64_t start = (uintptr_t)engine->config.vram, end = start + engine->config.vram_size;

	for (size_t i = 0; i < engine->vram.count; i++) {
		const struct range *next = &engine->vram.items[i];

		if (next->base - start >= size)
			break;
		start = align_up(next->base + next->size, VRAM_ALIGNMENT);
	}
	*address = start;
	return end - start >= size;
}

/* Memory that was never used is not zero either. Marking one page keeps VRAM sparse. */
static void mark_untouched_locked(struct sim_engine *engine, uint64_t address, uint64_t size)
{
	uint64_t end = address + size - (uintptr_t)engine->config.vram;

	if (end <= engine->vram_untouched)
		return;
	memset((char *)engine->config.vram + engine->vram_untouched, POWER_ON_BYTE,
	       smaller(end - engine->vram_untouched, SIM_PAGE_SIZE));
	engine->vram_untouched = end;
}

CUresult memory_alloc(struct channel *channel, uint64_t size, uint64_t *address)
{
	struct sim_engine *engine = channel->engine;
	CUresult result = CUDA_ERROR_OUT_OF_MEMORY;

	if (!size)
		return CUDA_ERROR_INVALID_VALUE;
	pthread_mutex_lock(&engine->lock);
	if (find_gap_locked(engine, size, address) &&
	    ranges_add(&engine->vram, *address, size, channel)) {
		engine->vram_used += align_up(size, VRAM_ALIGNMENT);
		mark_untouched_locked(engine, *address, align_up(size, VRAM_ALIGNMENT));
		result = CUDA_SUCCESS;
	}
	pthread_mutex_unlock(&engine->lock);
	return result;
}

static CUresult add_host_map(struct channel *channel, uint64_t *pages, uint64_t size,
			     uint64_t *address)
{
	void *shadow = mmap(NULL, size, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	bool added;

	if (shadow == MAP_FAILED)
		return CUDA_ERROR_OUT_OF_MEMORY;
	*address = (uintptr_t)shadow;

	pthread_mutex_lock(&channel->engine->lock);
	added = ranges_add(&channel->host_maps, *address, size, pages);
	pthread_mutex_unlock(&channel->engine->lock);
	if (added)
		return CUDA_SUCCESS;
	munmap(shadow, size);
	return CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult memory_map(struct channel *channel, uint64_t bus_table, uint64_t size, uint64_t *address)
{
	size_t table_bytes = size / SIM_PAGE_SIZE * sizeof(uint64_t);
	CUresult result = CUDA_ERROR_LAUNCH_FAILED;
	uint64_t *pages;

	if (!table_bytes || size % SIM_PAGE_SIZE)
		return CUDA_ERROR_INVALID_VALUE;
	pages = malloc(table_bytes);
	if (!pages)
		return CUDA_ERROR_OUT_OF_MEMORY;
	if (channel_dma_read(channel, bus_table, pages, table_bytes))
		result = add_host_map(channel, pages, size, address);
	if (result)
		free(pages);
	return result;
}

static void release_vram_locked(struct sim_engine *engine, struct range *range)
{
	engine->vram_used -= align_up(range->size, VRAM_ALIGNMENT);
	ranges_remove(&engine->vram, range);
}

static void release_host_map_locked(struct channel *channel, struct range *range)
{
	munmap(to_pointer(range->base), range->size);
	free(range->data);
	ranges_remove(&channel->host_maps, range);
}

CUresult memory_release(struct channel *channel, uint64_t address)
{
	struct sim_engine *engine = channel->engine;
	CUresult result = CUDA_SUCCESS;
	struct range *vram, *host;

	pthread_mutex_lock(&engine->lock);
	vram = ranges_starting_at(&engine->vram, address);
	host = ranges_starting_at(&channel->host_maps, address);
	if (vram && vram->data == channel)
		release_vram_locked(engine, vram);
	else if (host)
		release_host_map_locked(channel, host);
	else
		result = CUDA_ERROR_ILLEGAL_ADDRESS;
	pthread_mutex_unlock(&engine->lock);
	return result;
}

void memory_release_all(struct channel *channel)
{
	struct sim_engine *engine = channel->engine;

	pthread_mutex_lock(&engine->lock);
	for (size_t i = engine->vram.count; i--;)
		if (engine->vram.items[i].data == channel)
			release_vram_locked(engine, &engine->vram.items[i]);
	for (size_t i = channel->host_maps.count; i--;)
		release_host_map_locked(channel, &channel->host_maps.items[i]);
	ranges_clear(&channel->host_maps);
	pthread_mutex_unlock(&engine->lock);
}

uint64_t memory_free_vram(struct sim_engine *engine)
{
	uint64_t used;

	pthread_mutex_lock(&engine->lock);
	used = engine->vram_used;
	pthread_mutex_unlock(&engine->lock);
	return engine->config.vram_size - used;
}

void memory_lose_vram(struct sim_engine *engine)
{
	pthread_mutex_lock(&engine->lock);
	madvise(engine->config.vram, engine->config.vram_size, MADV_DONTNEED);
	engine->vram_untouched = 0;
	pthread_mutex_unlock(&engine->lock);
}

bool memory_find(struct channel *channel, uint64_t address, uint64_t size, struct region *region)
{
	struct sim_engine *engine = channel->engine;
	const struct range *vram, *host;
	bool found = true;

	pthread_mutex_lock(&engine->lock);
	vram = ranges_containing(&engine->vram, address, size);
	host = ranges_containing(&channel->host_maps, address, size);
	if (vram && vram->data == channel)
		*region = (struct region){ vram->base, vram->size, NULL };
	else if (host)
		*region = (struct region){ host->base, host->size, host->data };
	else
		found = false;
	pthread_mutex_unlock(&engine->lock);
	return found;
}

/* Reads into to, or else writes from from. Pages that are adjacent on the bus go together. */
static CUresult transfer(struct channel *channel, uint64_t address, char *to, const char *from,
			 uint64_t size)
{
	struct region region;

	if (!memory_find(channel, address, size, &region))
		return CUDA_ERROR_ILLEGAL_ADDRESS;
	if (!region.pages) {
		memmove(to ? to : to_pointer(address), from ? from : to_pointer(address), size);
		return CUDA_SUCCESS;
	}
	for (uint64_t done = 0, run; done < size; done += run) {
		uint64_t offset = address + done - region.base;
		const uint64_t *page = &region.pages[offset / SIM_PAGE_SIZE];
		uint64_t bus_address = *page + offset % SIM_PAGE_SIZE;

		run = SIM_PAGE_SIZE - offset % SIM_PAGE_SIZE;
		while (run < size - done && *++page == bus_address + run)
			run += SIM_PAGE_SIZE;
		run = smaller(run, size - done);
		if (to ? !channel_dma_read(channel, bus_address, to + done, run) :
			 !channel_dma_write(channel, bus_address, from + done, run))
			return CUDA_ERROR_LAUNCH_FAILED;
	}
	return CUDA_SUCCESS;
}

CUresult memory_read(struct channel *channel, uint64_t address, void *data, uint64_t size)
{
	return transfer(channel, address, data, NULL, size);
}

CUresult memory_write(struct channel *channel, uint64_t address, const void *data, uint64_t size)
{
	return transfer(channel, address, NULL, data, size);
}

CUresult memory_copy(struct channel *channel, uint64_t to, uint64_t from, uint64_t size)
{
	CUresult result = CUDA_SUCCESS;
	struct region source, target;

	if (!memory_find(channel, from, size, &source) || !memory_find(channel, to, size, &target))
		return CUDA_ERROR_ILLEGAL_ADDRESS;
	for (uint64_t done = 0; done < size && !result && !channel_stopping(channel);
	     done += CHUNK_BYTES) {
		uint64_t part = smaller(size - done, CHUNK_BYTES);
		char bounce[CHUNK_BYTES];
		void *middle = source.pages ? bounce : to_pointer(from + done);

		if (source.pages)
			result = memory_read(channel, from + done, bounce, part);
		if (!result)
			result = memory_write(channel, to + done, middle, part);
	}
	return result;
}

/* Gives whole pages back to the host, so that clearing all of VRAM costs no memory. */
static void zero_vram(uint64_t address, uint64_t size)
{
	uint64_t head = align_up(address, SIM_PAGE_SIZE) - address;
	uint64_t tail = (address + size) % SIM_PAGE_SIZE;
	char *start = to_pointer(address);

	if (size < CHUNK_BYTES || madvise(start + head, size - head - tail, MADV_DONTNEED)) {
		memset(start, 0, size);
		return;
	}
	memset(start, 0, head);
	memset(start + size - tail, 0, tail);
}

CUresult memory_fill(struct channel *channel, uint64_t to, uint32_t pattern, uint64_t size)
{
	uint32_t chunk[CHUNK_BYTES / sizeof(pattern)];
	CUresult result = CUDA_SUCCESS;
	struct region target;

	if (!memory_find(channel, to, size, &target))
		return CUDA_ERROR_ILLEGAL_ADDRESS;
	if (!pattern && !target.pages) {
		zero_vram(to, size);
		return CUDA_SUCCESS;
	}
	for (size_t i = 0; i * sizeof(pattern) < smaller(size, CHUNK_BYTES); i++)
		chunk[i] = pattern;
	for (uint64_t done = 0; done < size && !result && !channel_stopping(channel);
	     done += CHUNK_BYTES)
		result = memory_write(channel, to + done, chunk, smaller(size - done, CHUNK_BYTES));
	return result;
}
