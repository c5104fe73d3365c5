libperfdata_a_SOURCES += \
	%D%/file.c %D%/file.h \
	%D%/jit.c %D%/jit.h \
	%D%/jitdump.c %D%/jitdump.h \
	%D%/late.c %D%/late.h \
	%D%/source.c %D%/source.h
