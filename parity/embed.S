/* SPDX-License-Identifier: MIT */
/* Holds the text of FILE, then a NUL, as "extern const char SYMBOL[]". */
	.section .rodata
	.globl SYMBOL
	.hidden SYMBOL
	.type SYMBOL, %object
SYMBOL:
	.incbin FILE
	.byte 0
	.size SYMBOL, . - SYMBOL

	.section .note.GNU-stack, "", %progbits
