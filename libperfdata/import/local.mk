libperfdata_a_SOURCES += \
	%D%/commands.c %D%/commands.h \
	%D%/contents.c %D%/contents.h \
	%D%/deferred.c %D%/deferred.h \
	%D%/describe.c %D%/describe.h \
	%D%/events.c %D%/events.h \
	%D%/folded.c %D%/folded.h \
	%D%/gaps.c %D%/gaps.h \
	%D%/import.c \
	%D%/members.c %D%/members.h \
	%D%/off_cpu.c %D%/off_cpu.h \
	%D%/options.c %D%/options.h \
	%D%/pages.c %D%/pages.h \
	%D%/pauses.c %D%/pauses.h \
	%D%/queue.c %D%/queue.h \
	%D%/recording.c %D%/recording.h \
	%D%/resident.c %D%/resident.h \
	%D%/samples.c %D%/samples.h \
	%D%/span_file.c %D%/span_file.h \
	%D%/spans.c %D%/spans.h \
	%D%/spool.c %D%/spool.h \
	%D%/stream.c \
	%D%/symbolize.c \
	%D%/syscalls.c %D%/syscalls.h \
	%D%/tasks.c %D%/tasks.h
