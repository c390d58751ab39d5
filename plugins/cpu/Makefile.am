if WITH_CPU
plugin_LTLIBRARIES += plugins/kiln-cpu.la
plugins_kiln_cpu_la_SOURCES = \
	lib/base/process.c lib/kernel/dtype.c lib/kernel/operation.c \
	plugins/common/openblas.c plugins/common/tiles.c \
	plugins/cpu/compiler.c plugins/cpu/compiler.h \
	plugins/cpu/cpu.h \
	plugins/cpu/decode.c \
	plugins/cpu/execute.c plugins/cpu/execute.h \
	plugins/cpu/factor.c plugins/cpu/lapack.h plugins/cpu/stages.c \
	plugins/cpu/tiny.c plugins/cpu/tiny.h plugins/cpu/typed_tiny.h plugins/cpu/vector_tree.c plugins/cpu/vector_tree.h \
	plugins/cpu/fft.c plugins/cpu/pocketfft.h \
	plugins/cpu/gemm.c \
	plugins/cpu/interpret.c \
	plugins/cpu/jobs.c \
	plugins/cpu/link.c \
	plugins/cpu/machine.c \
	plugins/cpu/matrices.c \
	plugins/cpu/memory.c \
	plugins/cpu/plugin.c \
	plugins/cpu/program.c \
	plugins/cpu/registers.c plugins/cpu/routine.h \
	plugins/cpu/stall.h plugins/cpu/threads.c
plugins_kiln_cpu_la_SOURCES += plugins/cpu/barriers.h plugins/cpu/scan.c plugins/cpu/scatter.c \
	plugins/cpu/sort.c plugins/cpu/sort_counting.c plugins/cpu/sort_together.c
plugins_kiln_cpu_la_SOURCES += plugins/cpu/products.h plugins/cpu/covariance.c plugins/cpu/layer.c \
	plugins/cpu/filter.c plugins/cpu/layer_plan.c plugins/cpu/layer_plan.h
plugins_kiln_cpu_la_CPPFLAGS = $(driver_plugin_cppflags)
plugins_kiln_cpu_la_CFLAGS = $(AM_CFLAGS) $(OPENMP_CFLAGS) $(FFI_CFLAGS) $(MVEC_CFLAGS)
plugins_kiln_cpu_la_LDFLAGS = $(plugin_ldflags) -export-symbols-regex '^kiln_plugin_entry$$'
plugins_kiln_cpu_la_LIBADD = $(cpu_levels) $(FFI_LIBS) $(MVEC_LIBS) -ldl -lm

# The sources that are compiled once for each level of the instruction set, with the arithmetic of the compiled
# tier. The levels' flags match those in machine.c.
cpu_level_sources = plugins/cpu/loops.c plugins/cpu/loops.h plugins/cpu/typed_loops.h plugins/cpu/typed_rows.h
cpu_level_sources += plugins/cpu/matrices.h plugins/cpu/typed_matrices.h
cpu_level_sources += plugins/cpu/vectors.h plugins/cpu/typed_scans.h plugins/cpu/typed_scatter.h plugins/cpu/sort_loops.c \
	plugins/cpu/typed_quicksort.h plugins/cpu/typed_ranks.h
cpu_level_sources += plugins/cpu/maths_loops.c plugins/cpu/typed_maths.h plugins/cpu/kernel_words.h \
	plugins/cpu/chain.h plugins/cpu/chain_loops.c plugins/cpu/typed_chain.h \
	plugins/cpu/move_loops.c plugins/cpu/typed_moves.h plugins/cpu/product_loops.c plugins/cpu/typed_products.h \
	plugins/cpu/filter.h plugins/cpu/filter_loops.c plugins/cpu/typed_filters.h plugins/cpu/typed_medians.h
cpu_level_cflags = $(AM_CFLAGS) $(MVEC_CFLAGS) -fopenmp-simd -fno-math-errno -fno-trapping-math -fwrapv \
	-fno-strict-aliasing
noinst_LTLIBRARIES += $(cpu_levels)

cpu_levels = plugins/cpu/lib16.la
plugins_cpu_lib16_la_SOURCES = $(cpu_level_sources)
plugins_cpu_lib16_la_CFLAGS = $(cpu_level_cflags) -DKILN_VECTOR_BYTES=16

if X86_64
cpu_levels += plugins/cpu/lib32.la plugins/cpu/lib64.la
plugins_cpu_lib32_la_SOURCES = $(cpu_level_sources)
plugins_cpu_lib32_la_CFLAGS = $(cpu_level_cflags) -DKILN_VECTOR_BYTES=32 -mavx2 -mfma
plugins_cpu_lib64_la_SOURCES = $(cpu_level_sources)
plugins_cpu_lib64_la_CFLAGS = $(cpu_level_cflags) -DKILN_VECTOR_BYTES=64 -mavx512f -mavx512bw -mavx512dq \
	-mavx512vl -mfma -mprefer-vector-width=512
endif

# pocketfft, which the plugin loads on first use. Without debugging information it compiles in half the time.
# As C++17 it passes aligned_alloc odd sizes, which a program built with AddressSanitizer refuses.
if WITH_POCKETFFT
pocketfft_flags = $(AM_CXXFLAGS) -std=gnu++14 -fvisibility=hidden -fvisibility-inlines-hidden -fno-strict-aliasing \
	-ftree-vectorize -DKILN_POCKETFFT_HEADER='<$(POCKETFFT_HEADER)>'
pocketfft_ldflags = $(plugin_ldflags) -Wl,--version-script=$(srcdir)/plugins/cpu/pocketfft.map
EXTRA_DIST += plugins/cpu/pocketfft.map
plugin_LTLIBRARIES += plugins/kiln-pocketfft16.la
plugins_kiln_pocketfft16_la_SOURCES = plugins/cpu/pocketfft.cpp plugins/cpu/fft_lanes.h
plugins_kiln_pocketfft16_la_CXXFLAGS = $(pocketfft_flags) -DKILN_VECTOR_BYTES=16
plugins_kiln_pocketfft16_la_LDFLAGS = $(pocketfft_ldflags)
$(plugins_kiln_pocketfft16_la_OBJECTS) $(plugins_kiln_pocketfft32_la_OBJECTS) \
	$(plugins_kiln_pocketfft64_la_OBJECTS): override CXXFLAGS += -g0
if X86_64
plugin_LTLIBRARIES += plugins/kiln-pocketfft32.la plugins/kiln-pocketfft64.la
plugins_kiln_pocketfft32_la_SOURCES = plugins/cpu/pocketfft.cpp
plugins_kiln_pocketfft32_la_CXXFLAGS = $(pocketfft_flags) -DKILN_VECTOR_BYTES=32 -mavx2
plugins_kiln_pocketfft32_la_LDFLAGS = $(pocketfft_ldflags)
plugins_kiln_pocketfft64_la_SOURCES = plugins/cpu/pocketfft.cpp
plugins_kiln_pocketfft64_la_CXXFLAGS = $(pocketfft_flags) -DKILN_VECTOR_BYTES=64 -mavx512f -mavx512dq -mavx512vl
plugins_kiln_pocketfft64_la_LDFLAGS = $(pocketfft_ldflags)
endif
endif
endif
