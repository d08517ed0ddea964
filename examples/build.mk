# SPDX-License-Identifier: MIT

$(B)/tests/moe_layer: private LIBS = -lm $(TEST_RPATH)
$(B)/tests/moe_layer: $(call objects,examples/moe_layer.c) $(FC_LIBRARIES)
	$(link)

TEST_FILES += $(B)/tests/moe_layer
