libperfdata_a_SOURCES += \
	%D%/changes.c %D%/changes.h \
	%D%/history.c %D%/history.h \
	%D%/json.c \
	%D%/plot.c %D%/plot.h \
	%D%/segments.c %D%/segments.h \
	%D%/speed.c %D%/speed.h \
	%D%/state.c %D%/state.h \
	%D%/trend.c \
	%D%/write.c %D%/write.h
