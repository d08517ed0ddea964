# SPDX-License-Identifier: MIT

LIBEXECDIR  := $(PREFIX)/libexec/barswap
MODPROBEDIR := $(PREFIX)/lib/modprobe.d
UDEVDIR     := $(PREFIX)/lib/udev/rules.d

# Neither initramfs-tools nor dracut looks in /usr/local.
IN_USR      := $(filter /usr,$(PREFIX))
HOOKDIR     ?= $(if $(IN_USR),$(DATADIR),$(SYSCONFDIR))/initramfs-tools/hooks
DRACUTDIR   ?= $(if $(IN_USR),$(PREFIX)/lib/dracut,$(SYSCONFDIR))/dracut.conf.d

.PHONY: install-boot
install-boot:
	install -Dm755 -t $(DESTDIR)$(LIBEXECDIR) boot/barswap-load-watchdog
	install -Dm755 -t $(DESTDIR)$(LIBEXECDIR) boot/barswap-boot boot/barswap-boot-check
	$(call install_template,boot/barswap-boot.conf.in,$(MODPROBEDIR))
	$(call install_template,boot/70-barswap-boot.rules.in,$(UDEVDIR))
	$(call install_template,boot/persistenced/barswap.conf.in,$(PREFIX)/lib/systemd/system/nvidia-persistenced.service.d)
	$(call install_template,boot/sleep/barswap.conf.in,$(PREFIX)/lib/systemd/system/nvidia-suspend.service.d)
	$(call install_template,boot/sleep/barswap.conf.in,$(PREFIX)/lib/systemd/system/nvidia-hibernate.service.d)
	$(call install_template,boot/dracut/50-barswap.conf.in,$(DRACUTDIR))
	$(call install_template,boot/initramfs-tools/barswap.in,$(HOOKDIR))
	chmod 755 $(DESTDIR)$(HOOKDIR)/barswap

INSTALL += install-boot

# This runs last, when the module is in place.
install:
	$(if $(PRIVATE_PREFIX),,$(Q)boot/barswap-boot-check $(DESTDIR))
