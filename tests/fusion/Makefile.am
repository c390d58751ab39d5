fusion_programs = tests/fusion/boxes tests/fusion/fusion tests/fusion/lanes tests/fusion/loops \
	tests/fusion/joins tests/fusion/order tests/fusion/rows
check_PROGRAMS += $(fusion_programs)
TESTS += $(fusion_programs) tests/fusion/limits.sh
EXTRA_DIST += tests/fusion/limits.sh
tests_fusion_boxes_LDADD = $(harness_libs)
tests_fusion_fusion_LDADD = $(harness_libs)
tests_fusion_joins_LDADD = $(harness_libs)
tests_fusion_lanes_LDADD = $(harness_libs)
tests_fusion_loops_LDADD = $(harness_libs)
tests_fusion_order_LDADD = $(harness_libs)
tests_fusion_rows_LDADD = $(harness_libs)
