libperfdata_a_SOURCES += \
	%D%/delays.c %D%/delays.h \
	%D%/latency.c \
	%D%/locks.c %D%/locks.h \
	%D%/wait_graph.c %D%/wait_graph.h
