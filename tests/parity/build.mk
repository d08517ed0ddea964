# SPDX-License-Identifier: MIT

WRONG_KERNEL := tests/parity/wrong/rope.cu
TEST_KERNELS += $(WRONG_KERNEL)

$(B)/ptx/$(WRONG_KERNEL:.cu=.ptx): parity/kernels/rope.cu
