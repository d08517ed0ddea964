# SPDX-License-Identifier: MIT
#
# The runner builds QEMU's devices and the stand-in modules itself, in its cache.

TEST_FILES += $(B)/tests/rig/rigctl

$(B)/tests/rig/rigctl: $(call objects,tests/rig/rigctl.c)
	$(link)

.PHONY: test-referee test-debug-kernel test-newest

test-referee: packages
	@$(SUBMAKE) test-files
	@TEST_JOBS=$(JOBS) $(RUN_TESTS) tests/rig/selftest/runner.sh tests/rig/selftest/board.sh \
		tests/rig/selftest/remap.sh

test-debug-kernel:
	B=$(B) tests/rig/selftest/leak.sh
	B=$(B) tests/module/run --kernel debug

test-newest:
	B=$(B) tests/module/run --kernel newest
