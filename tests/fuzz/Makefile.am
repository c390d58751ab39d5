# Kiln's readers under damaged input: briefly with seeded damage, and under libFuzzer from `make fuzz`.
if WITH_CPU
check_PROGRAMS += tests/fuzz-readers
TESTS += tests/fuzz-readers
fuzz_sources = tests/fuzz/arrayfire.c tests/fuzz/readers.c tests/fuzz/readers.h tests/fuzz/settings.c
tests_fuzz_readers_SOURCES = $(fuzz_sources) tests/fuzz/damage.c
tests_fuzz_readers_CPPFLAGS = $(libcore_la_CPPFLAGS) $(af_cppflags)
tests_fuzz_readers_LDADD = $(libaf_la_OBJECTS) $(white_box_libs)
EXTRA_tests_fuzz_readers_DEPENDENCIES = $(libaf_la_OBJECTS)

EXTRA_PROGRAMS += tests/libfuzzer-readers
tests_libfuzzer_readers_SOURCES = $(fuzz_sources) tests/fuzz/libfuzzer.c
tests_libfuzzer_readers_CPPFLAGS = $(libcore_la_CPPFLAGS) $(af_cppflags)
tests_libfuzzer_readers_LDFLAGS = -Wc,-fsanitize=fuzzer
tests_libfuzzer_readers_LDADD = $(libaf_la_OBJECTS) $(NO_INSTALL) libcore.la
EXTRA_tests_libfuzzer_readers_DEPENDENCIES = $(libaf_la_OBJECTS)

FUZZ_SECONDS = 600
FUZZ_READERS = npy arrayfire cache_entry cached_verdict helper_record order settings
run-fuzzers: tests/libfuzzer-readers $(plugin_LTLIBRARIES)
	for reader in $(FUZZ_READERS); do \
		mkdir -p corpus/$$reader && FUZZ_READER=$$reader tests/libfuzzer-readers -max_total_time=$(FUZZ_SECONDS) \
			-rss_limit_mb=1024 -malloc_limit_mb=512 -timeout=10 -verbosity=0 -print_final_stats=1 corpus/$$reader || exit; \
	done
endif

.PHONY: run-fuzzers
