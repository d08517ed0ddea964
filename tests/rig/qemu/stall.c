// SPDX-License-Identifier: GPL-2.0
/*
 * Stands in for a busy host, for the rig's own test of remap.c. With RIG_STALL_MS in the
 * environment, the second CPU stops for that long each time it wakes. It does so at the worst
 * moment: after it has done its queued work, and before RCU counts it as executing.
 */
#include "qemu/osdep.h"
#include "hw/core/cpu.h"
#include "qemu/main-loop.h"
#include "sysemu/sysemu.h"

static bool (*stock_has_work)(CPUState *cpu);
static unsigned long stall_ms;

/* Only a halted CPU that is about to execute asks this without QEMU's big lock. */
static bool has_work_after_stall(CPUState *cpu)
{
	if (cpu->cpu_index == 1 && !qemu_mutex_iothread_locked())
		g_usleep(stall_ms * 1000);
	return stock_has_work(cpu);
}

static void install(Notifier *notifier, void *data)
{
	CPUClass *class = CPU_GET_CLASS(first_cpu);

	stock_has_work = class->has_work;
	class->has_work = has_work_after_stall;
}

static void register_stall(void)
{
	static Notifier machine_done = { .notify = install };

	stall_ms = strtoul(getenv("RIG_STALL_MS") ?: "0", NULL, 10);
	if (stall_ms)
		qemu_add_machine_init_done_notifier(&machine_done);
}

type_init(register_stall)
