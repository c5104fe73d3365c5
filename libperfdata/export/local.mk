libperfdata_a_SOURCES += \
	%D%/duckdb.c %D%/duckdb.h \
	%D%/export.c \
	%D%/firefox.c \
	%D%/flame.c %D%/flame.h \
	%D%/flame_page.c \
	%D%/flame_svg.c \
	%D%/flamegraph.c \
	%D%/fleet_folder.c %D%/fleet_folder.h \
	%D%/fleet_keys.c %D%/fleet_keys.h \
	%D%/fleet_tables.c %D%/fleet_tables.h \
	%D%/folded.c \
	%D%/markers.c %D%/markers.h \
	%D%/output.c %D%/output.h \
	%D%/parquet.c \
	%D%/pprof.c \
	%D%/script.c \
	%D%/speedscope.c \
	%D%/trace_expression.c %D%/trace_expression.h \
	%D%/trace_text.c %D%/trace_text.h
