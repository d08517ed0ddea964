// SPDX-License-Identifier: GPL-2.0
/*
 * Works round a race in QEMU 7.2's memory map.
 *
 * A TLB entry names a device by its index in the CPU's copy of the map. When a BAR or a
 * window changes, QEMU gives each CPU the new map at once, but flushes its TLB later. In
 * between, an access can reach the wrong device; if it is the APIC's end of interrupt,
 * that CPU never takes another. So each CPU does both steps itself, between instructions.
 *
 * Until it gets there, a CPU may still take an interrupt through the old map. QEMU's RCU
 * frees that map as soon as no CPU is executing, so each CPU holds a reference to its own.
 */
#include "qemu/osdep.h"
#include "exec/memory.h"
#include "hw/core/cpu.h"
#include "sysemu/sysemu.h"

/* From exec/exec-all.h and exec/memory-internal.h, which need the target's private headers. */
AddressSpace *cpu_get_address_space(CPUState *cpu, int index);
FlatView *address_space_get_flatview(AddressSpace *space);
void flatview_unref(FlatView *view);

/* One address space of one CPU. */
struct cpu_map {
	CPUState *cpu;
	MemoryListener *listener;
	FlatView *view; /* the one that the CPU uses */
};

static void (*stock_commit)(MemoryListener *listener);
static GHashTable *map_of_listener;

/* Runs under QEMU's big lock, so the stock commit takes the same view. */
static void commit_here(CPUState *cpu, run_on_cpu_data data)
{
	struct cpu_map *map = data.host_ptr;
	FlatView *old = map->view;

	map->view = address_space_get_flatview(map->listener->address_space);
	stock_commit(map->listener);
	flatview_unref(old);
}

static void commit_on_its_cpu(MemoryListener *listener)
{
	struct cpu_map *map = g_hash_table_lookup(map_of_listener, listener);

	async_run_on_cpu(map->cpu, commit_here, RUN_ON_CPU_HOST_PTR(map));
}

static void take_over(CPUState *cpu, AddressSpace *space)
{
	MemoryListener *listener;
	struct cpu_map *map;

	QTAILQ_FOREACH(listener, &space->listeners, link_as) {
		if (g_strcmp0(listener->name, "tcg") != 0)
			continue;
		map = g_new(struct cpu_map, 1);
		*map = (struct cpu_map){ cpu, listener, address_space_get_flatview(space) };
		g_hash_table_insert(map_of_listener, listener, map);
		stock_commit = listener->commit;
		listener->commit = commit_on_its_cpu;
	}
}

static void install(Notifier *notifier, void *data)
{
	CPUState *cpu;

	map_of_listener = g_hash_table_new(NULL, NULL);
	CPU_FOREACH(cpu)
		for (int i = 0; i < cpu->num_ases; i++)
			take_over(cpu, cpu_get_address_space(cpu, i));
	g_assert(stock_commit);
}

static void register_workaround(void)
{
	static Notifier machine_done = { .notify = install };

	qemu_add_machine_init_done_notifier(&machine_done);
}

type_init(register_workaround)
