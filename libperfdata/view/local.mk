libperfdata_a_SOURCES += \
	%D%/answer.h \
	%D%/cache.c %D%/cache.h \
	%D%/comparison.c \
	%D%/explorer.c %D%/explorer.h \
	%D%/functions.c %D%/functions.h \
	%D%/graph.c \
	%D%/moment.c \
	%D%/question.c %D%/question.h \
	%D%/server.c \
	%D%/tables.c \
	%D%/timeline.c \
	%D%/tracks.c %D%/tracks.h
