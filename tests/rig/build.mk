# SPDX-License-Identifier: MIT
#
# The runner builds QEMU's devices and the stand-in modules itself, in its cache.

TEST_FILES += $(B)/tests/rig/rigctl

$(B)/tests/rig/rigctl: $(call objects,tests/rig/rigctl.c)
	$(link)
