// SPDX-License-Identifier: GPL-2.0
/*
 * Works round a race in QEMU 7.2's translator.
 *
 * Linux patches running code by way of an int3. If one CPU translates that int3 while
 * another overwrites it, QEMU keeps the stale translation. The guest then takes a trap
 * for an instruction that is not there, returns to it, and loops for ever with
 * interrupts off. So such a trap is not delivered, and the translation is dropped.
 */
#include "qemu/osdep.h"
#include "hw/core/cpu.h"
#include "hw/core/tcg-cpu-ops.h"
#include "sysemu/sysemu.h"

#define BREAKPOINT_TRAP 3
#define OPCODE_INT3	0xcc
#define OPCODE_INT	0xcd

/* From exec/exec-all.h, which needs the target's private headers. */
void tb_invalidate_phys_addr(AddressSpace *as, hwaddr addr, MemTxAttrs attrs);

static const struct TCGCPUOps *stock_ops;

static void deliver_unless_stale(CPUState *cpu)
{
	vaddr pc = cpu->cc->get_pc(cpu);
	uint8_t opcode;

	if (cpu->exception_index != BREAKPOINT_TRAP ||
	    cpu_memory_rw_debug(cpu, pc, &opcode, 1, false) || opcode == OPCODE_INT3 ||
	    opcode == OPCODE_INT) {
		stock_ops->do_interrupt(cpu);
		return;
	}
	tb_invalidate_phys_addr(cpu->as,
				cpu_get_phys_page_debug(cpu, pc & ~0xfffULL) + (pc & 0xfff),
				MEMTXATTRS_UNSPECIFIED);
}

static void install(Notifier *notifier, void *data)
{
	static struct TCGCPUOps ops;
	CPUClass *class = CPU_GET_CLASS(first_cpu);

	stock_ops = class->tcg_ops;
	ops = *stock_ops;
	ops.do_interrupt = deliver_unless_stale;
	class->tcg_ops = &ops;
}

static void register_workaround(void)
{
	static Notifier machine_done = { .notify = install };

	qemu_add_machine_init_done_notifier(&machine_done);
}

type_init(register_workaround)
