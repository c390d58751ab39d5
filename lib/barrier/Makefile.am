libcore_la_SOURCES += lib/barrier/barrier.h lib/barrier/device.h
libcore_la_SOURCES += lib/barrier/board.c lib/barrier/operand.c lib/barrier/scan.c lib/barrier/scatter.c lib/barrier/sort.c
