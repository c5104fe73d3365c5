libperfdata_a_SOURCES += \
	%D%/about.c \
	%D%/answer.h \
	%D%/cache.c %D%/cache.h \
	%D%/comparison.c \
	%D%/explorer.c %D%/explorer.h \
	%D%/findings.c \
	%D%/functions.c %D%/functions.h \
	%D%/graph.c \
	%D%/moment.c \
	%D%/name_search.c %D%/name_search.h \
	%D%/question.c %D%/question.h \
	%D%/server.c \
	%D%/tables.c \
	%D%/threads.c \
	%D%/timeline.c \
	%D%/tracks.c %D%/tracks.h
