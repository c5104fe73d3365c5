PUBLIC_CPPFLAGS = -include config.h -I$(srcdir)/libperfdata/include
AM_CPPFLAGS = $(PUBLIC_CPPFLAGS) -I$(srcdir)/libperfdata -Ilibperfdata $(DEPS_CFLAGS) \
	-DEMBED_ROOT='"$(srcdir)/libperfdata"'
AM_CFLAGS = -std=gnu11 -pthread -fPIC -fno-semantic-interposition $(WARNING_CFLAGS) $(SANITIZER_CFLAGS)

EXTRA_DIST = debian scripts libperfdata/libperfdata.map \
	tests/data tests/pytest.ini tests/viewers/browser.js tests/viewers/package.json \
	tests/viewers/eslint.config.js

dist-hook:
	tar c -C $(srcdir) $$(cd $(srcdir) && echo tests/*.py tests/*/*.py) | tar x -C $(distdir)

# The library. It is compiled once, into an archive that the shared library, the program and the
# tests are linked from.

include_HEADERS = libperfdata/include/perfdata.h
pkginclude_HEADERS = \
	libperfdata/include/perfdata/database.h \
	libperfdata/include/perfdata/diff.h \
	libperfdata/include/perfdata/error.h \
	libperfdata/include/perfdata/export.h \
	libperfdata/include/perfdata/filter.h \
	libperfdata/include/perfdata/history.h \
	libperfdata/include/perfdata/import.h \
	libperfdata/include/perfdata/latency.h \
	libperfdata/include/perfdata/reader.h \
	libperfdata/include/perfdata/report.h \
	libperfdata/include/perfdata/samples.h \
	libperfdata/include/perfdata/summary.h \
	libperfdata/include/perfdata/trend.h \
	libperfdata/include/perfdata/view.h

if STATIC
lib_LIBRARIES = libperfdata.a
else
noinst_LIBRARIES = libperfdata.a
endif
LDADD = libperfdata.a $(DEPS_LIBS) $(CMOCKA_LIBS)
libperfdata_a_SOURCES =
include libperfdata/base/local.mk
include libperfdata/names/local.mk
include libperfdata/model/local.mk
include libperfdata/format/local.mk
include libperfdata/replay/local.mk
include libperfdata/objects/local.mk
include libperfdata/jit/local.mk
include libperfdata/unwind/local.mk
include libperfdata/dwarf/local.mk
include libperfdata/code/local.mk
include libperfdata/types/local.mk
include libperfdata/symbols/local.mk
include libperfdata/health/local.mk
include libperfdata/store/local.mk
include libperfdata/import/local.mk
include libperfdata/analysis/local.mk
include libperfdata/latency/local.mk
include libperfdata/summary/local.mk
include libperfdata/web/local.mk
include libperfdata/export/local.mk
include libperfdata/diff/local.mk
include libperfdata/trend/local.mk
include libperfdata/view/local.mk

# Files that are compiled in, and generated code.

SQL_FILES = libperfdata/store/schema/format1.sql libperfdata/store/schema/schema.sql libperfdata/store/schema/views.sql
EXTRA_DIST += $(SQL_FILES)
libperfdata/store/upgrade.o libperfdata/store/schema/schema.o: $(SQL_FILES)
$(extension_perfdata_so_OBJECTS): $(SQL_FILES)

WEB_FILES = \
	libperfdata/web/address.js libperfdata/web/boxes.js libperfdata/web/colours.js \
	libperfdata/web/columns.js libperfdata/web/commands.js libperfdata/web/compare_tab.js \
	libperfdata/web/dom.js libperfdata/web/empty_view.js libperfdata/web/explorer.css \
	libperfdata/web/explorer.html libperfdata/web/explorer.js libperfdata/web/filter.js \
	libperfdata/web/flame.js libperfdata/web/flame_layout.js libperfdata/web/flame_painter.js \
	libperfdata/web/flame_tab.js libperfdata/web/format.js libperfdata/web/functions_tab.js \
	libperfdata/web/heading.js libperfdata/web/heatmap.js libperfdata/web/history_tab.js \
	libperfdata/web/icon.svg libperfdata/web/known.js libperfdata/web/matcher.js \
	libperfdata/web/moment.js libperfdata/web/overview.js libperfdata/web/page.css \
	libperfdata/web/page.js libperfdata/web/ranges.js libperfdata/web/runs.js \
	libperfdata/web/server.js libperfdata/web/source_tab.js libperfdata/web/spans_tab.js \
	libperfdata/web/sql_tab.js libperfdata/web/steps.js libperfdata/web/summary_tab.js \
	libperfdata/web/table.js libperfdata/web/time.js libperfdata/web/timeline.js \
	libperfdata/web/timeline_painter.js libperfdata/web/timeline_rows.js \
	libperfdata/web/tooltip.js libperfdata/web/tracks.js libperfdata/web/tree_tab.js \
	libperfdata/web/waits_tab.js
EXTRA_DIST += $(WEB_FILES)
libperfdata/web/files.o: $(WEB_FILES)

PROTO_CODE = libperfdata/export/pprof.pb-c.c libperfdata/export/pprof.pb-c.h \
	libperfdata/format/simpleperf.pb-c.c libperfdata/format/simpleperf.pb-c.h
nodist_libperfdata_a_SOURCES = $(PROTO_CODE)
libperfdata/export/pprof.o: libperfdata/export/pprof.pb-c.h
libperfdata/format/simpleperf.o: libperfdata/format/simpleperf.pb-c.h
CLEANFILES = $(PROTO_CODE)
EXTRA_DIST += libperfdata/export/pprof.proto libperfdata/format/simpleperf.proto

COMPILE_PROTO = $(AM_V_GEN)$(MKDIR_P) $(@D) && \
	$(PROTOC_C) -I$(srcdir)/libperfdata --c_out=libperfdata $(srcdir)/$(@:.pb-c.c=.proto)
libperfdata/export/pprof.pb-c.h: libperfdata/export/pprof.pb-c.c
libperfdata/export/pprof.pb-c.c: libperfdata/export/pprof.proto
	$(COMPILE_PROTO)
libperfdata/format/simpleperf.pb-c.h: libperfdata/format/simpleperf.pb-c.c
libperfdata/format/simpleperf.pb-c.c: libperfdata/format/simpleperf.proto
	$(COMPILE_PROTO)

# Automake links a shared object as it does a program. A release that adds functions raises the
# second number.

SONAME = libperfdata.so.1
shareddir = $(libdir)
extensiondir = $(pkglibdir)
if SHARED
shared_PROGRAMS = libperfdata.so.1.3.0
extension_PROGRAMS = extension/perfdata.so

install-data-hook:
	ln -sf $(shared_PROGRAMS) $(DESTDIR)$(libdir)/$(SONAME)
	ln -sf $(SONAME) $(DESTDIR)$(libdir)/libperfdata.so

uninstall-hook:
	rm -f $(DESTDIR)$(libdir)/$(SONAME) $(DESTDIR)$(libdir)/libperfdata.so
endif
libperfdata_so_1_3_0_SOURCES =
libperfdata_so_1_3_0_LDADD = $(libperfdata_a_OBJECTS) $(DEPS_LIBS)
libperfdata_so_1_3_0_LDFLAGS = -shared -Wl,-soname,$(SONAME) \
	-Wl,--version-script=$(srcdir)/libperfdata/libperfdata.map
libperfdata_so_1_3_0_DEPENDENCIES = $(libperfdata_a_OBJECTS) libperfdata/libperfdata.map

# The SQLite extension links with no SQLite of its own. The files that call SQLite are compiled
# again for it, and the others come from the archive.

extension_perfdata_so_CPPFLAGS = $(AM_CPPFLAGS) -DPD_EXTENSION
extension_perfdata_so_LDADD = libperfdata.a -lunistring -lm
extension_perfdata_so_LDFLAGS = -shared -Wl,-z,defs \
	-Wl,--version-script=$(srcdir)/libperfdata/extension/extension.map
extension_perfdata_so_SOURCES = libperfdata/extension/extension.c \
	libperfdata/store/schema/choice.c libperfdata/store/write/store.c libperfdata/store/read/handle.c \
	libperfdata/store/read/load.c libperfdata/store/read/read.c libperfdata/store/schema/schema.c \
	libperfdata/store/schema/sql.c libperfdata/store/read/stack_sql.c libperfdata/store/upgrade.c \
	libperfdata/store/write/writer.c libperfdata/store/write/pages.c libperfdata/store/schema/tables.c \
	libperfdata/store/file/journal.c libperfdata/store/file/page_file.c libperfdata/store/read/tasks.c
EXTRA_DIST += libperfdata/extension/extension.map

pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = libperfdata/libperfdata.pc

# The program sees only the public header. It holds its own copy of the library, so that it runs
# wherever it is installed.

bin_PROGRAMS = perfdata
perfdata_CPPFLAGS = $(PUBLIC_CPPFLAGS)
perfdata_LDADD = libperfdata.a $(DEPS_LIBS)
perfdata_SOURCES = \
	tools/annotate.c tools/children.c tools/children.h tools/cli.c tools/cli.h tools/compare.c \
	tools/diff.c tools/dump.c tools/export.c tools/filter.c tools/filter.h tools/history.c \
	tools/import.c tools/info.c tools/input.c tools/input.h tools/judging.c tools/judging.h \
	tools/latency.c tools/launcher.c tools/launcher.h tools/main.c tools/output.c tools/output.h \
	tools/perf.c tools/perf.h tools/perf_flags.c tools/perf_flags.h tools/probes.c \
	tools/probes.h tools/profile.c tools/profile.h tools/progress.c tools/progress.h \
	tools/query.c tools/record.c tools/recorder.c tools/recorder.h tools/report.c \
	tools/report_text.c tools/report_text.h tools/screen.c tools/screen.h tools/spans.c tools/summary.c tools/summary.h \
	tools/symbolize.c tools/table.c tools/table.h tools/tree_memory.c tools/tree_memory.h \
	tools/trend.c tools/view.c tools/warnings.c tools/warnings.h

# The manual, and examples.

if MAN_PAGES
man1_MANS = man/perfdata.1 $(COMMANDS:%=man/perfdata-%.1)
endif
COMMANDS = annotate compare diff dump export flamegraph import info latency list query record \
	reduce relabel remove report script spans summary symbolize trend view
CLEANFILES += $(man1_MANS)

$(man1_MANS): perfdata$(EXEEXT) scripts/man-page
	$(AM_V_GEN)$(MKDIR_P) man && $(srcdir)/scripts/man-page ./perfdata$(EXEEXT) $(docdir) \
		$$(basename $@ .1 | cut -s -d - -f 2) >$@.part && mv $@.part $@

nobase_dist_doc_DATA = \
	NEWS README.md examples/frames.c examples/records.c examples/slow.c examples/service.c \
	examples/build.mk doc/annotate.md doc/api.md \
	doc/architecture.md doc/ci.md doc/ci/github-actions.yml \
	doc/ci/perf.budget doc/commands.md doc/diff-method.md doc/exports.md doc/flamegraph.png \
	doc/fleet.md doc/fleet/clickhouse.sql doc/fleet/duckdb.sql doc/fleet/spark.sql \
	doc/guide.md doc/history.md doc/install.md doc/latency.md doc/limits.md doc/memory.md doc/performance.md \
	doc/queries.md doc/recording.md doc/reports.md doc/schema.md doc/summary.md doc/symbols.md \
	doc/trend.md doc/view.md doc/view.png

completiondir = $(datadir)/bash-completion/completions
dist_completion_DATA = completion/perfdata

# The benchmark, which times an example as the reader alone.

EXTRA_PROGRAMS = examples/records
CLEANFILES += $(EXTRA_PROGRAMS)
EXTRA_DIST += bench/derived bench/explore bench/fleet bench/gate bench/histories bench/keep_callchain.c bench/packer.c \
	bench/patterns.rs bench/record bench/run bench/stacks bench/workload.js bench/workload.py bench/workload.rs bench/workload.sh
BENCH_DIR = bench-data

.PHONY: bench
bench: all
	$(MAKE) $(AM_MAKEFLAGS) examples/records$(EXEEXT)
	$(srcdir)/bench/record $(BENCH_DIR)
	$(srcdir)/bench/run . $(BENCH_DIR)
	$(srcdir)/bench/explore . $(BENCH_DIR)/jit.data

# Tests. pytest runs the unit test programs too.

check_PROGRAMS = \
	tests/api/calls tests/api/samples tests/cuts tests/unit/containers tests/unit/diff_names \
	tests/unit/diff_judge tests/unit/expression tests/unit/order tests/unit/pages tests/unit/pool \
	tests/unit/space tests/unit/totals tests/unit/x86_shape tests/dwarf/libdw
EXTRA_DIST += tests/api/first_release.c tests/unit/random.h

# The driver is an archive, so that libFuzzer's main() takes its place when scripts/fuzz links it.
check_LIBRARIES = tests/fuzz/libdriver.a
tests_fuzz_libdriver_a_SOURCES = tests/fuzz/driver.c tests/fuzz/binary.h tests/fuzz/cells.h tests/fuzz/fuzz.h \
	tests/fuzz/history.h tests/fuzz/jit.h tests/fuzz/lookaside.h tests/fuzz/questions.h tests/fuzz/scratch.h
FUZZ_LIBS = tests/fuzz/libdriver.a $(LDADD)

check_PROGRAMS += \
	tests/fuzz/analysis tests/fuzz/branches tests/fuzz/change tests/fuzz/compressed tests/fuzz/database \
	tests/fuzz/dwarf tests/fuzz/excerpt tests/fuzz/exidx tests/fuzz/folded tests/fuzz/import \
	tests/fuzz/jitdump tests/fuzz/kallsyms tests/fuzz/linkage tests/fuzz/names tests/fuzz/packs \
	tests/fuzz/perf_map tests/fuzz/print_format tests/fuzz/question tests/fuzz/reader tests/fuzz/replay \
	tests/fuzz/run_order tests/fuzz/simpleperf tests/fuzz/span_file tests/fuzz/tracing tests/fuzz/types \
	tests/fuzz/unwind tests/fuzz/walk
tests_fuzz_analysis_LDADD = $(FUZZ_LIBS)
tests_fuzz_branches_LDADD = $(FUZZ_LIBS)
tests_fuzz_change_LDADD = $(FUZZ_LIBS)
tests_fuzz_compressed_LDADD = $(FUZZ_LIBS)
tests_fuzz_database_LDADD = $(FUZZ_LIBS)
tests_fuzz_dwarf_LDADD = $(FUZZ_LIBS)
tests_fuzz_excerpt_LDADD = $(FUZZ_LIBS)
tests_fuzz_exidx_LDADD = $(FUZZ_LIBS)
tests_fuzz_folded_LDADD = $(FUZZ_LIBS)
tests_fuzz_import_LDADD = $(FUZZ_LIBS)
tests_fuzz_jitdump_LDADD = $(FUZZ_LIBS)
tests_fuzz_kallsyms_LDADD = $(FUZZ_LIBS)
tests_fuzz_linkage_LDADD = $(FUZZ_LIBS)
tests_fuzz_names_LDADD = $(FUZZ_LIBS)
tests_fuzz_packs_LDADD = $(FUZZ_LIBS)
tests_fuzz_perf_map_LDADD = $(FUZZ_LIBS)
tests_fuzz_print_format_LDADD = $(FUZZ_LIBS)
tests_fuzz_question_LDADD = $(FUZZ_LIBS)
tests_fuzz_reader_LDADD = $(FUZZ_LIBS)
tests_fuzz_replay_LDADD = $(FUZZ_LIBS)
tests_fuzz_run_order_LDADD = $(FUZZ_LIBS)
tests_fuzz_simpleperf_LDADD = $(FUZZ_LIBS)
tests_fuzz_span_file_LDADD = $(FUZZ_LIBS)
tests_fuzz_tracing_LDADD = $(FUZZ_LIBS)
tests_fuzz_types_LDADD = $(FUZZ_LIBS)
tests_fuzz_unwind_LDADD = $(FUZZ_LIBS)
tests_fuzz_walk_LDADD = $(FUZZ_LIBS)

check-local:
	PYTHONDONTWRITEBYTECODE=1 PERFDATA_BUILD=. $(PYTEST) $(PYTEST_FLAGS) $(srcdir)/tests
