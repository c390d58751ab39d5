check_PROGRAMS += tests/matmul
TESTS += tests/matmul
tests_matmul_SOURCES = tests/products/products.c
tests_matmul_LDADD = $(harness_libs)

check_PROGRAMS += tests/tiles
TESTS += tests/tiles
tests_tiles_SOURCES = tests/products/tiles.c plugins/common/tiles.c
tests_tiles_CPPFLAGS = $(driver_plugin_cppflags)

EXTRA_DIST += tests/products/cublas.sh
if WITH_CUDA
TESTS += tests/products/cublas.sh
simulator_libraries += tests/simulator/libcublas.la
tests_simulator_libcublas_la_SOURCES = $(simulator_shared) tests/simulator/libcublas.c
tests_simulator_libcublas_la_CPPFLAGS = $(driver_plugin_cppflags)
tests_simulator_libcublas_la_LDFLAGS = $(simulator_ldflags) -version-info 13
tests_simulator_libcublas_la_LIBADD = tests/simulator/libcuda.la
endif
