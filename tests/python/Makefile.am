# Tests in Python, which reach the library through binding.py.
EXTRA_DIST += tests/python/binding.py tests/python/python.sh tests/python/differential.sh \
	$(wildcard $(srcdir)/tests/python/differential/*.*)
TESTS += tests/python/differential.sh
EXTRA_DIST += tests/python/test_unloading.py tests/python/unloading.sh
if WITH_CPU
TESTS += tests/python/unloading.sh tests/python/test_npy.py
endif
EXTRA_DIST += tests/python/test_npy.py
tests/python/test_npy.log: PY_LOG_COMPILER = env KILN_BACKENDS=cpu bash $(srcdir)/tests/python/python.sh

# SEED=N repeats a run; without it each run tries new programs.
check-differential: all $(check_LTLIBRARIES)
	@$(AM_TESTS_ENVIRONMENT) bash $(srcdir)/tests/python/differential.sh long $(SEED)

.PHONY: check-differential
