libperfdata_a_SOURCES += \
	%D%/binary.c \
	%D%/debug_file.c \
	%D%/debuginfod.c %D%/debuginfod.h \
	%D%/elf.c %D%/elf.h \
	%D%/finder.c %D%/finder.h \
	%D%/function_starts.c %D%/function_starts.h \
	%D%/go_table.c %D%/go_table.h \
	%D%/linkage.c %D%/linkage.h \
	%D%/module.c %D%/module.h \
	%D%/pinned_file.c %D%/pinned_file.h \
	%D%/section.c %D%/section.h \
	%D%/segments.c %D%/segments.h \
	%D%/source_file.c %D%/source_file.h \
	%D%/zip.c %D%/zip.h
