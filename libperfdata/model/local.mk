libperfdata_a_SOURCES += \
	%D%/calls.c %D%/calls.h \
	%D%/costs.h \
	%D%/event_names.c %D%/event_names.h \
	%D%/object.c %D%/object.h \
	%D%/pattern.c %D%/pattern.h \
	%D%/profile.c %D%/profile.h \
	%D%/public_sample.c %D%/public_sample.h \
	%D%/recording.h \
	%D%/rows.h \
	%D%/samples.c %D%/samples.h \
	%D%/sink.c %D%/sink.h \
	%D%/snapshot.c %D%/snapshot.h \
	%D%/sum.c %D%/sum.h \
	%D%/value.h
