libperfdata_a_SOURCES += \
	%D%/blame.c %D%/blame.h \
	%D%/delays.c \
	%D%/rules.c %D%/rules.h \
	%D%/running.c \
	%D%/shape.c \
	%D%/state.c %D%/state.h \
	%D%/summary.c \
	%D%/tails.c \
	%D%/write.c
