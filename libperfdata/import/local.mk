libperfdata_a_SOURCES += \
	%D%/buffers.c %D%/buffers.h \
	%D%/contents.c %D%/contents.h \
	%D%/deferred.c %D%/deferred.h \
	%D%/describe.c %D%/describe.h \
	%D%/details.c %D%/details.h \
	%D%/events.c %D%/events.h \
	%D%/folded.c %D%/folded.h \
	%D%/gaps.c %D%/gaps.h \
	%D%/import.c \
	%D%/off_cpu.c %D%/off_cpu.h \
	%D%/options.c %D%/options.h \
	%D%/pauses.c %D%/pauses.h \
	%D%/queue.c %D%/queue.h \
	%D%/record_flags.c %D%/record_flags.h \
	%D%/recording.c %D%/recording.h \
	%D%/samples.c %D%/samples.h \
	%D%/spans.c %D%/spans.h \
	%D%/spool.c %D%/spool.h \
	%D%/stream.c \
	%D%/symbolize.c \
	%D%/syscalls.c %D%/syscalls.h \
	%D%/tasks.c %D%/tasks.h
