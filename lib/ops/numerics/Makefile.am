libcore_la_SOURCES += \
	lib/ops/numerics/common.c lib/ops/numerics/common.h \
	lib/ops/numerics/convolution.h lib/ops/numerics/convolve.c lib/ops/numerics/convolve_fft.c \
	lib/ops/numerics/filter_job.c lib/ops/numerics/filter_job.h \
	lib/ops/numerics/covariance.c \
	lib/ops/numerics/factorise.c \
	lib/ops/numerics/fourier.c lib/ops/numerics/fourier.h \
	lib/ops/numerics/fourier_plans.c \
	lib/ops/numerics/frequencies.c \
	lib/ops/numerics/iir.c \
	lib/ops/numerics/interpolate.c \
	lib/ops/numerics/layer.c lib/ops/numerics/layer_job.c lib/ops/numerics/layer_job.h \
	lib/ops/numerics/least_squares.c lib/ops/numerics/least_squares.h \
	lib/ops/numerics/lone.c lib/ops/numerics/lone.h \
	lib/ops/numerics/matrices.c lib/ops/numerics/matrices.h \
	lib/ops/numerics/median_filter.c \
	lib/ops/numerics/moments.c lib/ops/numerics/moments.h \
	lib/ops/numerics/network.c lib/ops/numerics/network.h \
	lib/ops/numerics/norm.c \
	lib/ops/numerics/pieces.c lib/ops/numerics/pieces.h \
	lib/ops/numerics/problem.c lib/ops/numerics/problem.h \
	lib/ops/numerics/proofs.c lib/ops/numerics/proofs.h \
	lib/ops/numerics/pseudo_inverse.c \
	lib/ops/numerics/quantile.c \
	lib/ops/numerics/solve.c \
	lib/ops/numerics/spectrum.c \
	lib/ops/numerics/window.c lib/ops/numerics/window.h
