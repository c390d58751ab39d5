if WITH_CPU
check_PROGRAMS += tests/cpu-chains tests/cpu-compiler tests/cpu-interpreter tests/cpu-threads
TESTS += tests/cpu-chains tests/cpu-compiler tests/cpu-interpreter tests/cpu-threads
tests_cpu_chains_SOURCES = tests/cpu/chains.c
tests_cpu_chains_LDADD = $(harness_libs)
tests_cpu_compiler_SOURCES = tests/cpu/compiler.c tests/cpu/plugin.h
tests_cpu_compiler_CFLAGS = $(AM_CFLAGS) $(OPENMP_CFLAGS)
tests_cpu_compiler_LDADD = $(white_box_libs)
tests_cpu_interpreter_SOURCES = tests/cpu/interpreter.c tests/cpu/plugin.h
tests_cpu_interpreter_LDADD = $(white_box_libs)
tests_cpu_threads_SOURCES = tests/cpu/threads.c
tests_cpu_threads_CFLAGS = $(AM_CFLAGS) $(OPENMP_CFLAGS)
tests_cpu_threads_LDADD = $(CMOCKA_LIBS) -lm
endif
