/* The course of importing one recording: this thread reads, replays and unwinds, while others name
 * frames and write rows. */
#include "import/recording.h"

#include "import/off_cpu.h"
#include "replay/order.h"
#include "unwind/walk.h"

perfdata_error *pd_tell_progress(const struct perfdata_import_options *options,
                                 const struct perfdata_progress *progress)
{
    if (options->progress && options->progress(options->context, progress))
        return pd_error(PERFDATA_ERROR_CANCELLED, "the import was stopped; nothing was written");
    return NULL;
}

static perfdata_error *report_progress(void *context)
{
    const struct pd_importer *importer = context;
    struct perfdata_progress *progress = importer->progress;
    if (importer->reader) {
        progress->bytes_total = importer->reader->bytes_total;
        progress->bytes_read = importer->reader->source.bytes_read;
        progress->samples = importer->tally.samples;
    }
    return pd_tell_progress(importer->options, progress);
}

static perfdata_error *keep_placement(void *context, uint32_t space_id, uint32_t object,
                                      uint32_t placement, uint64_t bias)
{
    struct pd_importer *importer = context;
    return PD_INSERT(importer->writer, PD_PLACEMENTS, INT(space_id),
                     pd_id(importer, PD_OBJECTS, object), INT(placement), INT(bias));
}

static perfdata_error *check_unwind_mode(const struct pd_header *header, enum perfdata_unwind mode)
{
    static const char *const needs[] = {
        [PERFDATA_UNWIND_DWARF] = "dwarf needs copies of the stack, from x86 or arm64; record with "
                                  "`perf record --call-graph dwarf`",
        [PERFDATA_UNWIND_FP] = "fp needs copies of the stack, from x86 or arm64; record with `perf "
                               "record --call-graph dwarf`, or use kernel-fp",
        [PERFDATA_UNWIND_KERNEL_FP] = "kernel-fp needs the kernel's callchains; record with `perf "
                                      "record --call-graph fp` (-g)",
        [PERFDATA_UNWIND_LBR] = "lbr needs the processor's call stacks; record with `perf record "
                                "--call-graph lbr`",
    };
    VEC_FOREACH (attr, &header->attrs)
        if (pd_can_unwind(header, *attr, mode))
            return NULL;
    if (!needs[mode])
        return NULL;
    return pd_error(PERFDATA_ERROR_ARGUMENT, "%s: --unwind %s", header->path, needs[mode]);
}

/* By the first sample or context switch, even a pipe has given its events and features. */
static perfdata_error *start(struct pd_importer *importer)
{
    if (importer->started)
        return NULL;
    importer->started = true;
    const struct perfdata_import_options *options = importer->options;
    perfdata_reader *reader = importer->reader;
    TRY(check_unwind_mode(&reader->header, options->unwind));
    TRY(pd_finder_init(&importer->finder, reader, options, importer->machine.kernel,
                       importer->machine.now));
    importer->jits = (struct pd_jits){
        .machine = &importer->machine, .finder = &importer->finder, .live = !reader->bytes_total};
    TRY(pd_unwinder_create(&importer->finder, &importer->jits, &importer->unwinder));
    TRY_ALLOC(importer->trace = malloc(sizeof *importer->trace));
    importer->builder = (struct pd_builder){.profile = &importer->profile,
                                            .machine = &importer->machine,
                                            .finder = &importer->finder,
                                            .jits = &importer->jits,
                                            .placed = keep_placement,
                                            .context = importer};
    importer->symbolizer.builder = &importer->builder;
    TRY(pd_builder_init(&importer->builder));
    return pd_pool_create(options->jobs > 1 ? options->jobs : 0, SIZE_MAX,
                          &importer->symbolizer.pool);
}

/* Takes in the events that the header has gained. */
static void meet_events(struct pd_importer *importer)
{
    const struct pd_header *header = &importer->reader->header;
    for (; importer->attrs_met < header->attrs.count; importer->attrs_met++) {
        const struct pd_attr *attr = header->attrs.items[importer->attrs_met];
        importer->machine.keeps_data |= (attr->sample_type & SAMPLE_ADDR) != 0;
        importer->records_switches |= (attr->flags & ATTR_CONTEXT_SWITCH) != 0;
        /* The samples of `perf record --off-cpu` come after every thread has exited. */
        importer->machine.keeps_dead |=
            attr->type == EVENT_SOFTWARE && attr->config == SOFTWARE_BPF_OUTPUT;
    }
}

static perfdata_error *deliver(void *context, const struct pd_record *record)
{
    struct pd_importer *importer = context;
    meet_events(importer);
    if (record->time < PD_FAKE_TIMES)
        importer->machine.now = MAX(importer->machine.now, record->time);
    switch (record->type) {
    case RECORD_SAMPLE:
        if (!record->attr) {
            importer->reader->damaged_records++;
            return NULL;
        }
        TRY(start(importer));
        return pd_receive_sample(importer, record);
    case RECORD_CALLCHAIN_DEFERRED:
        return pd_receive_callchain(importer, record);
    case RECORD_SWITCH:
    case RECORD_SWITCH_CPU_WIDE:
        TRY(start(importer));
        return pd_off_cpu_switch(importer, record);
    case RECORD_LOST:
    case RECORD_LOST_SAMPLES:
    case RECORD_THROTTLE:
    case RECORD_UNTHROTTLE:
        return pd_import_gap(importer, record);
    case RECORD_CGROUP:
        return pd_import_cgroup(importer, record);
    default:
        return pd_machine_apply(&importer->machine, record);
    }
}

static perfdata_error *tick(void *context)
{
    struct pd_importer *importer = context;
    if (importer->started) {
        TRY(pd_symbolizer_feed(&importer->symbolizer));
        TRY(pd_write_stacks(importer));
    }
    return report_progress(importer);
}

static perfdata_error *read_records(struct pd_importer *importer)
{
    perfdata_reader *reader = importer->reader;
    importer->machine =
        (struct pd_machine){.reader = reader, .observer = pd_import_observer(importer)};
    TRY(pd_profile_init(&importer->profile));
    struct pd_order order = {reader, PD_ORDER_MEMORY, deliver, tick, importer};
    TRY(pd_order_run(&order));
    importer->tally.stragglers = order.stragglers;
    TRY(pd_reader_finish(reader));
    if (reader->header.counts_only && !importer->tally.samples)
        return pd_error(PERFDATA_ERROR_UNSUPPORTED,
                        "%s is from `perf stat record`, and holds counts but no samples; read it "
                        "with `perf stat report`, or record with `perf record`",
                        reader->header.path);
    TRY(start(importer));
    TRY(pd_flush_deferred(importer));
    TRY(pd_off_cpu_finish(importer));
    TRY(pd_gaps_finish(importer));
    TRY(pd_builder_finish(&importer->builder));
    return pd_machine_finish(&importer->machine);
}

static perfdata_error *run(struct pd_importer *importer, struct pd_target *target, const char *path)
{
    TRY(pd_reader_open(path, report_progress, importer, &importer->reader));
    TRY(pd_target_restrict(target, &importer->reader->status));
    TRY(pd_writer_create(target->sql, importer->options->jobs > 1, &importer->writer));
    TRY(read_records(importer));
    importer->progress->recording_id = pd_recording_id(importer).integer;
    TRY(tick(importer));
    TRY(pd_symbolizer_finish(&importer->symbolizer));
    TRY(report_progress(importer));
    TRY(pd_write_names(importer));
    TRY(pd_write_totals(importer));
    TRY(pd_write_health(importer));
    TRY(pd_write_recording(importer, path));
    TRY(pd_writer_finish(importer->writer));
    return report_progress(importer);
}

static void free_importer(struct pd_importer *importer)
{
    pd_pool_free(importer->symbolizer.pool);
    pd_writer_free(importer->writer);
    pd_symbolizer_free(&importer->symbolizer);
    pd_builder_free(&importer->builder);
    pd_profile_free(&importer->profile);
    pd_unwinder_free(importer->unwinder);
    pd_jits_free(&importer->jits);
    pd_finder_free(&importer->finder);
    pd_machine_free(&importer->machine);
    pd_free_deferred(importer);
    pd_off_cpu_free(importer);
    VEC_FOREACH (event, &importer->events)
        pd_weights_free(&event->weights);
    VEC_FREE(&importer->events);
    VEC_FREE(&importer->event_of_attr);
    pd_map_free(&importer->counters);
    pd_map_free(&importer->broken_stacks);
    pd_map_free(&importer->throttled);
    pd_map_free(&importer->last_on_cpu);
    pd_map_free(&importer->cgroups);
    free(importer->trace);
    perfdata_reader_close(importer->reader);
}

perfdata_error *pd_import_recording(const struct perfdata_import_options *options,
                                    struct pd_target *target, const char *path)
{
    struct perfdata_progress progress = {.path = path};
    struct pd_importer importer = {.options = options, .progress = &progress};
    perfdata_error *error = run(&importer, target, path);
    free_importer(&importer);
    return error;
}
