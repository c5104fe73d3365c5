libperfdata_a_SOURCES += \
	%D%/abi.h \
	%D%/chunk.c %D%/chunk.h \
	%D%/container.c \
	%D%/describe.c \
	%D%/features.c \
	%D%/header.c %D%/header.h \
	%D%/layout.c %D%/layout.h \
	%D%/reader.c %D%/reader.h \
	%D%/record.c %D%/record.h \
	%D%/record_flags.c %D%/record_flags.h \
	%D%/sample.c %D%/sample.h \
	%D%/simpleperf.c %D%/simpleperf.h \
	%D%/stream.c %D%/stream.h \
	%D%/syscall_names.c %D%/syscall_names.h \
	%D%/tracing.c %D%/tracing.h
