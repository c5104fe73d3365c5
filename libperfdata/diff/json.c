/* The result for programs. doc/ci.md lists the keys, which must never change. */
#include "diff/formats.h"

#include "export/output.h"

#include <json-c/json.h>
#include <math.h>

/* Remembers a failed allocation, so that building goes on without a check at each step. */
struct builder {
    bool failed;
};

static json_object *made(struct builder *builder, json_object *value)
{
    builder->failed |= !value;
    return value;
}

/* Adds `value` to an object, or without a key to an array, and returns it. NULL is JSON's null. */
static json_object *add(struct builder *builder, json_object *parent, const char *key,
                        json_object *value)
{
    if (parent &&
        !(key ? json_object_object_add(parent, key, value) : json_object_array_add(parent, value)))
        return value;
    builder->failed = true;
    json_object_put(value);
    return NULL;
}

static json_object *add_array(struct builder *builder, json_object *parent, const char *key)
{
    return add(builder, parent, key, made(builder, json_object_new_array()));
}

static json_object *add_object(struct builder *builder, json_object *parent, const char *key)
{
    return add(builder, parent, key, made(builder, json_object_new_object()));
}

static void add_text(struct builder *builder, json_object *parent, const char *key,
                     const char *text)
{
    add(builder, parent, key, text ? made(builder, json_object_new_string(text)) : NULL);
}

static void add_number(struct builder *builder, json_object *parent, const char *key, double number)
{
    char text[32];
    snprintf(text, sizeof text, "%.12g", number);
    add(builder, parent, key,
        isfinite(number) ? made(builder, json_object_new_double_s(number, text)) : NULL);
}

static void add_flag(struct builder *builder, json_object *parent, const char *key, bool flag)
{
    add(builder, parent, key, made(builder, json_object_new_boolean(flag)));
}

static void add_texts(struct builder *builder, json_object *parent, const char *key,
                      const char *const *texts)
{
    json_object *array = add_array(builder, parent, key);
    for (; *texts; texts++)
        add_text(builder, array, NULL, *texts);
}

static void add_lines(struct builder *builder, json_object *parent,
                      const struct perfdata_diff_line *const *line)
{
    json_object *array = add_array(builder, parent, "lines");
    for (; *line; line++) {
        json_object *entry = add_object(builder, array, NULL);
        add_text(builder, entry, "file", (*line)->file);
        add_number(builder, entry, "line", (*line)->line);
        add_number(builder, entry, "gain", (*line)->gain);
    }
}

static void add_change(struct builder *builder, json_object *parent, const char *key,
                       const struct perfdata_diff_event *event,
                       const struct perfdata_diff_change *change)
{
    json_object *entry = add_object(builder, parent, key);
    add_text(builder, entry, "function", change->function);
    add_text(builder, entry, "object", change->object);
    add_text(builder, entry, "event", event->name);
    add_flag(builder, entry, "inclusive", change->inclusive);
    add_number(builder, entry, "base", change->base);
    add_number(builder, entry, "head", change->head);
    add_number(builder, entry, "change", change->change);
    add_number(builder, entry, "low", change->low);
    add_number(builder, entry, "high", change->high);
    add_number(builder, entry, "p_value", change->p_value);
    add_number(builder, entry, "detectable", change->detectable);
    if (change->verdict == PERFDATA_DIFF_MOVED)
        add_text(builder, entry, "moved_from", change->moved_from);
    if (change->verdict == PERFDATA_DIFF_REGRESSION) {
        add_texts(builder, entry, "path", change->path);
        add_lines(builder, entry, change->lines);
    }
}

static void add_changes(struct builder *builder, json_object *root,
                        const struct perfdata_diff_result *result)
{
    json_object *by_verdict[PERFDATA_DIFF_MOVED + 1], *by_presence[PERFDATA_DIFF_VANISHED + 1];
    by_verdict[PERFDATA_DIFF_REGRESSION] = add_array(builder, root, "regressions");
    by_verdict[PERFDATA_DIFF_IMPROVEMENT] = add_array(builder, root, "improvements");
    by_verdict[PERFDATA_DIFF_MOVED] = add_array(builder, root, "moved");
    by_presence[PERFDATA_DIFF_NEW] = add_array(builder, root, "new");
    by_presence[PERFDATA_DIFF_VANISHED] = add_array(builder, root, "vanished");
    by_verdict[PERFDATA_DIFF_NONE] = add_array(builder, root, "others");
    for (__auto_type event = result->events; *event; event++) {
        for (__auto_type change = (*event)->changes; *change; change++) {
            add_change(builder, by_verdict[(*change)->verdict], NULL, *event, *change);
            if ((*change)->presence != PERFDATA_DIFF_BOTH)
                add_change(builder, by_presence[(*change)->presence], NULL, *event, *change);
        }
    }
}

static void add_event(struct builder *builder, json_object *events,
                      const struct perfdata_diff_event *event)
{
    json_object *entry = add_object(builder, events, NULL);
    add_text(builder, entry, "name", event->name);
    add_text(builder, entry, "unit", event->unit);
    add_number(builder, entry, "base_runs", (double)event->base_runs);
    add_number(builder, entry, "head_runs", (double)event->head_runs);
    add_change(builder, entry, "total", event, event->changes[0]);
    add_number(builder, entry, "better_runs",
               event->better_runs ? (double)event->better_runs : NAN);
    add_number(builder, entry, "better_detectable",
               event->better_runs ? event->better_detectable : NAN);
}

static void add_result(struct builder *builder, json_object *root,
                       const struct perfdata_diff_result *result)
{
    add_flag(builder, root, "passed", !result->failed);
    add_number(builder, root, "confidence", result->confidence);
    add_texts(builder, root, "notes", result->notes);
    json_object *events = add_array(builder, root, "events");
    for (__auto_type event = result->events; *event; event++)
        add_event(builder, events, *event);
    json_object *assertions = add_array(builder, root, "assertions");
    for (__auto_type assertion = result->assertions; *assertion; assertion++) {
        json_object *entry = add_object(builder, assertions, NULL);
        add_text(builder, entry, "sql", (*assertion)->sql);
        add_flag(builder, entry, "holds", (*assertion)->holds);
    }
    add_changes(builder, root, result);
}

perfdata_error *pd_diff_write_json(const struct perfdata_diff_result *result, FILE *out)
{
    struct builder builder = {0};
    json_object *root = made(&builder, json_object_new_object());
    add_result(&builder, root, result);
    bool written = !builder.failed && pd_put_json_value(out, root, true);
    json_object_put(root);
    TRY_ALLOC(written);
    fputc('\n', out);
    return pd_finish_output(out);
}
