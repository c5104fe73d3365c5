libperfdata_a_SOURCES += \
	%D%/census.c %D%/census.h \
	%D%/change.c %D%/change.h \
	%D%/choice.c %D%/choice.h \
	%D%/columns.c %D%/columns.h \
	%D%/commit.c %D%/commit.h \
	%D%/contents.c %D%/contents.h \
	%D%/copy.c %D%/copy.h \
	%D%/database.c %D%/database.h \
	%D%/descriptor_vfs.c %D%/descriptor_vfs.h \
	%D%/dictionary.c %D%/dictionary.h \
	%D%/erase.c %D%/erase.h \
	%D%/handle.c %D%/handle.h \
	%D%/history.c \
	%D%/index.c %D%/index.h \
	%D%/journal.c %D%/journal.h \
	%D%/load.c %D%/load.h \
	%D%/open.c %D%/open.h \
	%D%/pack.c %D%/pack.h \
	%D%/pages.c %D%/pages.h \
	%D%/presence.c %D%/presence.h \
	%D%/questions.c %D%/questions.h \
	%D%/read.c %D%/read.h \
	%D%/read_samples.c \
	%D%/reduce.c %D%/reduce.h \
	%D%/rewrite.c %D%/rewrite.h \
	%D%/rows.c %D%/rows.h \
	%D%/save.c %D%/save.h \
	%D%/save_names.c %D%/save_names.h \
	%D%/schema.c %D%/schema.h \
	%D%/script.h \
	%D%/sql.c %D%/sql.h \
	%D%/stack_sql.c %D%/stack_sql.h \
	%D%/staging.c %D%/staging.h \
	%D%/store.c %D%/store.h \
	%D%/tables.c %D%/tables.h \
	%D%/target.c %D%/target.h \
	%D%/upgrade.c %D%/upgrade.h \
	%D%/views.c %D%/views.h \
	%D%/wait.c %D%/wait.h \
	%D%/writer.c %D%/writer.h
