libcore_la_SOURCES += \
	lib/base/error.c lib/base/error.h \
	lib/base/inline.h \
	lib/base/process.c lib/base/process.h \
	lib/base/replace.c lib/base/replace.h \
	lib/base/settings.c lib/base/settings.h \
	lib/base/system.c lib/base/system.h \
	lib/base/solo.c lib/base/solo.h \
	lib/base/text.c lib/base/text.h \
	lib/base/trace.c lib/base/trace.h
libcore_la_SOURCES += lib/base/thread_exit.c lib/base/thread_exit.h
