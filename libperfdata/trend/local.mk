libperfdata_a_SOURCES += \
	%D%/changes.c %D%/changes.h \
	%D%/functions.c %D%/functions.h \
	%D%/history.c %D%/history.h \
	%D%/json.c \
	%D%/plot.c %D%/plot.h \
	%D%/segments.c %D%/segments.h \
	%D%/state.h \
	%D%/trend.c \
	%D%/write.c %D%/write.h
