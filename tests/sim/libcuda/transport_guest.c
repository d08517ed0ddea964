// SPDX-License-Identifier: MIT
/* The transport through the stand-in nvidia.ko and nvidia-uvm.ko. */
#include "tests/sim/libcuda/transport.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#define WAIT_MS 1000 /* matters only if the interrupt is lost */

struct port {
	char path[sizeof("/dev/nvidia") + 10];
	int fd;
};

struct link {
	int fd, uvm_fd;
	void *memory, *doorbell, *uvm_page;
};

static int open_node(const char *path)
{
	return open(path, O_RDWR | O_CLOEXEC);
}

static bool open_die(struct die *die, int control, unsigned int minor)
{
	static struct port ports[SIM_MAX_DIES];
	struct port *port = &ports[minor];

	snprintf(port->path, sizeof(port->path), "/dev/nvidia%u", minor);
	port->fd = open_node(port->path);
	if (port->fd < 0)
		return false;
	if (ioctl(port->fd, SIM_IOC_INFO, &die->info) < 0 ||
	    ioctl(control, SIM_IOC_ATTACH, (unsigned long)minor) < 0) {
		close(port->fd);
		return false;
	}
	die->port = port;
	return true;
}

CUresult transport_open_dies(struct die dies[SIM_MAX_DIES], unsigned int *count)
{
	int control = open_node("/dev/nvidiactl");

	if (control < 0)
		return CUDA_ERROR_NO_DEVICE;
	if (open_node("/dev/nvidia-uvm") < 0)
		return CUDA_ERROR_UNKNOWN;
	for (unsigned int minor = 0; minor < SIM_MAX_DIES; minor++)
		if (open_die(&dies[*count], control, minor))
			++*count;
	for (unsigned int i = 0; i < *count; i++)
		if (dies[i].info.flags & SIM_INFO_NO_INTERRUPTS)
			return CUDA_ERROR_INVALID_DEVICE;
	return CUDA_SUCCESS;
}

void transport_shutdown_die(const struct die *die)
{
	ioctl(die->port->fd, SIM_IOC_SHUTDOWN, 0);
}

static bool map(void **mapping, int fd, off_t offset, size_t size)
{
	*mapping = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, offset);
	return *mapping != MAP_FAILED;
}

static void unmap(void *mapping, size_t size)
{
	if (mapping != MAP_FAILED)
		munmap(mapping, size);
}

/* The channel's number, or -1 with errno set. */
static int start_channel(struct link *link, const char *path)
{
	int number;

	link->fd = open_node(path);
	if (link->fd < 0)
		return -1;
	number = ioctl(link->fd, SIM_IOC_CHANNEL, 0);
	if (number < 0 || !map(&link->memory, link->fd, SIM_MMAP_CHANNEL, SIM_CHANNEL_BYTES) ||
	    !map(&link->doorbell, link->fd, SIM_MMAP_DOORBELL, SIM_PAGE_SIZE))
		return -1;

	link->uvm_fd = open_node("/dev/nvidia-uvm");
	if (link->uvm_fd < 0 ||
	    ioctl(link->uvm_fd, SIM_IOC_UVM_REGISTER, (unsigned long)link->fd) < 0 ||
	    !map(&link->uvm_page, link->uvm_fd, 0, SIM_PAGE_SIZE))
		return -1;
	return number;
}

CUresult transport_open(const struct die *die, struct link **opened, unsigned int *number,
			void **memory)
{
	struct link *link = malloc(sizeof(*link));
	int started;

	if (!link)
		return CUDA_ERROR_OUT_OF_MEMORY;
	*link = (struct link){ -1, -1, MAP_FAILED, MAP_FAILED, MAP_FAILED };
	started = start_channel(link, die->port->path);
	if (started < 0) {
		bool full = errno == ENOMEM || errno == ENOSPC;

		transport_close(link);
		return full ? CUDA_ERROR_OUT_OF_MEMORY : CUDA_ERROR_UNKNOWN;
	}
	*opened = link;
	*number = started;
	*memory = link->memory;
	return CUDA_SUCCESS;
}

void transport_shutdown(struct link *link)
{
	ioctl(link->fd, SIM_IOC_SHUTDOWN, 0);
}

void transport_close(struct link *link)
{
	unmap(link->uvm_page, SIM_PAGE_SIZE);
	unmap(link->doorbell, SIM_PAGE_SIZE);
	unmap(link->memory, SIM_CHANNEL_BYTES);
	if (link->uvm_fd >= 0)
		close(link->uvm_fd);
	if (link->fd >= 0)
		close(link->fd);
	free(link);
}

void transport_ring(struct link *link, uint64_t value)
{
	atomic_thread_fence(memory_order_seq_cst);
	*(volatile uint64_t *)link->doorbell = value;
}

CUresult transport_wait(struct link *link, const struct sim_channel_head *seen)
{
	struct sim_wait wait = { *seen, WAIT_MS };

	if (ioctl(link->fd, SIM_IOC_WAIT, &wait) < 0 && errno != EINTR && errno != ETIMEDOUT)
		return CUDA_ERROR_UNKNOWN;
	return CUDA_SUCCESS;
}

CUresult transport_pin(struct link *link, struct sim_pin *pin)
{
	if (ioctl(link->fd, SIM_IOC_PIN, pin) == 0)
		return CUDA_SUCCESS;
	return errno == ENOMEM ? CUDA_ERROR_OUT_OF_MEMORY : CUDA_ERROR_OPERATING_SYSTEM;
}

void transport_unpin(struct link *link, const struct sim_pin *pin)
{
	ioctl(link->fd, SIM_IOC_UNPIN, pin);
}
