/* The course of importing one recording. This thread reads and replays, while others unwind and
 * name frames. Each part below owns its state, and calls only parts that are listed before it. */
#include "import/recording.h"

#include "base/stop.h"
#include "health/health.h"
#include "import/contents.h"
#include "import/deferred.h"
#include "import/folded.h"
#include "replay/order.h"

struct importer {
    const struct pd_perf_import *request;
    struct perfdata_progress progress;
    perfdata_reader *reader;

    struct pd_events events;
    struct pd_tasks tasks;
    struct pd_machine machine;
    struct pd_gaps gaps;
    size_t attrs_met;
    bool has_flags;
    struct pd_record_flags flags;
    int32_t command; /* the process that perf started, if it started one */
    bool has_command_ended;

    bool started; /* the header is whole, and the parts below can work */
    struct pd_finder finder;
    struct pd_jits jits;
    struct pd_queue queue;
    struct pd_off_cpu off_cpu;
    struct pd_syscalls syscalls;
    struct pd_span_importer spans;
    struct pd_resident resident;
    struct pd_sampler sampler;
    struct pd_deferred deferred;
    struct pd_symbolizer symbolizer;
};

static void connect_parts(struct importer *importer)
{
    const struct pd_perf_import *request = importer->request;
    struct pd_sink *sink = request->sink;
    struct pd_profile *profile = &sink->recording->profile;
    perfdata_reader *reader = importer->reader;
    importer->events = (struct pd_events){.recording = sink->recording,
                                          .header = &reader->header,
                                          .wanted = request->options->unwind};
    importer->tasks = (struct pd_tasks){.sink = sink};
    importer->machine = (struct pd_machine){.reader = reader,
                                            .objects = &profile->objects,
                                            .observer = pd_tasks_observer(&importer->tasks)};
    importer->gaps = (struct pd_gaps){.sink = sink,
                                      .events = &importer->events,
                                      .reader = reader,
                                      .buffers.header = &reader->header};
    importer->jits = (struct pd_jits){.finder = &importer->finder, .live = !reader->bytes_total};
    importer->queue = (struct pd_queue){.sink = sink,
                                        .machine = &importer->machine,
                                        .hand_over = pd_sampler_hand_over,
                                        .context = &importer->sampler};
    importer->off_cpu = (struct pd_off_cpu){.sink = sink,
                                            .machine = &importer->machine,
                                            .queue = &importer->queue,
                                            .events = &importer->events,
                                            .tasks = &importer->tasks,
                                            .gaps = &importer->gaps};
    importer->syscalls = (struct pd_syscalls){.sink = sink,
                                              .machine = &importer->machine,
                                              .events = &importer->events,
                                              .gaps = &importer->gaps};
    importer->spans = (struct pd_span_importer){.sink = sink,
                                                .machine = &importer->machine,
                                                .events = &importer->events,
                                                .gaps = &importer->gaps,
                                                .file.path = request->options->spans};
    importer->resident = (struct pd_resident){.machine = &importer->machine,
                                              .events = &importer->events,
                                              .gaps = &importer->gaps,
                                              .pages.sink = sink};
    importer->sampler = (struct pd_sampler){.sink = sink,
                                            .resident = &importer->resident,
                                            .machine = &importer->machine,
                                            .queue = &importer->queue,
                                            .events = &importer->events,
                                            .tasks = &importer->tasks};
    importer->deferred = (struct pd_deferred){.reader = reader,
                                              .sampler = &importer->sampler,
                                              .gaps = &importer->gaps,
                                              .off_cpu = &importer->off_cpu,
                                              .syscalls = &importer->syscalls,
                                              .spans = &importer->spans};
    importer->symbolizer = (struct pd_symbolizer){.profile = profile,
                                                  .finder = &importer->finder,
                                                  .jits = &importer->jits,
                                                  .cache = request->cache};
}

static void free_importer(struct importer *importer)
{
    pd_queue_free(&importer->queue);
    pd_symbolizer_free(&importer->symbolizer);
    pd_deferred_free(&importer->deferred);
    pd_sampler_free(&importer->sampler);
    pd_resident_free(&importer->resident);
    pd_span_importer_free(&importer->spans);
    pd_syscalls_free(&importer->syscalls);
    pd_off_cpu_free(&importer->off_cpu);
    pd_jits_free(&importer->jits);
    pd_finder_free(&importer->finder);
    pd_gaps_free(&importer->gaps);
    pd_machine_free(&importer->machine);
    pd_tasks_free(&importer->tasks);
    pd_events_free(&importer->events);
    perfdata_reader_close(importer->reader);
}

static perfdata_error *report_progress(void *context)
{
    struct importer *importer = context;
    const struct perfdata_import_options *options = importer->request->options;
    if (importer->reader) {
        importer->progress.bytes_total = importer->reader->bytes_total;
        importer->progress.bytes_read = importer->reader->source.bytes_read;
        importer->progress.samples = importer->sampler.extent.samples;
    }
    return pd_tell_progress(options->progress, options->context, &importer->progress);
}

/* By the first sample or context switch, even a pipe has given its events and features. */
static perfdata_error *start(struct importer *importer)
{
    if (importer->started)
        return NULL;
    importer->started = true;
    struct pd_recording *recording = importer->request->sink->recording;
    VEC_FOREACH (attr, &importer->reader->header.attrs)
        importer->syscalls.has_raw |= pd_starts_with((*attr)->name, "raw_syscalls:");
    TRY(pd_events_check_unwind(&importer->events));
    TRY(pd_describe_origin(recording, importer->reader, importer->machine.now));
    TRY(pd_finder_init(&importer->finder, &recording->description, &importer->reader->header,
                       importer->request->options));
    TRY(pd_queue_start(&importer->queue, &importer->jits));
    return pd_symbolizer_init(&importer->symbolizer);
}

/* Takes in the events that the header has gained. */
static void meet_events(struct importer *importer)
{
    const struct pd_header *header = &importer->reader->header;
    for (; importer->attrs_met < header->attrs.count; importer->attrs_met++) {
        const struct pd_attr *attr = header->attrs.items[importer->attrs_met];
        importer->machine.keeps_data |= (attr->sample_type & SAMPLE_ADDR) != 0;
        importer->off_cpu.records_switches |= (attr->flags & ATTR_CONTEXT_SWITCH) != 0;
        /* The samples of `perf record --off-cpu` come after every thread has exited. A pipe has not
         * named its event yet. */
        importer->machine.keeps_dead |=
            attr->type == EVENT_SOFTWARE && attr->config == SOFTWARE_BPF_OUTPUT;
    }
}

/* By the first record that has a time, even a pipe has given perf's command line. */
static void read_flags(struct importer *importer)
{
    if (importer->has_flags)
        return;
    importer->has_flags = true;
    importer->flags = pd_record_flags(&importer->reader->header);
    pd_pauses_begin(&importer->gaps.pauses, importer->flags);
}

static perfdata_error *end_round(void *context, uint64_t newest)
{
    struct importer *importer = context;
    if (!newest)
        return NULL;
    read_flags(importer);
    return pd_pauses_round(&importer->gaps.pauses, newest);
}

/* The events of a command that perf starts are turned on by its exec, which is the first record. */
static void follow_command(struct importer *importer, const struct pd_record *record)
{
    bool is_first = !importer->gaps.pauses.first_record;
    if (is_first && record->type == RECORD_COMM && record->misc & MISC_COMM_EXEC)
        importer->command = pd_record_origin(&importer->reader->header, record).tid;
    else if (importer->command && record->type == RECORD_EXIT)
        importer->has_command_ended |=
            importer->command == pd_record_origin(&importer->reader->header, record).tid;
}

static perfdata_error *note_time(struct importer *importer, const struct pd_record *record)
{
    read_flags(importer);
    follow_command(importer, record);
    importer->machine.now = MAX(importer->machine.now, record->time);
    if (importer->spans.file.path)
        TRY(pd_spans_pass(&importer->spans, record->time));
    return record->type == RECORD_SAMPLE || record->type == RECORD_LOST ||
                   record->type == RECORD_LOST_SAMPLES
               ? NULL
               : pd_gaps_note_other(&importer->gaps, record);
}

static perfdata_error *deliver(void *context, const struct pd_record *record)
{
    struct importer *importer = context;
    meet_events(importer);
    if (record->time && record->time < PD_FAKE_TIMES && record->type < RECORD_FIRST_OF_PERF)
        TRY(note_time(importer, record));
    switch (record->type) {
    case RECORD_SAMPLE:
        if (!record->attr) {
            importer->reader->damaged_records++;
            return NULL;
        }
        TRY(start(importer));
        return pd_deferred_sample(&importer->deferred, record);
    case RECORD_CALLCHAIN_DEFERRED:
        return pd_deferred_callchain(&importer->deferred, record);
    case RECORD_SIMPLEPERF_CALLCHAIN:
        return pd_deferred_simpleperf(&importer->deferred, record);
    case RECORD_SWITCH:
    case RECORD_SWITCH_CPU_WIDE:
        TRY(start(importer));
        return pd_off_cpu_switch(&importer->off_cpu, record);
    case RECORD_ID_INDEX:
    case RECORD_LOST:
    case RECORD_LOST_SAMPLES:
    case RECORD_THROTTLE:
    case RECORD_UNTHROTTLE:
        return pd_gaps_add(&importer->gaps, record);
    case RECORD_MMAP:
    case RECORD_MMAP2:
    case RECORD_KSYMBOL:
        return pd_machine_map(&importer->machine, record);
    case RECORD_CGROUP:
        return pd_tasks_cgroup(&importer->tasks, importer->reader, record);
    default:
        return pd_machine_apply(&importer->machine, record);
    }
}

static perfdata_error *tick(void *context)
{
    struct importer *importer = context;
    struct pd_sink *sink = importer->request->sink;
    if (!importer->started)
        return report_progress(importer);
    TRY(pd_off_cpu_write(&importer->off_cpu));
    TRY(pd_syscalls_write(&importer->syscalls));
    TRY(pd_spans_write(&importer->spans));
    if (sink->wants_names_early) {
        TRY(pd_queue_drain(&importer->queue));
        TRY(pd_events_describe(&importer->events));
        TRY(pd_symbolizer_catch_up(&importer->symbolizer));
    } else {
        TRY(pd_queue_move_on(&importer->queue)); /* context switches fill it too */
        TRY(pd_symbolizer_feed(&importer->symbolizer));
    }
    TRY(sink->grown(sink));
    return report_progress(importer);
}

/* The unwinding threads read the header. */
static perfdata_error *before_header_changes(void *context)
{
    return pd_queue_drain(&((struct importer *)context)->queue);
}

/* Threads that wait make no records, so a recording can go on long after its last one. */
static uint64_t recorded_until(struct importer *importer, const struct pd_order *order)
{
    uint64_t first = importer->gaps.pauses.first_record, last = importer->machine.now;
    if (importer->reader->header.incomplete) {
        uint64_t whole_until = pd_buffers_whole_until(&importer->gaps.buffers);
        return MAX(whole_until, order->whole_until) ?: last;
    }
    if (importer->has_command_ended)
        return last;
    uint64_t end = pd_recording_end(importer->reader, first, last);
    return importer->flags.sleep_ns ? MAX(last, MIN(end, first + importer->flags.sleep_ns)) : end;
}

static perfdata_error *finish_intervals(struct importer *importer, const struct pd_order *order)
{
    TRY(pd_gaps_finish(&importer->gaps, recorded_until(importer, order)));
    TRY(pd_off_cpu_finish(&importer->off_cpu, importer->flags));
    TRY(pd_syscalls_finish(&importer->syscalls));
    TRY(pd_spans_finish(&importer->spans));
    while (!pd_spool_is_empty(&importer->off_cpu.held) ||
           !pd_spool_is_empty(&importer->spans.held) ||
           !pd_spool_is_empty(&importer->syscalls.held))
        TRY(tick(importer));
    return pd_queue_drain(&importer->queue);
}

static perfdata_error *read_records(struct importer *importer, uint64_t *stragglers)
{
    perfdata_reader *reader = importer->reader;
    struct pd_order order = {reader, PD_ORDER_MEMORY, deliver, tick, importer, end_round};
    if (importer->request->options->maps_recordings && !importer->request->sink->wants_names_early)
        pd_reader_map(reader);
    reader->changing = before_header_changes;
    TRY(pd_order_run(&order));
    TRY(pd_queue_drain(&importer->queue));
    *stragglers = order.stragglers;
    TRY(pd_check_lease(&reader->data.lease, reader->header.path));
    VEC_FOREACH (part, &reader->parts)
        TRY(pd_check_lease(&part->stream.lease, reader->header.path));
    TRY(pd_reader_finish(reader));
    if (reader->header.counts_only && !importer->sampler.extent.samples)
        return pd_error(PERFDATA_ERROR_UNSUPPORTED,
                        "%s is from `perf stat record`, and holds counts but no samples; read it "
                        "with `perf stat report`, or record with `perf record`",
                        reader->header.path);
    TRY(start(importer));
    TRY(pd_deferred_finish(&importer->deferred));
    TRY(pd_queue_drain(&importer->queue));
    TRY(finish_intervals(importer, &order));
    TRY(pd_resident_finish(&importer->resident));
    pd_queue_free(&importer->queue); /* most of the memory, before names need theirs */
    return pd_machine_finish(&importer->machine);
}

static perfdata_error *name_frames(struct importer *importer)
{
    struct pd_sink *sink = importer->request->sink;
    importer->progress.recording_id = sink->recording->id;
    TRY(tick(importer));
    TRY(pd_sink_sum(sink));
    TRY(pd_symbolizer_finish(&importer->symbolizer, &sink->stack_costs));
    TRY(report_progress(importer));
    TRY(pd_events_describe(&importer->events));
    return pd_hand_over_contents(sink, &importer->symbolizer);
}

static perfdata_error *import_text(struct importer *importer)
{
    struct pd_sink *sink = importer->request->sink;
    if (sink->wants_names_early) /* a stream, of single samples */
        return pd_unknown_text(importer->reader->header.path);
    if (importer->request->options->spans)
        return pd_error(
            PERFDATA_ERROR_ARGUMENT,
            "folded stacks have no times, so --spans has no place in them; leave it out");
    sink->recording->description.path = pd_string(importer->request->path);
    TRY(pd_import_folded(importer->reader, sink));
    importer->progress.recording_id = sink->recording->id;
    importer->sampler.extent.samples = pd_integer_of(sink->recording->description.samples);
    return report_progress(importer);
}

perfdata_error *pd_import_perf(const struct pd_perf_import *request)
{
    AUTO(free_importer)
    struct importer importer = {.request = request, .progress.path = request->path};
    struct pd_sink *sink = request->sink;
    TRY(pd_reader_open(request->path, report_progress, &importer, &importer.reader));
    if (importer.reader->is_text)
        return import_text(&importer);
    connect_parts(&importer);
    struct pd_evidence evidence = {.header = &importer.reader->header,
                                   .losses = &importer.gaps.losses,
                                   .stacks = &importer.sampler.faults,
                                   .intervals = &importer.off_cpu.faults,
                                   .calls = &importer.syscalls.faults,
                                   .spans = &importer.spans.faults};
    if (request->options->spans)
        TRY(pd_span_file_read(&importer.spans.file));
    TRY(read_records(&importer, &evidence.stragglers));
    evidence.commands = importer.tasks.execs.count;
    TRY(pd_tasks_finish(&importer.tasks, &evidence.commands_without_arguments));
    TRY(name_frames(&importer));
    if (!request->options->no_infer)
        TRY(pd_sink_row(sink, (struct pd_inference_row){pd_integer(evidence.stacks->restored),
                                                        pd_integer(evidence.stacks->joined)}));
    TRY(pd_judge_health(sink, &importer.symbolizer, &evidence));
    pd_symbolizer_free(&importer.symbolizer); /* before the index needs its memory */
    TRY(pd_sink_named(sink));
    importer.sampler.extent.lost_samples = pd_lost_samples(&importer.gaps.losses);
    sink->recording->description.path = pd_string(request->path);
    TRY(pd_describe_whole(sink, importer.reader, importer.sampler.extent));
    TRY(sink->finish(sink));
    return report_progress(&importer);
}
