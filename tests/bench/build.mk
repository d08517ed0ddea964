# SPDX-License-Identifier: MIT

$(B)/tests/bench-rig: private LIBS = $(TEST_RPATH)
$(B)/tests/bench-rig: $(call objects,tests/bench/rig.c) $(WORKLOAD)
	$(link)

TEST_FILES += $(B)/tests/bench-rig

.PHONY: bench-rig
bench-rig: packages
	B=$(B) tests/rig/run --mode swap -- tests/bench/rig.sh

-include tests/bench/kernels.mk
