libperfdata_a_SOURCES += \
	%D%/by_keys.c %D%/by_keys.h \
	%D%/critical_path.c %D%/critical_path.h \
	%D%/edited_profile.c %D%/edited_profile.h \
	%D%/events.c %D%/events.h \
	%D%/evidence.c %D%/evidence.h \
	%D%/filters.c %D%/filters.h \
	%D%/groups.c %D%/groups.h \
	%D%/kept_spans.c \
	%D%/key_table.c %D%/key_table.h \
	%D%/keys.c %D%/keys.h \
	%D%/locks.c %D%/locks.h \
	%D%/matching.c %D%/matching.h \
	%D%/measure_table.h \
	%D%/measures.c %D%/measures.h \
	%D%/pairing.c %D%/pairing.h \
	%D%/parts.c %D%/parts.h \
	%D%/regroup.c %D%/regroup.h \
	%D%/report.c %D%/report.h \
	%D%/report_calls.c \
	%D%/report_instructions.c \
	%D%/report_kinds.c \
	%D%/report_lists.c \
	%D%/report_processes.c \
	%D%/report_source.c %D%/report_source.h \
	%D%/resident.c %D%/resident.h \
	%D%/samples.c \
	%D%/scan.c \
	%D%/scope.h \
	%D%/search.c %D%/search.h \
	%D%/selection.c %D%/selection.h \
	%D%/sorted_samples.c %D%/sorted_samples.h \
	%D%/spans.c %D%/spans.h \
	%D%/subtree.c %D%/subtree.h \
	%D%/syscalls.c %D%/syscalls.h \
	%D%/system.c %D%/system.h \
	%D%/transform.c %D%/transform.h \
	%D%/tree.c %D%/tree.h \
	%D%/waiters.c %D%/waiters.h \
	%D%/wakers.c %D%/wakers.h
