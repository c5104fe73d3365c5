libperfdata_a_SOURCES += \
	%D%/code_extractor.c %D%/code_extractor.h \
	%D%/demangle.c %D%/demangle.h \
	%D%/dwarf_names.c %D%/dwarf_names.h \
	%D%/elf_symbols.c \
	%D%/kallsyms.c %D%/kallsyms.h \
	%D%/kernel.c %D%/kernel.h \
	%D%/namesakes.c %D%/namesakes.h \
	%D%/native.c %D%/native.h \
	%D%/place.c %D%/place.h \
	%D%/probe_points.c %D%/probe_points.h \
	%D%/qualified.c %D%/qualified.h \
	%D%/resolver.c %D%/resolver.h \
	%D%/symbol_cache.c %D%/symbol_cache.h \
	%D%/symbolizer.c %D%/symbolizer.h \
	%D%/table.c %D%/table.h
