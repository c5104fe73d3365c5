libperfdata_a_SOURCES += \
	%D%/assertions.c %D%/assertions.h \
	%D%/code.c %D%/code.h \
	%D%/collect.c %D%/collect.h \
	%D%/diff.c \
	%D%/explain.c %D%/explain.h \
	%D%/fold.c %D%/fold.h \
	%D%/joint.c %D%/joint.h \
	%D%/json.c %D%/json.h \
	%D%/judge.c %D%/judge.h \
	%D%/lines.c %D%/lines.h \
	%D%/looks.c %D%/looks.h \
	%D%/markup.c %D%/markup.h \
	%D%/measure.c %D%/measure.h \
	%D%/moves.c %D%/moves.h \
	%D%/names.c %D%/names.h \
	%D%/page.c %D%/page.h \
	%D%/sides.c %D%/sides.h \
	%D%/state.c %D%/state.h \
	%D%/stats.c %D%/stats.h \
	%D%/summary.c %D%/summary.h \
	%D%/survey.c %D%/survey.h \
	%D%/table.c %D%/table.h \
	%D%/tests.c %D%/tests.h \
	%D%/thresholds.h
