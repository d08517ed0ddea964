// SPDX-License-Identifier: MIT
/* What the library would never send, written straight into a device's ring. */
#include "libbarswap/internal.h"
#undef fail
#include "tests/unit/api/api.h"

static void send_raw(bs_device *device, struct ring_command command)
{
	struct queue *queue = &device->queue;

	ring_write(queue->ring, queue->head, &command, sizeof(command));
	queue->head += sizeof(command);
	queue->pushed++;
	ring_publish(&queue->ring->head, queue->head);
	ring_wake(&queue->ring->worker_sleeps, queue->socket);
}

static void the_worker_checks_ranges_and_handles_itself(void **state)
{
	struct fixture *f = *state;
	bs_buffer buffer = new_buffer(f->device, 64);
	struct ring_command command = { .op = RING_DOWNLOAD,
					.handle = buffer.id % RING_MAX_HANDLES };

	command.range.other = RING_STAGED;
	command.range.size = 65;
	send_raw(f->device, command);
	assert_refused(bs_sync(f->device, BS_FOREVER), ERANGE, "download (command 4) failed");

	command.range.size = 64;
	command.range.other_offset = RING_STAGING - 63;
	send_raw(f->device, command);
	assert_refused(bs_sync(f->device, BS_FOREVER), ERANGE, "past the end");

	command.handle = UINT32_MAX;
	send_raw(f->device, command);
	assert_refused(bs_sync(f->device, BS_FOREVER), EBADF, "handle 4294967295");
	assert_int_equal(read_word(f->device, buffer, 0), 0);
}

static void a_corrupt_ring_ends_only_its_own_device(void **state)
{
	struct fixture *f = *state;
	bs_buffer buffer = new_buffer(f->device, 4);
	bs_device *victim;

	assert_ok(bs_upload(f->device, buffer, 0, &(uint32_t){ 8 }, 4));
	assert_ok(bs_device_open(f->ctx, bs_device_die(f->device), &victim));
	send_raw(victim, (struct ring_command){ .op = RING_OPS });
	assert_refused(bs_sync(victim, BS_FOREVER), EPROTO, "corrupt");
	bs_device_close(victim);
	assert_int_equal(read_word(f->device, buffer, 0), 8);
}

static void the_next_client_gets_clean_staging(void **state)
{
	struct fixture *f = *state;
	int die = bs_device_die(f->device);

	assert_ok(bs_upload(f->device, new_buffer(f->device, 8), 0, "a secret", 8));
	assert_ok(bs_sync(f->device, BS_FOREVER));
	assert_non_null(memmem(f->device->queue.ring, sizeof(struct ring), "a secret", 8));

	bs_device_close(f->device);
	assert_ok(bs_device_open(f->ctx, die, &f->device));
	assert_null(memmem(f->device->queue.ring, sizeof(struct ring), "a secret", 8));
}

int run_ring_tests(void)
{
	const struct CMUnitTest ring[] = {
		DEVICE_TEST(the_worker_checks_ranges_and_handles_itself),
		DEVICE_TEST(a_corrupt_ring_ends_only_its_own_device),
		DEVICE_TEST(the_next_client_gets_clean_staging),
	};

	return cmocka_run_group_tests(ring, NULL, NULL);
}
