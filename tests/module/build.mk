# SPDX-License-Identifier: MIT

MODULE_TEST_PACKAGES := cmocka libkmod libnl-genl-3.0
MODULE_TEST_OBJECTS  := $(call objects,$(wildcard tests/module/*.c))

$(MODULE_TEST_OBJECTS): private CPPFLAGS += $(call pkg_cflags,$(MODULE_TEST_PACKAGES))
$(B)/tests/module/module-tests: private LIBS = $(call pkg_libs,$(MODULE_TEST_PACKAGES))
$(B)/tests/module/module-tests: $(MODULE_TEST_OBJECTS)
	$(link)

TEST_FILES += $(B)/tests/module/module-tests
RIG_TESTS  += tests/module/run

.PHONY: module-restore fuzz-ioctl

module-restore:
	$(call kbuild,$(MODULE_BUILD)/restore,tests/module/restore,Kbuild rig_restore.c)

FUZZ_SECONDS ?= 600

fuzz-ioctl:
	BUILD=$(abspath $(B)) FUZZ_SECONDS=$(FUZZ_SECONDS) FUZZ_SEED=$${FUZZ_SEED:-$$$$} \
		tests/module/run --only fuzz $(RIG_OPTIONS)
