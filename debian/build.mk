# SPDX-License-Identifier: MIT
#
#   make deb    the Debian packages, in $(B)/deb
#
# dpkg-buildpackage writes in and above the tree, so it gets a copy. Times are kept, and so are the
# copy's objects, which makes a second run short.

DEB_TREE    := $(B)/deb/barswap
DEB_SOURCES := $(filter-out $(firstword $(subst /, ,$(B))) build,$(wildcard *))

.PHONY: deb

deb:
	@tools/install-packages packages debian/tools
	@test "$$(dpkg-parsechangelog -S Version)" = $(VERSION) || { \
		echo 'debian/changelog and the Makefile have different versions.' >&2; exit 1; }
	$(Q)mkdir -p $(DEB_TREE) && rm -f $(B)/deb/*.deb
	$(Q)find $(DEB_TREE) -mindepth 1 -maxdepth 1 ! -name build -exec rm -rf {} +
	$(Q)cp -a $(DEB_SOURCES) $(DEB_TREE)
	$(Q)cd $(DEB_TREE) && env -u MAKEFLAGS -u MAKELEVEL -u B -u SANITIZE \
		DEB_BUILD_OPTIONS="noautodbgsym $$DEB_BUILD_OPTIONS" \
		dpkg-buildpackage --build=binary --no-sign --no-pre-clean --check-builddeps --jobs=$(JOBS)
	@ls $(B)/deb/*.deb
