ACLOCAL_AMFLAGS = -I m4

PUBLIC_CPPFLAGS = -include config.h -I$(srcdir)/libperfdata/include
AM_CPPFLAGS = $(PUBLIC_CPPFLAGS) -I$(srcdir)/libperfdata -Ilibperfdata $(DEPS_CFLAGS) \
	-DEMBED_ROOT='"$(srcdir)/libperfdata"'
AM_CFLAGS = -std=gnu11 -pthread -fno-semantic-interposition $(WARNING_CFLAGS) $(SANITIZER_CFLAGS)

EXTRA_DIST = debian scripts libperfdata/libperfdata.map \
	tests/data tests/pytest.ini tests/viewers/browser.js tests/viewers/package.json \
	tests/viewers/eslint.config.js

dist-hook:
	tar c -C $(srcdir) $$(cd $(srcdir) && echo tests/*.py tests/*/*.py) | tar x -C $(distdir)

# The library. Unit tests link the inner archive, whose internal names are visible.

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
	libperfdata/include/perfdata/trend.h \
	libperfdata/include/perfdata/view.h

noinst_LTLIBRARIES = libinner.la
libinner_la_LIBADD = $(DEPS_LIBS)
libinner_la_SOURCES = \
	libperfdata/base/arena.c libperfdata/base/arena.h libperfdata/base/base.h \
	libperfdata/base/bytes.h libperfdata/base/compress.c libperfdata/base/compress.h \
	libperfdata/base/cursor.h libperfdata/base/embed.h libperfdata/base/error.c \
	libperfdata/base/escape.c libperfdata/base/escape.h libperfdata/base/figures.c \
	libperfdata/base/figures.h libperfdata/base/file.c libperfdata/base/file.h \
	libperfdata/base/json.c libperfdata/base/json.h libperfdata/base/lines.h \
	libperfdata/base/locale.h libperfdata/base/map.c libperfdata/base/map.h \
	libperfdata/base/memory.c libperfdata/base/pool.c libperfdata/base/pool.h \
	libperfdata/base/progress.h libperfdata/base/ranges.h libperfdata/base/sort.c \
	libperfdata/base/sort.h libperfdata/base/stop.h libperfdata/base/tabulate.c \
	libperfdata/base/tabulate.h libperfdata/base/text.c libperfdata/base/text.h \
	libperfdata/base/unpack.c libperfdata/base/unpack.h libperfdata/base/vec.h \
	libperfdata/names/brackets.c libperfdata/names/brackets.h libperfdata/names/captions.c \
	libperfdata/names/captions.h libperfdata/names/copied.c libperfdata/names/copied.h \
	libperfdata/names/pieces.c libperfdata/names/pieces.h libperfdata/names/scripts.c \
	libperfdata/names/scripts.h libperfdata/names/short.c libperfdata/names/short.h \
	libperfdata/names/suffix.c libperfdata/names/suffix.h libperfdata/names/tidy.c \
	libperfdata/names/tidy.h \
	libperfdata/model/calls.c libperfdata/model/calls.h libperfdata/model/event_names.c \
	libperfdata/model/event_names.h libperfdata/model/facts.h libperfdata/model/object.c \
	libperfdata/model/object.h libperfdata/model/pattern.c libperfdata/model/pattern.h \
	libperfdata/model/profile.c libperfdata/model/profile.h libperfdata/model/recording.h \
	libperfdata/model/samples.c libperfdata/model/samples.h libperfdata/model/shown.c \
	libperfdata/model/shown.h libperfdata/model/sink.c libperfdata/model/sink.h \
	libperfdata/model/snapshot.c libperfdata/model/snapshot.h libperfdata/model/stacks.c \
	libperfdata/model/stacks.h libperfdata/model/sum.c libperfdata/model/sum.h \
	libperfdata/model/value.h libperfdata/model/waits.c libperfdata/model/waits.h \
	libperfdata/model/weights.h \
	libperfdata/format/abi.h libperfdata/format/chunk.c libperfdata/format/chunk.h \
	libperfdata/format/container.c libperfdata/format/data_source.c \
	libperfdata/format/data_source.h libperfdata/format/describe.c libperfdata/format/features.c \
	libperfdata/format/header.c libperfdata/format/header.h libperfdata/format/layout.c \
	libperfdata/format/layout.h libperfdata/format/lease.c libperfdata/format/lease.h \
	libperfdata/format/reader.c libperfdata/format/reader.h libperfdata/format/record.c \
	libperfdata/format/record.h libperfdata/format/record_types.c \
	libperfdata/format/record_types.h libperfdata/format/sample.c libperfdata/format/sniff.c \
	libperfdata/format/stream.c libperfdata/format/stream.h libperfdata/format/syscall_names.c \
	libperfdata/format/syscall_names.h libperfdata/format/tracing.c libperfdata/format/tracing.h \
	libperfdata/replay/kernel_map.c libperfdata/replay/kernel_map.h libperfdata/replay/machine.c \
	libperfdata/replay/machine.h libperfdata/replay/mmap.c libperfdata/replay/order.c \
	libperfdata/replay/order.h libperfdata/replay/scene.c libperfdata/replay/scene.h \
	libperfdata/replay/space.c libperfdata/replay/space.h \
	libperfdata/objects/binary.c libperfdata/objects/debug_file.c \
	libperfdata/objects/debuginfod.c libperfdata/objects/debuginfod.h libperfdata/objects/elf.c \
	libperfdata/objects/elf.h libperfdata/objects/finder.c libperfdata/objects/finder.h \
	libperfdata/objects/folder_index.c libperfdata/objects/folder_index.h \
	libperfdata/objects/function_starts.c libperfdata/objects/function_starts.h \
	libperfdata/objects/go_table.c libperfdata/objects/go_table.h libperfdata/objects/module.c \
	libperfdata/objects/module.h libperfdata/objects/pinned_file.c \
	libperfdata/objects/pinned_file.h libperfdata/objects/section.c \
	libperfdata/objects/section.h libperfdata/objects/segments.c libperfdata/objects/segments.h \
	libperfdata/objects/source_file.c libperfdata/objects/source_file.h \
	libperfdata/objects/zip.c libperfdata/objects/zip.h \
	libperfdata/jit/file.c libperfdata/jit/file.h libperfdata/jit/jit.c libperfdata/jit/jit.h \
	libperfdata/jit/jitdump.c libperfdata/jit/jitdump.h libperfdata/jit/late.c \
	libperfdata/jit/late.h libperfdata/jit/perf_map.c libperfdata/jit/perf_map.h \
	libperfdata/jit/runtime.c libperfdata/jit/runtime.h libperfdata/jit/source.c \
	libperfdata/jit/source.h libperfdata/jit/view.c libperfdata/jit/view.h \
	libperfdata/unwind/arch.h libperfdata/unwind/arm64.c libperfdata/unwind/batch.c \
	libperfdata/unwind/batch.h libperfdata/unwind/builder.c libperfdata/unwind/builder.h \
	libperfdata/unwind/cfi.c libperfdata/unwind/cfi.h libperfdata/unwind/depth.c \
	libperfdata/unwind/depth.h libperfdata/unwind/expression.c libperfdata/unwind/frame_entry.c \
	libperfdata/unwind/frame_entry.h libperfdata/unwind/frame_program.c \
	libperfdata/unwind/frame_table.c libperfdata/unwind/frame_table.h \
	libperfdata/unwind/framer.c libperfdata/unwind/framer.h libperfdata/unwind/frames.c \
	libperfdata/unwind/frames.h libperfdata/unwind/i386.c libperfdata/unwind/powerpc.c \
	libperfdata/unwind/rules.c libperfdata/unwind/rules.h libperfdata/unwind/stacker.c \
	libperfdata/unwind/stacker.h libperfdata/unwind/tracer.c libperfdata/unwind/tracer.h \
	libperfdata/unwind/unwind.c libperfdata/unwind/unwind.h libperfdata/unwind/unwinder.c \
	libperfdata/unwind/unwinder.h libperfdata/unwind/walk.c libperfdata/unwind/walk.h \
	libperfdata/unwind/x86.h libperfdata/unwind/x86_64.c \
	libperfdata/dwarf/code_ranges.c libperfdata/dwarf/code_ranges.h \
	libperfdata/dwarf/containers.c libperfdata/dwarf/containers.h libperfdata/dwarf/dwarf.c \
	libperfdata/dwarf/dwarf.h libperfdata/dwarf/entry.c libperfdata/dwarf/entry.h \
	libperfdata/dwarf/file.c libperfdata/dwarf/file.h libperfdata/dwarf/form.c \
	libperfdata/dwarf/form.h libperfdata/dwarf/line_table.c libperfdata/dwarf/line_table.h \
	libperfdata/dwarf/split.c libperfdata/dwarf/split.h \
	libperfdata/code/arm64.c libperfdata/code/arm64.h libperfdata/code/excerpt.c \
	libperfdata/code/excerpt.h libperfdata/code/exits.c libperfdata/code/exits.h \
	libperfdata/code/fingerprint.c libperfdata/code/fingerprint.h libperfdata/code/instruction.h \
	libperfdata/code/listing.c libperfdata/code/listing.h libperfdata/code/parcel.c \
	libperfdata/code/parcel.h libperfdata/code/x86.c libperfdata/code/x86.h \
	libperfdata/code/x86_shape.c libperfdata/code/x86_shape.h \
	libperfdata/symbols/cutter.c libperfdata/symbols/cutter.h libperfdata/symbols/demangle.c \
	libperfdata/symbols/demangle.h libperfdata/symbols/dwarf_names.c \
	libperfdata/symbols/dwarf_names.h libperfdata/symbols/elf_symbols.c \
	libperfdata/symbols/iberty.c libperfdata/symbols/iberty.h libperfdata/symbols/jit_names.c \
	libperfdata/symbols/jit_names.h libperfdata/symbols/kallsyms.c \
	libperfdata/symbols/kallsyms.h libperfdata/symbols/kernel.c libperfdata/symbols/kernel.h \
	libperfdata/symbols/name_buffer.h libperfdata/symbols/names.c libperfdata/symbols/names.h \
	libperfdata/symbols/namesakes.c libperfdata/symbols/namesakes.h libperfdata/symbols/native.c \
	libperfdata/symbols/native.h libperfdata/symbols/origin.c libperfdata/symbols/origin.h \
	libperfdata/symbols/place.h libperfdata/symbols/plt.c libperfdata/symbols/qualified.c \
	libperfdata/symbols/qualified.h libperfdata/symbols/resolver.c \
	libperfdata/symbols/resolver.h libperfdata/symbols/shelf.c libperfdata/symbols/shelf.h \
	libperfdata/symbols/strtab.c libperfdata/symbols/strtab.h libperfdata/symbols/symbolizer.c \
	libperfdata/symbols/symbolizer.h libperfdata/symbols/table.c libperfdata/symbols/table.h \
	libperfdata/health/evidence.h libperfdata/health/files.c libperfdata/health/files.h \
	libperfdata/health/findings.c libperfdata/health/findings.h libperfdata/health/health.c \
	libperfdata/health/health.h libperfdata/health/jit.c libperfdata/health/jit.h \
	libperfdata/health/kernel.c libperfdata/health/kernel.h libperfdata/health/sampling.c \
	libperfdata/health/sampling.h libperfdata/health/stacks.c libperfdata/health/stacks.h \
	libperfdata/health/unnamed.c libperfdata/health/unnamed.h \
	libperfdata/store/append_vfs.c libperfdata/store/append_vfs.h libperfdata/store/census.c \
	libperfdata/store/census.h libperfdata/store/change.c libperfdata/store/change.h \
	libperfdata/store/choice.c libperfdata/store/choice.h libperfdata/store/contents.c \
	libperfdata/store/contents.h libperfdata/store/copy.c libperfdata/store/copy.h \
	libperfdata/store/database.c libperfdata/store/database.h libperfdata/store/descriptor_vfs.c \
	libperfdata/store/descriptor_vfs.h libperfdata/store/dictionary.c \
	libperfdata/store/dictionary.h libperfdata/store/format1.c libperfdata/store/format1.h \
	libperfdata/store/handle.c libperfdata/store/handle.h libperfdata/store/history.c \
	libperfdata/store/index.c libperfdata/store/index.h libperfdata/store/load.c \
	libperfdata/store/load.h libperfdata/store/open.c libperfdata/store/open.h \
	libperfdata/store/pack.c libperfdata/store/pack.h libperfdata/store/pages.c \
	libperfdata/store/pages.h libperfdata/store/plain_file.h libperfdata/store/presence.c \
	libperfdata/store/presence.h libperfdata/store/questions.c libperfdata/store/questions.h \
	libperfdata/store/read.c libperfdata/store/read.h libperfdata/store/read_samples.c \
	libperfdata/store/reduce.c libperfdata/store/reduce.h libperfdata/store/rewrite.c \
	libperfdata/store/rewrite.h libperfdata/store/rows.c libperfdata/store/rows.h \
	libperfdata/store/save.c libperfdata/store/save.h libperfdata/store/save_names.c \
	libperfdata/store/save_names.h libperfdata/store/schema.c libperfdata/store/schema.h \
	libperfdata/store/script.h libperfdata/store/sql.c libperfdata/store/sql.h \
	libperfdata/store/stack_sql.c libperfdata/store/stack_sql.h libperfdata/store/store.c \
	libperfdata/store/store.h libperfdata/store/tables.c libperfdata/store/tables.h \
	libperfdata/store/target.c libperfdata/store/target.h libperfdata/store/upgrade.c \
	libperfdata/store/upgrade.h libperfdata/store/views.c libperfdata/store/views.h \
	libperfdata/store/wait.c libperfdata/store/wait.h libperfdata/store/writer.c \
	libperfdata/store/writer.h \
	libperfdata/import/contents.c libperfdata/import/contents.h libperfdata/import/deferred.c \
	libperfdata/import/deferred.h libperfdata/import/describe.c libperfdata/import/describe.h \
	libperfdata/import/details.c libperfdata/import/details.h libperfdata/import/events.c \
	libperfdata/import/events.h libperfdata/import/folded.c libperfdata/import/folded.h \
	libperfdata/import/gaps.c libperfdata/import/gaps.h libperfdata/import/import.c \
	libperfdata/import/off_cpu.c libperfdata/import/off_cpu.h libperfdata/import/options.c \
	libperfdata/import/options.h libperfdata/import/queue.c libperfdata/import/queue.h \
	libperfdata/import/recording.c libperfdata/import/recording.h libperfdata/import/samples.c \
	libperfdata/import/samples.h libperfdata/import/spans.c libperfdata/import/spans.h \
	libperfdata/import/stream.c libperfdata/import/symbolize.c libperfdata/import/syscalls.c \
	libperfdata/import/syscalls.h libperfdata/import/tasks.c libperfdata/import/tasks.h \
	libperfdata/analysis/draft.c libperfdata/analysis/draft.h libperfdata/analysis/events.c \
	libperfdata/analysis/events.h libperfdata/analysis/groups.c libperfdata/analysis/groups.h \
	libperfdata/analysis/ledger.c libperfdata/analysis/ledger.h libperfdata/analysis/loading.c \
	libperfdata/analysis/parts.c libperfdata/analysis/parts.h libperfdata/analysis/regroup.c \
	libperfdata/analysis/regroup.h libperfdata/analysis/report.c libperfdata/analysis/report.h \
	libperfdata/analysis/report_calls.c libperfdata/analysis/report_instructions.c \
	libperfdata/analysis/report_lists.c libperfdata/analysis/report_rows.c \
	libperfdata/analysis/report_source.c libperfdata/analysis/report_tree.c \
	libperfdata/analysis/reshape.c libperfdata/analysis/reshape.h libperfdata/analysis/samples.c \
	libperfdata/analysis/scan.c libperfdata/analysis/scope.h libperfdata/analysis/search.c \
	libperfdata/analysis/search.h libperfdata/analysis/selection.c \
	libperfdata/analysis/selection.h libperfdata/analysis/sources.c \
	libperfdata/analysis/sources.h libperfdata/analysis/subtree.c libperfdata/analysis/subtree.h \
	libperfdata/analysis/syscalls.c libperfdata/analysis/syscalls.h \
	libperfdata/analysis/system.c libperfdata/analysis/system.h libperfdata/analysis/totals.c \
	libperfdata/analysis/totals.h libperfdata/analysis/transform.c \
	libperfdata/analysis/transform.h libperfdata/analysis/tree.c libperfdata/analysis/tree.h \
	libperfdata/analysis/waiters.c libperfdata/analysis/waiters.h \
	libperfdata/latency/delays.c libperfdata/latency/delays.h libperfdata/latency/latency.c \
	libperfdata/latency/locks.c libperfdata/latency/locks.h libperfdata/latency/stalls.c \
	libperfdata/latency/stalls.h libperfdata/latency/tallies.c libperfdata/latency/tallies.h \
	libperfdata/web/files.c libperfdata/web/files.h \
	libperfdata/export/duckdb.c libperfdata/export/duckdb.h libperfdata/export/export.c \
	libperfdata/export/firefox.c libperfdata/export/flame.c libperfdata/export/flame.h \
	libperfdata/export/flame_html.c libperfdata/export/flame_json.c \
	libperfdata/export/flame_svg.c libperfdata/export/flamegraph.c \
	libperfdata/export/fleet_folder.c libperfdata/export/fleet_folder.h \
	libperfdata/export/fleet_keys.c libperfdata/export/fleet_keys.h libperfdata/export/folded.c \
	libperfdata/export/formats.h libperfdata/export/grapher.c libperfdata/export/grapher.h \
	libperfdata/export/markers.c libperfdata/export/markers.h libperfdata/export/output.c \
	libperfdata/export/output.h libperfdata/export/page.c libperfdata/export/page.h \
	libperfdata/export/parquet.c libperfdata/export/pieces.c libperfdata/export/pieces.h \
	libperfdata/export/pprof.c libperfdata/export/script.c libperfdata/export/speedscope.c \
	libperfdata/export/trace_expression.c libperfdata/export/trace_expression.h \
	libperfdata/export/trace_text.c libperfdata/export/trace_text.h \
	libperfdata/diff/assertions.c libperfdata/diff/assertions.h libperfdata/diff/code.c \
	libperfdata/diff/code.h libperfdata/diff/collect.c libperfdata/diff/collect.h \
	libperfdata/diff/diff.c libperfdata/diff/explain.c libperfdata/diff/explain.h \
	libperfdata/diff/fold.c libperfdata/diff/fold.h libperfdata/diff/joint.c \
	libperfdata/diff/joint.h libperfdata/diff/json.c libperfdata/diff/json.h \
	libperfdata/diff/judge.c libperfdata/diff/judge.h libperfdata/diff/lines.c \
	libperfdata/diff/lines.h libperfdata/diff/looks.c libperfdata/diff/looks.h \
	libperfdata/diff/markup.c libperfdata/diff/markup.h libperfdata/diff/measure.c \
	libperfdata/diff/measure.h libperfdata/diff/moves.c libperfdata/diff/moves.h \
	libperfdata/diff/names.c libperfdata/diff/names.h libperfdata/diff/page.c \
	libperfdata/diff/page.h libperfdata/diff/sides.c libperfdata/diff/sides.h \
	libperfdata/diff/state.c libperfdata/diff/state.h libperfdata/diff/stats.c \
	libperfdata/diff/stats.h libperfdata/diff/summary.c libperfdata/diff/summary.h \
	libperfdata/diff/survey.c libperfdata/diff/survey.h libperfdata/diff/table.c \
	libperfdata/diff/table.h libperfdata/diff/tests.c libperfdata/diff/tests.h \
	libperfdata/diff/thresholds.h \
	libperfdata/trend/changes.c libperfdata/trend/changes.h libperfdata/trend/history.c \
	libperfdata/trend/history.h libperfdata/trend/json.c libperfdata/trend/plot.c \
	libperfdata/trend/plot.h libperfdata/trend/segments.c libperfdata/trend/segments.h \
	libperfdata/trend/state.h libperfdata/trend/trend.c libperfdata/trend/write.c \
	libperfdata/trend/write.h \
	libperfdata/view/answer.h libperfdata/view/cache.c libperfdata/view/cache.h \
	libperfdata/view/comparison.c libperfdata/view/explorer.c libperfdata/view/explorer.h \
	libperfdata/view/functions.c libperfdata/view/functions.h libperfdata/view/graph.c \
	libperfdata/view/moment.c libperfdata/view/question.c libperfdata/view/question.h \
	libperfdata/view/server.c libperfdata/view/tables.c libperfdata/view/timeline.c \
	libperfdata/view/tracks.c libperfdata/view/tracks.h

# Files that are compiled in, and generated code.

SQL_FILES = libperfdata/store/format1.sql libperfdata/store/format1_views.sql \
	libperfdata/store/schema.sql libperfdata/store/views.sql
EXTRA_DIST += $(SQL_FILES)
libperfdata/store/format1.lo libperfdata/store/schema.lo libperfdata/store/views.lo: $(SQL_FILES)
$(extension_perfdata_la_OBJECTS): $(SQL_FILES)

WEB_FILES = \
	libperfdata/web/address.js libperfdata/web/boxes.js libperfdata/web/colours.js \
	libperfdata/web/commands.js libperfdata/web/compare_tab.js libperfdata/web/dom.js \
	libperfdata/web/explorer.css libperfdata/web/explorer.html libperfdata/web/explorer.js \
	libperfdata/web/filter.js libperfdata/web/flame.js libperfdata/web/flame_layout.js \
	libperfdata/web/flame_painter.js libperfdata/web/flame_tab.js libperfdata/web/format.js \
	libperfdata/web/functions_tab.js libperfdata/web/heading.js libperfdata/web/heatmap.js \
	libperfdata/web/icon.svg libperfdata/web/matcher.js libperfdata/web/moment.js \
	libperfdata/web/page.css libperfdata/web/page.js libperfdata/web/ranges.js \
	libperfdata/web/server.js libperfdata/web/source_tab.js libperfdata/web/sql_tab.js \
	libperfdata/web/steps.js libperfdata/web/table.js libperfdata/web/time.js \
	libperfdata/web/timeline.js libperfdata/web/timeline_painter.js \
	libperfdata/web/timeline_rows.js libperfdata/web/tooltip.js libperfdata/web/tracks.js \
	libperfdata/web/tree_tab.js
EXTRA_DIST += $(WEB_FILES)
libperfdata/web/files.lo: $(WEB_FILES)

PPROF_CODE = libperfdata/export/pprof.pb-c.c libperfdata/export/pprof.pb-c.h
nodist_libinner_la_SOURCES = $(PPROF_CODE)
BUILT_SOURCES = $(PPROF_CODE)
CLEANFILES = $(PPROF_CODE)
EXTRA_DIST += libperfdata/export/pprof.proto

libperfdata/export/pprof.pb-c.h: libperfdata/export/pprof.pb-c.c
libperfdata/export/pprof.pb-c.c: libperfdata/export/pprof.proto
	$(AM_V_GEN)$(MKDIR_P) libperfdata/export && \
	$(PROTOC_C) -I$(srcdir)/libperfdata --c_out=libperfdata $(srcdir)/libperfdata/export/pprof.proto

lib_LTLIBRARIES = libperfdata.la
libperfdata_la_SOURCES =
libperfdata_la_LIBADD = libinner.la
libperfdata_la_LDFLAGS = -version-info 2:0:1 \
	-Wl,--version-script=$(srcdir)/libperfdata/libperfdata.map
EXTRA_libperfdata_la_DEPENDENCIES = libperfdata/libperfdata.map

# The SQLite extension. It links with no SQLite of its own.

if SHARED
pkglib_LTLIBRARIES = extension/perfdata.la
endif
extension_perfdata_la_CPPFLAGS = $(AM_CPPFLAGS) -DPD_EXTENSION
extension_perfdata_la_LIBADD = -lunistring
extension_perfdata_la_LDFLAGS = -module -shared -avoid-version -no-undefined \
	-export-symbols-regex '^sqlite3_perfdata_init$$'
extension_perfdata_la_SOURCES = libperfdata/extension/extension.c \
	libperfdata/base/arena.c libperfdata/base/error.c libperfdata/base/map.c \
	libperfdata/base/memory.c libperfdata/base/sort.c libperfdata/names/suffix.c \
	libperfdata/base/text.c libperfdata/names/brackets.c libperfdata/names/pieces.c \
	libperfdata/names/scripts.c libperfdata/names/short.c libperfdata/names/tidy.c \
	libperfdata/model/event_names.c libperfdata/model/object.c \
	libperfdata/model/pattern.c libperfdata/model/profile.c libperfdata/model/samples.c \
	libperfdata/model/snapshot.c libperfdata/store/format1.c libperfdata/store/handle.c \
	libperfdata/store/load.c libperfdata/store/pack.c libperfdata/store/read.c \
	libperfdata/store/read_samples.c libperfdata/store/schema.c libperfdata/store/sql.c \
	libperfdata/store/stack_sql.c libperfdata/store/tables.c libperfdata/store/views.c

pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = libperfdata/libperfdata.pc

# The program sees only the public header. It holds its own copy of the library, so that it runs
# wherever it is installed.

bin_PROGRAMS = perfdata
perfdata_CPPFLAGS = $(PUBLIC_CPPFLAGS)
perfdata_LDADD = libinner.la $(TOOL_LIBS)
perfdata_SOURCES = \
	tools/annotate.c tools/annotate_text.c tools/annotate_text.h tools/children.c \
	tools/children.h tools/cli.c tools/cli.h tools/compare.c tools/diff.c tools/diff_budget.c \
	tools/diff_budget.h tools/dump.c tools/export.c tools/filter.c tools/filter.h \
	tools/history.c tools/import.c tools/info.c tools/input.c tools/input.h tools/judging.c \
	tools/judging.h tools/latency.c tools/latency_text.c tools/latency_text.h \
	tools/lock_notice.c tools/lock_notice.h tools/main.c tools/output.c tools/output.h \
	tools/outputs.c tools/outputs.h tools/progress.c tools/progress.h tools/query.c \
	tools/recorder.c tools/recorder.h tools/report.c tools/report_text.c tools/report_text.h \
	tools/screen.c tools/screen.h tools/subject.c tools/subject.h tools/symbolize.c \
	tools/table.c tools/table.h tools/terminal.c tools/terminal.h tools/trend.c tools/view.c

# The manual, and examples.

if MAN_PAGES
man1_MANS = man/perfdata.1 $(COMMANDS:%=man/perfdata-%.1)
endif
COMMANDS = annotate compare diff dump export flamegraph import info latency list query reduce \
	relabel remove report script symbolize trend view
CLEANFILES += $(man1_MANS)

$(man1_MANS): perfdata$(EXEEXT) scripts/man-page
	$(AM_V_GEN)$(MKDIR_P) man && $(srcdir)/scripts/man-page ./perfdata$(EXEEXT) $(docdir) \
		$$(basename $@ .1 | cut -s -d - -f 2) >$@.part && mv $@.part $@

nobase_dist_doc_DATA = \
	README.md examples/frames.c examples/records.c examples/slow.c doc/annotate.md doc/api.md \
	doc/architecture.md doc/ci.md doc/ci/github-actions.yml doc/ci/perf-gate.sh \
	doc/ci/perf.budget doc/commands.md doc/diff-method.md doc/exports.md doc/flamegraph.png \
	doc/fleet.md doc/fleet/clickhouse.sql doc/fleet/duckdb.sql doc/fleet/spark.sql \
	doc/history.md doc/install.md doc/kernel.md doc/latency.md doc/limits.md doc/performance.md \
	doc/queries.md doc/recording.md doc/reports.md doc/schema.md doc/symbols.md doc/trend.md \
	doc/tutorial.md doc/view.md doc/view.png

completiondir = $(datadir)/bash-completion/completions
dist_completion_DATA = completion/perfdata

# The benchmark, which times an example as the reader alone.

EXTRA_PROGRAMS = examples/records
examples_records_LDADD = libinner.la
CLEANFILES += $(EXTRA_PROGRAMS)
EXTRA_DIST += bench/explore bench/fleet bench/histories bench/packer.c bench/record bench/run bench/workload.js \
	bench/workload.py bench/workload.rs bench/workload.sh
BENCH_DIR = bench-data

.PHONY: bench
bench: all
	$(MAKE) $(AM_MAKEFLAGS) examples/records$(EXEEXT)
	$(srcdir)/bench/record $(BENCH_DIR)
	$(srcdir)/bench/run . $(BENCH_DIR)
	$(srcdir)/bench/explore . $(BENCH_DIR)/jit.data

# Tests. pytest runs the unit test programs too.

LDADD = libinner.la $(CMOCKA_LIBS)
check_PROGRAMS = \
	tests/api/calls tests/api/samples tests/cuts tests/unit/containers tests/unit/diff_names \
	tests/unit/diff_judge tests/unit/expression tests/unit/order tests/unit/pages tests/unit/pool \
	tests/unit/space tests/unit/totals tests/unit/x86_shape
EXTRA_DIST += tests/api/first_release.c tests/unit/random.h

# The driver is an archive, so that libFuzzer's main() takes its place when scripts/fuzz links it.
check_LTLIBRARIES = tests/fuzz/libdriver.la
tests_fuzz_libdriver_la_SOURCES = tests/fuzz/driver.c tests/fuzz/fuzz.h tests/fuzz/history.h \
	tests/fuzz/jit.h tests/fuzz/scratch.h
FUZZ_LIBS = tests/fuzz/libdriver.la libinner.la

check_PROGRAMS += \
	tests/fuzz/compressed tests/fuzz/database tests/fuzz/import tests/fuzz/jitdump \
	tests/fuzz/kallsyms tests/fuzz/dwarf tests/fuzz/packs tests/fuzz/perf_map tests/fuzz/reader \
	tests/fuzz/replay tests/fuzz/tracing tests/fuzz/unwind tests/fuzz/names tests/fuzz/excerpt \
	tests/fuzz/print_format tests/fuzz/folded tests/fuzz/question tests/fuzz/walk
tests_fuzz_compressed_LDADD = $(FUZZ_LIBS)
tests_fuzz_database_LDADD = $(FUZZ_LIBS)
tests_fuzz_excerpt_LDADD = $(FUZZ_LIBS)
tests_fuzz_names_LDADD = $(FUZZ_LIBS)
tests_fuzz_import_LDADD = $(FUZZ_LIBS)
tests_fuzz_jitdump_LDADD = $(FUZZ_LIBS)
tests_fuzz_kallsyms_LDADD = $(FUZZ_LIBS)
tests_fuzz_dwarf_LDADD = $(FUZZ_LIBS)
tests_fuzz_packs_LDADD = $(FUZZ_LIBS)
tests_fuzz_perf_map_LDADD = $(FUZZ_LIBS)
tests_fuzz_print_format_LDADD = $(FUZZ_LIBS)
tests_fuzz_reader_LDADD = $(FUZZ_LIBS)
tests_fuzz_replay_LDADD = $(FUZZ_LIBS)
tests_fuzz_tracing_LDADD = $(FUZZ_LIBS)
tests_fuzz_unwind_LDADD = $(FUZZ_LIBS)
tests_fuzz_folded_LDADD = $(FUZZ_LIBS)
tests_fuzz_question_LDADD = $(FUZZ_LIBS)
tests_fuzz_walk_LDADD = $(FUZZ_LIBS)

check-local:
	PYTHONDONTWRITEBYTECODE=1 PERFDATA_BUILD=. $(PYTEST) $(PYTEST_FLAGS) $(srcdir)/tests
