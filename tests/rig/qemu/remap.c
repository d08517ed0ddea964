// SPDX-License-Identifier: GPL-2.0
/*
 * Works round a race in QEMU 7.2's memory map.
 *
 * A TLB entry names a device by its index in the CPU's copy of the map. When a BAR or a
 * window changes, QEMU gives each CPU the new map at once, but flushes its TLB later. In
 * between, an access can reach the wrong device; if it is the APIC's end of interrupt,
 * that CPU never takes another. So each CPU does both steps itself, between instructions.
 */
#include "qemu/osdep.h"
#include "exec/memory.h"
#include "hw/core/cpu.h"
#include "sysemu/sysemu.h"

/* From exec/exec-all.h, which needs the target's private headers. */
AddressSpace *cpu_get_address_space(CPUState *cpu, int index);

static void (*stock_commit)(MemoryListener *listener);
static GHashTable *cpu_of_listener;

static void commit_here(CPUState *cpu, run_on_cpu_data listener)
{
	stock_commit(listener.host_ptr);
}

static void commit_on_its_cpu(MemoryListener *listener)
{
	async_run_on_cpu(g_hash_table_lookup(cpu_of_listener, listener), commit_here,
			 RUN_ON_CPU_HOST_PTR(listener));
}

static void take_over(CPUState *cpu, AddressSpace *space)
{
	MemoryListener *listener;

	QTAILQ_FOREACH(listener, &space->listeners, link_as) {
		if (g_strcmp0(listener->name, "tcg") != 0)
			continue;
		stock_commit = listener->commit;
		listener->commit = commit_on_its_cpu;
		g_hash_table_insert(cpu_of_listener, listener, cpu);
	}
}

static void install(Notifier *notifier, void *data)
{
	CPUState *cpu;

	cpu_of_listener = g_hash_table_new(NULL, NULL);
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
