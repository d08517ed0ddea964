// SPDX-License-Identifier: GPL-2.0
/*
 * A machine that freezes: its processors stop for good, and its clocks go on. Only a
 * watchdog can then reset it, which ends the run.
 */
#include "rig.h"

#include "hw/core/cpu.h"
#include "sysemu/runstate.h"

static FILE *log_file;

/* Skips exit handlers, since the engines' threads are still running. */
static void on_shutdown(Notifier *notifier, void *cause)
{
	if (*(ShutdownCause *)cause != SHUTDOWN_CAUSE_GUEST_RESET)
		return;
	fputs("trouble reboot\n", log_file);
	_exit(0);
}

void freeze_init(FILE *log)
{
	log_file = log;
}

void freeze(void)
{
	static Notifier notifier;
	CPUState *cpu;

	if (notifier.notify)
		return;
	fputs("trouble freeze\n", log_file);
	notifier.notify = on_shutdown;
	qemu_register_shutdown_notifier(&notifier);
	CPU_FOREACH(cpu) {
		cpu->stop = true;
		qemu_cpu_kick(cpu);
	}
}

void freeze_if(const Die *die, enum fault fault)
{
	if (die->faults & fault)
		freeze();
}
