libperfdata_a_SOURCES += \
	%D%/evidence.h \
	%D%/files.c %D%/files.h \
	%D%/findings.c %D%/findings.h \
	%D%/health.c %D%/health.h \
	%D%/jit.c %D%/jit.h \
	%D%/kernel.c %D%/kernel.h \
	%D%/sampling.c %D%/sampling.h \
	%D%/stacks.c %D%/stacks.h \
	%D%/unnamed.c %D%/unnamed.h
