# libaf, in a private folder so that it never shadows a real ArrayFire. It sees only Kiln's public headers.
af_path = $(pkglibdir)/arrayfire
private_afdir = $(af_path)/lib
af_includedir = $(af_path)/include
af_topicsdir = $(af_path)/include/af

private_af_LTLIBRARIES = libaf.la
af_include_HEADERS = lib/arrayfire/include/arrayfire.h
af_topics_HEADERS = lib/arrayfire/include/af/defines.h lib/arrayfire/include/af/unsupported.h
pkgconfig_DATA += kiln-arrayfire.pc
EXTRA_DIST += lib/arrayfire/libaf.map

libaf_la_SOURCES = lib/arrayfire/approx.c lib/arrayfire/arith.c lib/arrayfire/array.c lib/arrayfire/backend.c \
	lib/arrayfire/blas.c lib/arrayfire/call.c lib/arrayfire/call.h lib/arrayfire/convention.c \
	lib/arrayfire/convention.h lib/arrayfire/data.c lib/arrayfire/device.c lib/arrayfire/device.h \
	lib/arrayfire/environment.c lib/arrayfire/environment.h lib/arrayfire/fft.c lib/arrayfire/file.c \
	lib/arrayfire/due.c lib/arrayfire/handle.c lib/arrayfire/handle.h lib/arrayfire/promise.c lib/arrayfire/promise.h \
	lib/arrayfire/spare.c lib/arrayfire/spare.h lib/arrayfire/index.c lib/arrayfire/lapack.c lib/arrayfire/memory.c \
	lib/arrayfire/native.c lib/arrayfire/native.h lib/arrayfire/order.c lib/arrayfire/print.c \
	lib/arrayfire/random.c lib/arrayfire/reduce.c lib/arrayfire/signal.c lib/arrayfire/statistics.c \
	lib/arrayfire/unsupported.c lib/arrayfire/unsupported.def
libaf_la_CPPFLAGS = -I$(srcdir)/include
# Without vectors for the reason that set_form gives.
libaf_la_CFLAGS = $(AM_CFLAGS) -ftls-model=initial-exec -fno-tree-vectorize
libaf_la_LIBADD = libkiln.la -ldl -lm
libaf_la_LDFLAGS = -version-number 3:10:0 -Wl,--version-script=$(srcdir)/lib/arrayfire/libaf.map \
	-Wl,-z,nodelete -Wl,-z,defs -Wl,-rpath,'$$ORIGIN/../../..'
EXTRA_libaf_la_DEPENDENCIES = lib/arrayfire/libaf.map

# A program that is not installed compiles with $(af_cppflags) and links $(af_libs).
af_cppflags = $(AM_CPPFLAGS) -I$(srcdir)/lib/arrayfire/include
af_libs = libaf.la

# Bindings look for each backend's library before the unified one, so those names must lead here too.
af_aliases = $(foreach backend,cpu opencl cuda oneapi,libaf$(backend).so libaf$(backend).so.3)

# The same folder in the build tree, for `kiln run`.
af_staged = .libs/kiln/arrayfire/lib
$(af_staged)/libaf.so.3: | libaf.la
	$(AM_V_GEN)$(MKDIR_P) $(@D) && for name in libaf.so libaf.so.3 $(af_aliases); do \
	ln -sf ../../../libaf.so.3 $(@D)/$$name || exit; done
noinst_DATA = $(af_staged)/libaf.so.3

# libaf is linked again as it is installed, against the installed libkiln.
install_af = install-private_afLTLIBRARIES
$(install_af): install-libLTLIBRARIES

install-data-hook:
	for name in $(af_aliases); do ln -sf libaf.so.3 '$(DESTDIR)$(private_afdir)'/$$name || exit; done

uninstall-local: uninstall-af-aliases
uninstall-af-aliases:
	for name in $(af_aliases); do rm -f '$(DESTDIR)$(private_afdir)'/$$name; done

.PHONY: uninstall-af-aliases
