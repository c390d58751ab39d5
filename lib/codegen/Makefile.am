libcore_la_SOURCES += lib/codegen/access.c lib/codegen/builtin.c lib/codegen/builtin.h \
	lib/codegen/cpu.c lib/codegen/emit.c lib/codegen/emit.h lib/codegen/fold.c \
	lib/codegen/generate.c lib/codegen/generate.h lib/codegen/gpu.c lib/codegen/step.c lib/codegen/step.h \
	lib/codegen/prefetch.c lib/codegen/tile.c lib/codegen/turn.c
