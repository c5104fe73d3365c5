libperfdata_a_SOURCES += \
	%D%/arena.c %D%/arena.h \
	%D%/base.h \
	%D%/compress.c %D%/compress.h \
	%D%/cursor.c %D%/cursor.h \
	%D%/embed.h \
	%D%/error.c \
	%D%/escape.c %D%/escape.h \
	%D%/file.c %D%/file.h \
	%D%/json.c %D%/json.h \
	%D%/locale.h \
	%D%/map.c %D%/map.h \
	%D%/numbers.c %D%/numbers.h \
	%D%/output_file.c %D%/output_file.h \
	%D%/pool.c %D%/pool.h \
	%D%/readers.c %D%/readers.h \
	%D%/sort.c %D%/sort.h \
	%D%/stop.c %D%/stop.h \
	%D%/tabulate.c %D%/tabulate.h \
	%D%/text.c %D%/text.h \
	%D%/vec.c %D%/vec.h
