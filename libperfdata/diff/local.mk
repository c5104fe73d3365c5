libperfdata_a_SOURCES += \
	%D%/assertions.c %D%/assertions.h \
	%D%/causes.c %D%/causes.h \
	%D%/code.c %D%/code.h \
	%D%/collect.c %D%/collect.h \
	%D%/diff.c \
	%D%/elapsed.c %D%/elapsed.h \
	%D%/fold.c %D%/fold.h \
	%D%/json.c %D%/json.h \
	%D%/judge.c %D%/judge.h \
	%D%/lines.c %D%/lines.h \
	%D%/markup.c %D%/markup.h \
	%D%/merged_tree.c %D%/merged_tree.h \
	%D%/moves.c %D%/moves.h \
	%D%/names.c %D%/names.h \
	%D%/page.c %D%/page.h \
	%D%/rows.c %D%/rows.h \
	%D%/runs.c %D%/runs.h \
	%D%/state.c %D%/state.h \
	%D%/stats.c %D%/stats.h \
	%D%/summary.c %D%/summary.h \
	%D%/survey.c %D%/survey.h \
	%D%/tests.c %D%/tests.h
