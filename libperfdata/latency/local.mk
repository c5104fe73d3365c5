libperfdata_a_SOURCES += \
	%D%/advice.c %D%/advice.h \
	%D%/delays.c %D%/delays.h \
	%D%/latency.c \
	%D%/locks.c %D%/locks.h \
	%D%/signals.c %D%/signals.h \
	%D%/stalls.c %D%/stalls.h \
	%D%/tallies.c %D%/tallies.h
