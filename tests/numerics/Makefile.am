numerics_tests = tests/fourier tests/linalg tests/signal tests/statistics
check_PROGRAMS += $(numerics_tests)
TESTS += $(numerics_tests)
tests_fourier_SOURCES = tests/numerics/fourier.c tests/numerics/grid.h
tests_fourier_LDADD = $(harness_libs)
tests_linalg_SOURCES = tests/numerics/linalg.c
tests_linalg_LDADD = $(harness_libs)
tests_signal_SOURCES = tests/numerics/signal.c
tests_signal_LDADD = $(harness_libs)
tests_statistics_SOURCES = tests/numerics/statistics.c
tests_statistics_LDADD = $(harness_libs)

numerics_scripts = tests/numerics/test_fourier.py tests/numerics/test_linalg.py tests/numerics/test_signal.py \
	tests/numerics/test_statistics.py tests/numerics/products.py tests/numerics/scratch.py
EXTRA_DIST += $(numerics_scripts) tests/numerics/reference.py tests/numerics/libraries.sh
if WITH_CPU
TESTS += $(numerics_scripts)
endif
$(numerics_scripts:.py=.log): PY_LOG_COMPILER = bash $(srcdir)/tests/python/python.sh

if WITH_CUDA
TESTS += tests/numerics/libraries.sh
check_PROGRAMS += tests/broken_library
tests_broken_library_SOURCES = tests/numerics/broken_library.c
simulator_libraries += tests/simulator/libcufft.la tests/simulator/libcusolver.la
tests_simulator_libcufft_la_SOURCES = $(simulator_shared) tests/simulator/libcufft.c
tests_simulator_libcufft_la_CPPFLAGS = $(driver_plugin_cppflags)
tests_simulator_libcufft_la_LDFLAGS = $(simulator_ldflags) -version-info 12
tests_simulator_libcufft_la_LIBADD = tests/simulator/libcuda.la -lm
tests_simulator_libcusolver_la_SOURCES = $(simulator_shared) tests/simulator/libcusolver.c
tests_simulator_libcusolver_la_CPPFLAGS = $(driver_plugin_cppflags)
tests_simulator_libcusolver_la_LDFLAGS = $(simulator_ldflags) -version-info 12
tests_simulator_libcusolver_la_LIBADD = tests/simulator/libcublas.la tests/simulator/libcuda.la -ldl
endif
