# SPDX-License-Identifier: MIT

$(B)/bin/barswapctl: private LIBS = $(call pkg_libs,libsystemd json-c) $(IMAGE_LIBS)
$(B)/bin/barswapctl: $(call objects,$(wildcard daemon/ctl/*.c) daemon/nodes.c) $(COMMON)
	$(link)

.PHONY: install-ctl
install-ctl: $(B)/bin/barswapctl
	install -Dm755 -t $(DESTDIR)$(BINDIR) $<

PRODUCT += $(B)/bin/barswapctl
INSTALL += install-ctl
