libperfdata_a_SOURCES += \
	%D%/change.c %D%/change.h \
	%D%/copy.c %D%/copy.h \
	%D%/database.c %D%/database.h \
	%D%/history.c \
	%D%/rewrite.c %D%/rewrite.h \
	%D%/upgrade.c %D%/upgrade.h \
	%D%/file/commit.c %D%/file/commit.h \
	%D%/file/descriptor_vfs.c %D%/file/descriptor_vfs.h \
	%D%/file/erase.c %D%/file/erase.h \
	%D%/file/journal.c %D%/file/journal.h \
	%D%/file/page_file.c %D%/file/page_file.h \
	%D%/file/page_format.h \
	%D%/file/staging.c %D%/file/staging.h \
	%D%/file/wait.c %D%/file/wait.h \
	%D%/read/handle.c %D%/read/handle.h \
	%D%/read/load.c %D%/read/load.h \
	%D%/read/questions.c %D%/read/questions.h \
	%D%/read/read.c %D%/read/read.h \
	%D%/read/rows.c %D%/read/rows.h \
	%D%/read/stack_sql.c %D%/read/stack_sql.h \
	%D%/read/tasks.c %D%/read/tasks.h \
	%D%/schema/choice.c %D%/schema/choice.h \
	%D%/schema/pack.c %D%/schema/pack.h \
	%D%/schema/run_order.c %D%/schema/run_order.h \
	%D%/schema/schema.c %D%/schema/schema.h \
	%D%/schema/sql.c %D%/schema/sql.h \
	%D%/schema/tables.c %D%/schema/tables.h \
	%D%/write/fields.c %D%/write/fields.h \
	%D%/write/function_totals.c %D%/write/function_totals.h \
	%D%/write/pages.c %D%/write/pages.h \
	%D%/write/presence.c %D%/write/presence.h \
	%D%/write/save.c %D%/write/save.h \
	%D%/write/store.c %D%/write/store.h \
	%D%/write/writer.c %D%/write/writer.h
