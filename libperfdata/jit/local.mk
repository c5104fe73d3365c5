libperfdata_a_SOURCES += \
	%D%/file.c %D%/file.h \
	%D%/jit.c %D%/jit.h \
	%D%/jitdump.c %D%/jitdump.h \
	%D%/late.c %D%/late.h \
	%D%/partial.c %D%/partial.h \
	%D%/perf_map.c %D%/perf_map.h \
	%D%/runtime.c %D%/runtime.h \
	%D%/source.c %D%/source.h \
	%D%/view.c %D%/view.h
