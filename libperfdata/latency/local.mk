libperfdata_a_SOURCES += \
	%D%/delays.c %D%/delays.h \
	%D%/holders.c \
	%D%/latency.c \
	%D%/servers.c %D%/servers.h \
	%D%/span_costs.c %D%/span_costs.h \
	%D%/span_report.c \
	%D%/wait_graph.c %D%/wait_graph.h
