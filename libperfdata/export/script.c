/* The text of `perf script -F +pid` for a recording with call graphs:
 *
 *     comm pid/tid [cpu] seconds: period event: [field=value...]
 *             address function+0xoffset (object)
 *
 * Inlined functions have "(inlined)" for an object, and an empty line ends each sample. */
#include "export/formats.h"
#include "export/pieces.h"

struct script {
    const perfdata_selection *selection;
    struct pd_pieces tasks, events, frames;
    sqlite3_stmt *fields; /* of a sample; NULL if none has any */
    FILE *out;
};

static void free_script(struct script *script)
{
    sqlite3_finalize(script->fields);
    pd_pieces_free(&script->tasks);
    pd_pieces_free(&script->events);
    pd_pieces_free(&script->frames);
}

static perfdata_error *format_task(const void *context, size_t number, FILE *out)
{
    const struct pd_loaded_task *task = &((const struct pd_loaded *)context)->tasks.items[number];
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
    pd_put_plain(out, ((const perfdata_selection *)context)->events.items[number].name, "");
    fputs(": ", out);
    return NULL;
}

static perfdata_error *format_frame(const void *context, size_t number, FILE *out)
{
    const struct pd_loaded *loaded = context;
    const struct pd_frame *frame = &loaded->profile.frames.items[number];
    const struct pd_loaded_object *object = &loaded->objects.items[frame->object];
    /* Like perf, give user code's offset in its file. */
    bool has_file = object->path && object->kind == PD_CODE_USER;
    unsigned long long address = has_file || !frame->address ? frame->offset : frame->address;
    for (uint32_t level = 0; level < frame->levels; level++) {
        uint32_t function = loaded->profile.locations.items[frame->first_location + level].function;
        const char *name = loaded->profile.functions.items[function].name;
        fprintf(out, "\t%16llx ", address);
        pd_put_plain(out, name ? name : "[unknown]", "");
        if (name && frame->kind != PD_FRAME_LABEL)
            fprintf(out, "+0x%x", frame->symbol_offset);
        fputs(" (", out);
        pd_put_plain(out,
                     level + 1 < frame->levels ? "inlined"
                     : object->path            ? object->path
                                               : "[unknown]",
                     "");
        fputs(")\n", out);
    }
    return NULL;
}

static perfdata_error *prepare_fields(struct script *script)
{
    sqlite3 *sql = script->selection->db->sql;
    int64_t any;
    TRY(pd_sql_integer(sql, &any, "SELECT EXISTS (SELECT 1 FROM main._fields)"));
    if (!any || script->selection->derived)
        return NULL;
    return pd_sql_prepare(sql, &script->fields,
                          "SELECT group_concat(key || '=' || value, ' ') "
                          "FROM main._fields, json_each(fields) WHERE sample_id = ?");
}

static perfdata_error *put_fields(const struct script *script, int64_t sample_id)
{
    sqlite3_bind_int64(script->fields, 1, sample_id);
    if (sqlite3_step(script->fields) == SQLITE_ROW && pd_sql_text(script->fields, 0))
        pd_put_plain(script->out, pd_sql_text(script->fields, 0), "");
    return sqlite3_reset(script->fields) ? pd_sql_error(script->selection->db->sql) : NULL;
}

static perfdata_error *put_sample(void *context, const struct pd_loaded_sample *sample)
{
    const struct script *script = context;
    const struct pd_stack *stacks = script->selection->loaded.profile.stacks.items;
    FILE *out = script->out;
    pd_pieces_put(&script->tasks, sample->task, out);
    if (sample->cpu >= 0)
        fprintf(out, "[%03lld] ", (long long)sample->cpu);
    unsigned long long microseconds =
        sample->time_ns == PD_UNKNOWN ? 0 : (uint64_t)sample->time_ns / 1000;
    fprintf(out, "%5llu.%06llu: %10llu ", microseconds / 1000000, microseconds % 1000000,
            (unsigned long long)sample->period);
    pd_pieces_put(&script->events, sample->event - 1, out);
    if (script->fields)
        TRY(put_fields(script, sample->id));
    putc_unlocked('\n', out);
    for (uint32_t stack = sample->stack; stack; stack = stacks[stack].parent)
        pd_pieces_put(&script->frames, stacks[stack].frame, out);
    putc_unlocked('\n', out);
    return ferror_unlocked(out) ? pd_finish_output(out) : NULL;
}

perfdata_error *pd_export_script(perfdata_selection *selection, FILE *out)
{
    const struct pd_loaded *loaded = &selection->loaded;
    AUTO(free_script) struct script script = {.selection = selection, .out = out};
    TRY(pd_selection_load(selection));
    TRY(prepare_fields(&script));
    TRY(pd_pieces_format(&script.tasks, loaded->tasks.count, format_task, loaded));
    TRY(pd_pieces_format(&script.events, selection->events.count, format_event, selection));
    TRY(pd_pieces_format(&script.frames, loaded->profile.frames.count, format_frame, loaded));
    return pd_selection_visit(selection, !selection->filter.event, put_sample, &script);
}
