libcore_la_SOURCES += \
	lib/kernel/counting.h lib/kernel/dtype.c lib/kernel/dtype.h \
	lib/kernel/factor.h lib/kernel/fft.h lib/kernel/gemm.h \
	lib/kernel/kernel.h \
	lib/kernel/operation.c lib/kernel/operation.h lib/kernel/operations.def
libcore_la_SOURCES += lib/kernel/jobs.h lib/kernel/products.h
