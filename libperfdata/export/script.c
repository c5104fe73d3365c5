/* The text of `perf script -F +pid` for a recording with call graphs:
 *
 *     comm pid/tid [cpu] seconds: period event: [a tracepoint's fields]
 *             address function+0xoffset (object)
 *
 * Inlined functions have "(inlined)" for an object. Likewise a restored frame has "(restored)", and
 * the first that was joined "(joined)". An empty line ends each sample. */
#include "export/output.h"
#include "export/trace_text.h"

struct script {
    const perfdata_selection *selection;
    struct pd_pieces tasks, events, frames;
    struct pd_trace_texts texts;
    FILE *out;
};

static void free_script(struct script *script)
{
    pd_trace_texts_close(&script->texts);
    pd_pieces_free(&script->tasks);
    pd_pieces_free(&script->events);
    pd_pieces_free(&script->frames);
}

static perfdata_error *format_task(const void *context, size_t number, FILE *out)
{
    const struct pd_task *task = &((const struct pd_snapshot *)context)->tasks.items[number];
    const char *comm = task->comm ? task->comm + strspn(task->comm, " ") : "";
    long long tid = pd_known_or_minus_one(task->tid);
    /* Readers take a line that starts with a space for a frame, and with # for a comment. */
    if (*comm)
        pd_put_plain(out, comm, *comm == '#' ? "#" : "");
    else
        fprintf(out, ":%lld", tid);
    fprintf(out, " %5lld/%-5lld ", pd_known_or_minus_one(task->pid), tid);
    return NULL;
}

static perfdata_error *format_event(const void *context, size_t number, FILE *out)
{
    pd_put_plain(out, ((const perfdata_selection *)context)->choice.events.items[number].name, "");
    fputs(": ", out);
    return NULL;
}

/* A `mark` stands in the place of the object. */
static void put_frame(const struct pd_profile *profile, size_t number, const char *mark, FILE *out)
{
    const struct pd_frame *frame = &profile->frames.items[number];
    const struct pd_object *object = pd_object_of(profile, frame->object);
    /* Like perf, give user code's offset in its file. */
    bool has_file = object->path && pd_code_kind(object) == PD_CODE_USER;
    unsigned long long address = has_file || !frame->address ? frame->offset : frame->address;
    for (uint32_t level = 0; level < frame->levels; level++) {
        uint32_t function = profile->locations.items[frame->first_location + level].function;
        const char *name = profile->functions.items[function].name;
        fprintf(out, "\t%16llx ", address);
        pd_put_plain(out, name ? name : "[unknown]", "");
        if (name && pd_has_place(frame))
            fprintf(out, "+0x%x", frame->symbol_offset);
        fputs(" (", out);
        pd_put_plain(out,
                     level + 1 < frame->levels ? "inlined"
                     : mark                    ? mark
                     : object->path            ? object->path
                                               : "[unknown]",
                     "");
        fputs(")\n", out);
    }
}

static perfdata_error *format_frame(const void *context, size_t number, FILE *out)
{
    const struct pd_profile *profile = context;
    put_frame(profile, number,
              profile->frames.items[number].inference & PD_RESTORED ? "restored" : NULL, out);
    return NULL;
}

static void put_stack(const struct script *script, uint32_t stack)
{
    const struct pd_profile *profile = script->selection->profile;
    for (bool is_joined = false; stack; stack = profile->stacks.items[stack].parent) {
        uint32_t number = profile->stacks.items[stack].frame;
        const struct pd_frame *frame = &profile->frames.items[number];
        bool is_first = is_joined && frame->kind != PD_FRAME_LABEL && !frame->inference;
        if (is_first)
            put_frame(profile, number, "joined", script->out);
        else
            pd_pieces_put(&script->frames, number, script->out);
        is_joined = !is_first && (is_joined || frame->inference & PD_JOINED);
    }
}

static perfdata_error *put_sample(struct script *script, const struct pd_scan *scan,
                                  const struct pd_sample *sample)
{
    FILE *out = script->out;
    pd_pieces_put(&script->tasks, sample->task, out);
    if (sample->cpu >= 0)
        fprintf(out, "[%03lld] ", (long long)sample->cpu);
    unsigned long long microseconds =
        sample->time_ns == PD_UNKNOWN ? 0 : (uint64_t)sample->time_ns / 1000;
    fprintf(out, "%5llu.%06llu: %10llu ", microseconds / 1000000, microseconds % 1000000,
            (unsigned long long)sample->period);
    pd_pieces_put(&script->events, sample->event - 1, out);
    const char *fields;
    TRY(pd_trace_text_of(&script->texts, scan, sample, &fields));
    pd_put_plain(out, fields, "");
    putc_unlocked('\n', out);
    put_stack(script, sample->stack);
    putc_unlocked('\n', out);
    return ferror_unlocked(out) ? pd_finish_output(out) : NULL;
}

perfdata_error *pd_export_script(perfdata_selection *selection,
                                 const struct perfdata_export_options *options, FILE *out)
{
    (void)options;
    const struct pd_profile *profile = selection->profile;
    AUTO(free_script) struct script script = {.selection = selection, .out = out};
    TRY(pd_trace_texts_open(&script.texts, selection->db));
    TRY(pd_pieces_format(&script.tasks, selection->snapshot->tasks.count, format_task,
                         selection->snapshot));
    TRY(pd_pieces_format(&script.events, selection->choice.events.count, format_event, selection));
    TRY(pd_pieces_format(&script.frames, profile->frames.count, format_frame, profile));
    AUTO(pd_scan_free)
    struct pd_scan scan = {.selection = selection,
                           .source = selection->filter.event || selection->filter.by ||
                                             selection->filter.weight || selection->choice.derived
                                         ? PD_SCAN_CHOSEN
                                         : PD_SCAN_SAMPLES};
    do {
        TRY(pd_scan_next(&scan));
        VEC_FOREACH (sample, &scan.samples)
            TRY(put_sample(&script, &scan, sample));
    } while (scan.origin);
    return NULL;
}
