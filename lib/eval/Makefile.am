libcore_la_SOURCES += lib/eval/align.c lib/eval/arrange.c lib/eval/assemble.c lib/eval/bound.c lib/eval/cast.c \
	lib/eval/compact.c lib/eval/cost.c lib/eval/counters.h lib/eval/draft.c lib/eval/draft.h lib/eval/eval.c \
	lib/eval/eval.h lib/eval/explain.c lib/eval/foresee.c lib/eval/fuse.c lib/eval/fusion.h lib/eval/jam.c lib/eval/key.c lib/eval/layout.c lib/eval/loop.c \
	lib/eval/loop.h lib/eval/lower.c lib/eval/mapping.c lib/eval/mapping_cpu.c lib/eval/mapping_gpu.c \
	lib/eval/partition.c lib/eval/plan.c lib/eval/plan.h lib/eval/plan_cache.c lib/eval/reuse.c \
	lib/eval/routine.c lib/eval/routine.h lib/eval/run.c lib/eval/schedule.h lib/eval/split.c lib/eval/survey.c lib/eval/tier.c lib/eval/turn.c \
	lib/eval/walk.c lib/eval/walk.h lib/eval/write.c lib/eval/write.h
