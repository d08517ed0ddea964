# SPDX-License-Identifier: MIT

# Kernels. Each file holds the kernel of the same name.

PARITY_KERNELS := $(addprefix parity/kernels/,q3k_matvec.cu rope.cu qk_rms_norm.cu moe_router.cu \
	moe_shared_gate.cu ssm_recurrence.cu ssm_conv.cu ssm_gated_norm.cu)

# The path that does not exist keeps an installed toolkit from changing the output.
PTX_FLAGS := -x cuda -std=c++17 --cuda-device-only --cuda-gpu-arch=sm_37 --cuda-path=/nonexistent \
	-nocudainc -nocudalib -Xclang -target-feature -Xclang +ptx64 -O3 -Iparity/kernels -I.

$(B)/ptx/%.ptx: %.cu $(wildcard parity/kernels/*.h)
	$(call step,PTX)
	$(Q)$(CLANG) $(PTX_FLAGS) $(WARNINGS) -S -o $@ $<

# $(call ptx_objects,DIR/NAME.cu ...): objects that define "const char NAME_ptx[]", a C string.
ptx_objects = $(patsubst %.cu,$(B)/obj/%.ptx.o,$(1))

$(B)/obj/%.ptx.o: $(B)/ptx/%.ptx parity/embed.S
	$(call step,EMBED)
	$(Q)$(CC) -DSYMBOL=$(subst -,_,$(*F))_ptx -DFILE='"$<"' -c -o $@ parity/embed.S

PRODUCT += $(call ptx_objects,$(PARITY_KERNELS))
