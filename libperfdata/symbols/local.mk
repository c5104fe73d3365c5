libperfdata_a_SOURCES += \
	%D%/cutter.c %D%/cutter.h \
	%D%/demangle.c %D%/demangle.h \
	%D%/dwarf_names.c %D%/dwarf_names.h \
	%D%/elf_symbols.c \
	%D%/iberty.c %D%/iberty.h \
	%D%/jit_names.c %D%/jit_names.h \
	%D%/kallsyms.c %D%/kallsyms.h \
	%D%/kernel.c %D%/kernel.h \
	%D%/name_buffer.h \
	%D%/names.c %D%/names.h \
	%D%/namesakes.c %D%/namesakes.h \
	%D%/native.c %D%/native.h \
	%D%/origin.c %D%/origin.h \
	%D%/place.h \
	%D%/plt.c \
	%D%/qualified.c %D%/qualified.h \
	%D%/resolver.c %D%/resolver.h \
	%D%/shelf.c %D%/shelf.h \
	%D%/strtab.c %D%/strtab.h \
	%D%/symbolizer.c %D%/symbolizer.h \
	%D%/table.c %D%/table.h
