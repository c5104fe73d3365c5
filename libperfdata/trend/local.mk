libperfdata_a_SOURCES += \
	%D%/history.c %D%/history.h \
	%D%/segments.c %D%/segments.h \
	%D%/state.h \
	%D%/trend.c \
	%D%/write.c %D%/write.h
