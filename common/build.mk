# SPDX-License-Identifier: MIT

# An archive, so that each program takes only the parts that it uses.
COMMON := $(B)/obj/common.a

$(COMMON): $(call objects,$(wildcard common/*.c))
	$(call step,AR)
	$(Q)rm -f $@ && $(AR) rcs $@ $^
