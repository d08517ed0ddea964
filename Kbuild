# SPDX-License-Identifier: GPL-2.0
#
# For DKMS: make -C KDIR M=<this directory> modules. "make module" does the same
# on a tree of links, so that nothing is written beside the sources.

obj-m := bar_swap.o

bar_swap-y := $(patsubst %.c,kmod/%.o,$(notdir $(sort $(wildcard $(src)/kmod/*.c))))

ccflags-y := -I$(src)/kmod/uapi $(if $(BAR_SWAP_TEST),-DBAR_SWAP_TEST)
