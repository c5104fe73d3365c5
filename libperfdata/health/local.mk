libperfdata_a_SOURCES += \
	%D%/files.c %D%/files.h \
	%D%/findings.c %D%/findings.h \
	%D%/health.c %D%/health.h \
	%D%/jit.c %D%/jit.h \
	%D%/remedies.c %D%/remedies.h \
	%D%/stacks.c %D%/stacks.h
