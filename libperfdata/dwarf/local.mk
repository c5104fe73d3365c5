libperfdata_a_SOURCES += \
	%D%/dwarf.c %D%/dwarf.h \
	%D%/entry.c %D%/entry.h \
	%D%/file.c %D%/file.h \
	%D%/form.c %D%/form.h \
	%D%/line_table.c %D%/line_table.h \
	%D%/split.c %D%/split.h
