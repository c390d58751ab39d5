# What the plugins that load a vendor's driver share.
driver_plugin_cppflags = $(AM_CPPFLAGS) -I$(srcdir)/plugins
noinst_LTLIBRARIES += plugins/common/libcommon.la
plugins_common_libcommon_la_SOURCES = \
	plugins/common/host.c plugins/common/host.h plugins/common/library.c plugins/common/library.h \
	plugins/common/openblas.c plugins/common/openblas.h \
	plugins/common/paths.c plugins/common/paths.h plugins/common/queue.c plugins/common/queue.h \
	plugins/common/shield.c plugins/common/shield.h plugins/common/tiles.c plugins/common/tiles.h
plugins_common_libcommon_la_CPPFLAGS = $(driver_plugin_cppflags)
plugins_common_libcommon_la_LIBADD = -ldl
