#include "diff/json.h"

#include "export/output.h"

#include <math.h>

const char *const pd_code_names[] = {[PERFDATA_DIFF_CODE_SAME] = "same",
                                     [PERFDATA_DIFF_CODE_RELOCATED] = "relocated",
                                     [PERFDATA_DIFF_CODE_CHANGED] = "changed"};

static const char *const verdict_names[] = {[PERFDATA_DIFF_REGRESSION] = "regression",
                                            [PERFDATA_DIFF_IMPROVEMENT] = "improvement",
                                            [PERFDATA_DIFF_MOVED] = "moved",
                                            [PERFDATA_DIFF_LAYOUT] = "layout",
                                            [PERFDATA_DIFF_OUTWEIGHED] = "outweighed"};

void pd_json_real(struct pd_json *json, pd_json_value *parent, const char *key, double number)
{
    char text[32];
    snprintf(text, sizeof text, "%.12g", number);
    pd_json_number(json, parent, key, isfinite(number) ? text : NULL);
}

static void add_texts(struct pd_json *json, pd_json_value *parent, const char *key,
                      const char *const *texts)
{
    pd_json_value *array = pd_json_array(json, parent, key);
    for (; *texts; texts++)
        pd_json_text(json, array, NULL, *texts);
}

static void add_lines(struct pd_json *json, pd_json_value *parent,
                      const struct perfdata_diff_line *const *line)
{
    pd_json_value *array = pd_json_array(json, parent, "lines");
    for (; *line; line++) {
        pd_json_value *entry = pd_json_object(json, array, NULL);
        pd_json_text(json, entry, "file", (*line)->file);
        pd_json_real(json, entry, "line", (*line)->line);
        pd_json_real(json, entry, "gain", (*line)->gain);
    }
}

/* What tells a change from the others of its event. NULL is null. */
static pd_json_value *add_subject(struct pd_json *json, pd_json_value *parent, const char *key,
                                  const struct perfdata_diff_change *change)
{
    if (!change) {
        pd_json_text(json, parent, key, NULL);
        return NULL;
    }
    pd_json_value *entry = pd_json_object(json, parent, key);
    pd_json_text(json, entry, "function", change->function);
    pd_json_text(json, entry, "short_function", change->short_function);
    pd_json_text(json, entry, "object", change->object);
    pd_json_flag(json, entry, "inclusive", change->inclusive);
    return entry;
}

static void add_change(struct pd_json *json, pd_json_value *parent, const char *key,
                       const struct perfdata_diff_event *event,
                       const struct perfdata_diff_change *change)
{
    pd_json_value *entry = add_subject(json, parent, key, change);
    pd_json_text(json, entry, "event", event->name);
    pd_json_text(json, entry, "verdict", verdict_names[change->verdict]);
    pd_json_text(json, entry, "reason", change->reason);
    pd_json_text(json, entry, "code", pd_code_names[change->code]);
    add_subject(json, entry, "part_of", change->part_of);
    pd_json_real(json, entry, "base", change->base);
    pd_json_real(json, entry, "head", change->head);
    pd_json_real(json, entry, "change", change->change);
    pd_json_real(json, entry, "low", change->low);
    pd_json_real(json, entry, "high", change->high);
    pd_json_real(json, entry, "p_value", change->p_value);
    pd_json_real(json, entry, "detectable", change->detectable);
    if (change->verdict == PERFDATA_DIFF_MOVED)
        pd_json_text(json, entry, "moved_from", change->moved_from);
    if (change->verdict == PERFDATA_DIFF_REGRESSION) {
        add_texts(json, entry, "path", change->path);
        add_lines(json, entry, change->lines);
    }
}

static void add_changes(struct pd_json *json, pd_json_value *root,
                        const struct perfdata_diff_result *result)
{
    pd_json_value *by_verdict[COUNT_OF(verdict_names)], *by_presence[PERFDATA_DIFF_VANISHED + 1];
    by_verdict[PERFDATA_DIFF_REGRESSION] = pd_json_array(json, root, "regressions");
    by_verdict[PERFDATA_DIFF_IMPROVEMENT] = pd_json_array(json, root, "improvements");
    by_verdict[PERFDATA_DIFF_MOVED] = pd_json_array(json, root, "moved");
    by_presence[PERFDATA_DIFF_NEW] = pd_json_array(json, root, "new");
    by_presence[PERFDATA_DIFF_VANISHED] = pd_json_array(json, root, "vanished");
    by_verdict[PERFDATA_DIFF_NONE] = by_verdict[PERFDATA_DIFF_LAYOUT] =
        by_verdict[PERFDATA_DIFF_OUTWEIGHED] = pd_json_array(json, root, "others");
    for (__auto_type event = result->events; *event; event++) {
        for (__auto_type change = (*event)->changes; *change; change++) {
            add_change(json, by_verdict[(*change)->verdict], NULL, *event, *change);
            if ((*change)->presence != PERFDATA_DIFF_BOTH)
                add_change(json, by_presence[(*change)->presence], NULL, *event, *change);
        }
    }
}

static void add_event(struct pd_json *json, pd_json_value *events,
                      const struct perfdata_diff_event *event)
{
    pd_json_value *entry = pd_json_object(json, events, NULL);
    pd_json_text(json, entry, "name", event->name);
    pd_json_text(json, entry, "unit", event->unit);
    pd_json_real(json, entry, "base_runs", (double)event->base_runs);
    pd_json_real(json, entry, "head_runs", (double)event->head_runs);
    add_change(json, entry, "total", event, event->changes[0]);
    add_subject(json, entry, "doubt", event->doubt);
    pd_json_real(json, entry, "better_runs", event->better_runs ? (double)event->better_runs : NAN);
    pd_json_real(json, entry, "better_detectable",
                 event->better_runs ? event->better_detectable : NAN);
}

static void add_result(struct pd_json *json, pd_json_value *root,
                       const struct perfdata_diff_result *result)
{
    pd_json_flag(json, root, "passed", !result->failed);
    pd_json_flag(json, root, "conclusive", result->conclusive);
    pd_json_flag(json, root, "paired", result->paired);
    pd_json_text(json, root, "base_name", result->base_name);
    pd_json_text(json, root, "head_name", result->head_name);
    pd_json_real(json, root, "confidence", result->confidence);
    add_texts(json, root, "notes", result->notes);
    pd_json_value *events = pd_json_array(json, root, "events");
    for (__auto_type event = result->events; *event; event++)
        add_event(json, events, *event);
    pd_json_value *assertions = pd_json_array(json, root, "assertions");
    for (__auto_type assertion = result->assertions; *assertion; assertion++) {
        pd_json_value *entry = pd_json_object(json, assertions, NULL);
        pd_json_text(json, entry, "sql", (*assertion)->sql);
        pd_json_flag(json, entry, "holds", (*assertion)->holds);
    }
    add_changes(json, root, result);
}

perfdata_error *pd_diff_write_json(const struct perfdata_diff_result *result, FILE *out)
{
    AUTO(pd_json_clear) struct pd_json json = {.keys_last = true};
    add_result(&json, pd_json_object(&json, NULL, NULL), result);
    TRY_ALLOC(pd_json_write(&json, true, out));
    fputc('\n', out);
    return pd_finish_output(out);
}
