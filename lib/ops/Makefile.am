libcore_la_SOURCES += \
	lib/ops/arithmetic.c \
	lib/ops/complex.c lib/ops/complex.h \
	lib/ops/complex_maths.c \
	lib/ops/convert.c \
	lib/ops/create.c \
	lib/ops/decimal.c lib/ops/decimal.h \
	lib/ops/extremes.c \
	lib/ops/formula.c lib/ops/formula.h \
	lib/ops/function.c lib/ops/function.h \
	lib/ops/half.h \
	lib/ops/host.c lib/ops/host.h \
	lib/ops/join.c \
	lib/ops/logic.c \
	lib/ops/maths.c \
	lib/ops/npy.c \
	lib/ops/npy_header.c lib/ops/npy_header.h \
	lib/ops/operand.c lib/ops/operand.h \
	lib/ops/pad.c \
	lib/ops/power.c \
	lib/ops/print.c \
	lib/ops/random.c \
	lib/ops/reduce.c \
	lib/ops/reduction.h \
	lib/ops/subscript.c lib/ops/subscript.h \
	lib/ops/view.c

# Products, custom kernels and exchange.
libcore_la_SOURCES += \
	lib/ops/custom.c \
	lib/ops/diagonal.c \
	lib/ops/dlpack.c lib/ops/dlpack.h \
	lib/ops/exchange.c lib/ops/exchange.h \
	lib/ops/gemm.c lib/ops/gemm_small.c lib/ops/gemm.h \
	lib/ops/product.c
