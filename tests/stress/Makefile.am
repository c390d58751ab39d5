# Threads, processes, size and injected failures.
stress_programs = tests/stress/threads tests/stress/processes tests/stress/size
tests_stress_threads_LDADD = $(harness_libs)
tests_stress_processes_LDADD = $(harness_libs)
tests_stress_size_LDADD = $(harness_libs)
if WITH_CPU
stress_programs += tests/stress-failures tests/stress-files tests/stress/compilers
inject_sources = tests/stress/inject.c tests/stress/inject.h tests/stress/inject_files.c
tests_stress_failures_SOURCES = tests/stress/failures.c $(inject_sources)
tests_stress_failures_LDADD = $(white_box_libs)
tests_stress_files_SOURCES = tests/stress/files.c $(inject_sources)
tests_stress_files_CPPFLAGS = $(af_cppflags)
tests_stress_files_LDADD = $(libaf_la_OBJECTS) $(white_box_libs)
EXTRA_tests_stress_files_DEPENDENCIES = $(libaf_la_OBJECTS)
endif
check_PROGRAMS += $(stress_programs)
TESTS += $(stress_programs)
EXTRA_DIST += tests/stress/child.h

# Each of these builds in a folder of its own, within this one.
EXTRA_DIST += scripts/instrumented.sh
check-address check-threads coverage fuzz:
	+@$(srcdir)/scripts/instrumented.sh $(@:check-%=%)

# The tests that are C programs.
check-programs:
	@$(MAKE) $(AM_MAKEFLAGS) check TESTS='$(filter $(check_PROGRAMS),$(TESTS))'

.PHONY: check-address check-threads coverage fuzz check-programs
