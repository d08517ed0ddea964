# SPDX-License-Identifier: MIT

# An archive, so that each program takes only the parts that it uses.
COMMON := $(B)/obj/common.a

# What common/image needs for the compressed members of a fatbin.
IMAGE_LIBS = $(call pkg_libs,liblz4 libzstd)

$(COMMON): $(call objects,$(wildcard common/*.c common/image/*.c))
	$(call step,AR)
	$(Q)rm -f $@ && $(AR) rcs $@ $^
