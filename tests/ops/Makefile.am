ops_tests = tests/arrays tests/elementary tests/elementwise tests/views tests/reductions tests/random tests/files
check_PROGRAMS += $(ops_tests)
TESTS += $(ops_tests)
tests_arrays_SOURCES = tests/ops/arrays.c
tests_arrays_LDADD = $(harness_libs)
tests_elementary_SOURCES = tests/ops/elementary.c
tests_elementary_LDADD = $(harness_libs)
tests_elementwise_SOURCES = tests/ops/elementwise.c tests/ops/reference.c tests/ops/reference.h \
	tests/ops/reference.def
tests_elementwise_LDADD = $(harness_libs)
tests_views_SOURCES = tests/ops/views.c
tests_views_LDADD = $(harness_libs)
tests_reductions_SOURCES = tests/ops/reductions.c
tests_reductions_LDADD = $(harness_libs)
tests_random_SOURCES = tests/ops/random.c
tests_random_LDADD = $(harness_libs)
tests_files_SOURCES = tests/ops/files.c
tests_files_CPPFLAGS = $(AM_CPPFLAGS) -DTEST_LOCALES='"$(abs_builddir)/tests/locales"'
tests_files_LDADD = $(harness_libs)

# A locale whose decimal point is a comma.
EXTRA_tests_files_DEPENDENCIES = tests/locales/de_DE/LC_NUMERIC
CLEANFILES += tests/locales/de_DE/LC_MESSAGES/* $(filter-out %MESSAGES,$(wildcard tests/locales/de_DE/LC_*))
tests/locales/de_DE/LC_NUMERIC:
	$(AM_V_GEN)$(MKDIR_P) $(@D) && localedef -i de_DE -f ISO-8859-15 $(@D)
