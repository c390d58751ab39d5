libcore_la_SOURCES += lib/graph/burden.h lib/graph/compute.c lib/graph/describe.c lib/graph/handle.c lib/graph/handle.h \
	lib/graph/life.c lib/graph/life.h lib/graph/node.h lib/graph/recycle.c lib/graph/recycle.h lib/graph/roster.c \
	lib/graph/roster.h lib/graph/shape.c lib/graph/batch.c \
	lib/graph/shape.h lib/graph/view.c
