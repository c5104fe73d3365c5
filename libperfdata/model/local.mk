libperfdata_a_SOURCES += \
	%D%/calls.c %D%/calls.h \
	%D%/event_names.c %D%/event_names.h \
	%D%/facts.h \
	%D%/object.c %D%/object.h \
	%D%/pattern.c %D%/pattern.h \
	%D%/profile.c %D%/profile.h \
	%D%/recording.h \
	%D%/samples.c %D%/samples.h \
	%D%/shown.c %D%/shown.h \
	%D%/sink.c %D%/sink.h \
	%D%/snapshot.c %D%/snapshot.h \
	%D%/stacks.c %D%/stacks.h \
	%D%/sum.c %D%/sum.h \
	%D%/value.h \
	%D%/waits.c %D%/waits.h \
	%D%/weights.h
