libinner_la_SOURCES += \
	%D%/delays.c %D%/delays.h \
	%D%/latency.c \
	%D%/locks.c %D%/locks.h \
	%D%/stalls.c %D%/stalls.h \
	%D%/tallies.c %D%/tallies.h
