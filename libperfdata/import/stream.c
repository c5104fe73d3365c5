/* The sink that hands samples to a caller's function. They wait only until the next batch of frames
 * has names, so memory follows the distinct stacks, as in an import. */
#include "import/options.h"
#include "import/recording.h"
#include "model/public_sample.h"

struct waiting {
    struct pd_sample sample;
    const char *fields;
};

struct stream {
    struct pd_sink sink;
    struct pd_recording recording;
    perfdata_sample_fn *visit;
    void *context;
    VEC(struct pd_task) tasks;
    VEC(struct waiting) waiting;
    struct pd_arena texts; /* of those that wait */
    struct pd_shown_sample shown;
};

static perfdata_error *take_task(struct stream *stream, const struct pd_task_row *row)
{
    struct pd_task task = {.pid = row->pid.type ? row->pid.integer : PD_UNKNOWN,
                           .tid = row->tid.type ? row->tid.integer : PD_UNKNOWN,
                           .comm = pd_string_of(row->comm)};
    TRY(pd_strings_intern_valid(&stream->recording.texts, &task.comm));
    return VEC_PUSH(&stream->tasks, task);
}

static perfdata_error *take_row(struct pd_sink *sink, enum pd_row_kind kind,
                                const struct pd_value *values)
{
    struct stream *stream = (struct stream *)sink;
    if (kind == PD_ROW_TASK)
        return take_task(stream, (const void *)values);
    if (kind == PD_ROW_FIELDS) {
        const char *json = ((const struct pd_fields_row *)values)->json.text;
        TRY_ALLOC(VEC_LAST(&stream->waiting)->fields =
                      pd_arena_copy(&stream->texts, json, strlen(json)));
    }
    return NULL;
}

static perfdata_error *take_sample(struct pd_sink *sink, const struct pd_sample *sample)
{
    return VEC_PUSH(&((struct stream *)sink)->waiting, (struct waiting){.sample = *sample});
}

/* Until they are stored, names can have any bytes. */
static perfdata_error *make_valid(struct stream *stream, const char **text)
{
    if (*text && !pd_is_valid_text(*text))
        TRY(pd_strings_intern_valid(&stream->recording.texts, text));
    return NULL;
}

static perfdata_error *hand_over(struct stream *stream, const struct waiting *waiting)
{
    const struct pd_sample *sample = &waiting->sample;
    TRY(pd_show_sample(&stream->shown, &stream->recording.profile, sample,
                       stream->recording.events.items[sample->event - 1].name,
                       &stream->tasks.items[sample->task]));
    VEC_FOREACH (frame, &stream->shown.frames) {
        TRY(make_valid(stream, &frame->object));
        TRY(make_valid(stream, &frame->file));
    }
    stream->shown.sample.id = sample->number;
    stream->shown.sample.recording_id = stream->recording.id;
    stream->shown.sample.fields = waiting->fields;
    if (stream->visit(stream->context, &stream->shown.sample))
        return pd_error(PERFDATA_ERROR_CANCELLED, "the stream was stopped");
    return NULL;
}

static perfdata_error *hand_over_all(struct pd_sink *sink)
{
    struct stream *stream = (struct stream *)sink;
    VEC_FOREACH (waiting, &stream->waiting)
        TRY(hand_over(stream, waiting));
    stream->waiting.count = 0;
    pd_arena_free(&stream->texts);
    return NULL;
}

static void free_stream(struct stream *stream)
{
    pd_sink_free(&stream->sink);
    pd_recording_free(&stream->recording);
    VEC_FREE(&stream->tasks);
    VEC_FREE(&stream->waiting);
    pd_arena_free(&stream->texts);
    pd_shown_sample_free(&stream->shown);
}

perfdata_error *perfdata_stream(const char *recording, const struct perfdata_import_options *given,
                                perfdata_sample_fn *visit, void *context)
{
    struct perfdata_import_options options;
    TRY(pd_settle_options(&options, given));
    if (options.existing || options.label || options.tags || options.with_source || options.members)
        return pd_error(PERFDATA_ERROR_ARGUMENT,
                        "a stream writes no database; leave out `existing`, `label`, `tags`, "
                        "`with_source` and `members`");
    options.code = PERFDATA_CODE_NONE;
    AUTO(free_stream)
    struct stream stream = {
        .sink = {.row = take_row,
                 .sample = take_sample,
                 .grown = hand_over_all,
                 .named = hand_over_all,
                 .finish = hand_over_all,
                 .wants_names_early = true,
                 .recording = &stream.recording},
        .recording.id = 1,
        .visit = visit,
        .context = context,
    };
    TRY(pd_profile_init(&stream.recording.profile));
    TRY(take_task(&stream, &(struct pd_task_row){0}));
    return pd_import_perf(
        &(struct pd_perf_import){.path = recording, .options = &options, .sink = &stream.sink});
}
