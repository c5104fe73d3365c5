#include "diff/json.h"

#include "analysis/measures.h"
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

static void add_lines(struct pd_json *json, const struct perfdata_diff_line *const *line)
{
    pd_json_array(json, "lines");
    for (; *line; line++) {
        pd_json_object(json, NULL);
        pd_json_text(json, "file", (*line)->file);
        pd_json_real(json, "line", (*line)->line);
        pd_json_real(json, "gain", (*line)->gain);
        pd_json_end(json);
    }
    pd_json_end(json);
}

/* What tells a change from the others of its event. */
static void begin_change(struct pd_json *json, const char *key,
                         const struct perfdata_diff_change *change)
{
    pd_json_object(json, key);
    pd_json_text(json, "function", change->function);
    pd_json_text(json, "short_function", change->short_function);
    pd_json_text(json, "object", change->object);
    pd_json_flag(json, "inclusive", change->inclusive);
    pd_json_text(json, "event", change->event->name);
}

/* NULL is null. */
static void add_subject(struct pd_json *json, const char *key,
                        const struct perfdata_diff_change *change)
{
    if (!change) {
        pd_json_text(json, key, NULL);
        return;
    }
    begin_change(json, key, change);
    pd_json_end(json);
}

static void add_waits(struct pd_json *json, const struct perfdata_diff_wait *const *wait)
{
    pd_json_array(json, "waits");
    for (; *wait; wait++) {
        pd_json_object(json, NULL);
        pd_json_text(json, "function", (*wait)->function);
        pd_json_real(json, "gain", (*wait)->gain);
        pd_json_end(json);
    }
    pd_json_end(json);
}

static void add_parts(struct pd_json *json, const struct perfdata_diff_result *result,
                      const struct perfdata_diff_change *whole)
{
    pd_json_array(json, "parts");
    for (__auto_type event = result->events; *event && !whole->part_of; event++)
        for (__auto_type change = (*event)->changes; *change; change++)
            if ((*change)->part_of == whole && (*change)->verdict == PERFDATA_DIFF_REGRESSION)
                add_subject(json, NULL, *change);
    pd_json_end(json);
}

static void add_change(struct pd_json *json, const char *key,
                       const struct perfdata_diff_result *result,
                       const struct perfdata_diff_change *change)
{
    begin_change(json, key, change);
    pd_json_text(json, "verdict", verdict_names[change->verdict]);
    pd_json_text(json, "reason", change->reason);
    pd_json_text(json, "code", pd_code_names[change->code]);
    add_subject(json, "part_of", change->part_of);
    pd_json_real(json, "base", change->base);
    pd_json_real(json, "head", change->head);
    pd_json_real(json, "change", change->change);
    pd_json_real(json, "low", change->low);
    pd_json_real(json, "high", change->high);
    pd_json_real(json, "p_value", change->p_value);
    pd_json_real(json, "detectable", change->detectable);
    if (change->verdict == PERFDATA_DIFF_MOVED)
        pd_json_text(json, "moved_from", change->moved_from);
    if (change->verdict == PERFDATA_DIFF_REGRESSION) {
        pd_json_texts(json, "path", change->path, SIZE_MAX);
        add_lines(json, change->lines);
        add_waits(json, change->waits);
        add_parts(json, result, change);
    }
    pd_json_end(json);
}

/* A regression that is a part of another is listed as if it had none. */
static enum perfdata_diff_verdict listed_verdict(const struct perfdata_diff_change *change)
{
    return change->verdict == PERFDATA_DIFF_REGRESSION && change->part_of ? PERFDATA_DIFF_NONE
                                                                          : change->verdict;
}

/* A change is listed by its verdict, and again if it is on one side only. */
static void add_changes(struct pd_json *json, const struct perfdata_diff_result *result)
{
    static const struct {
        const char *key;
        uint64_t verdicts, presences;
    } lists[] = {
        {"regressions", BIT(PERFDATA_DIFF_REGRESSION)},
        {"improvements", BIT(PERFDATA_DIFF_IMPROVEMENT)},
        {"moved", BIT(PERFDATA_DIFF_MOVED)},
        {"new", 0, BIT(PERFDATA_DIFF_NEW)},
        {"vanished", 0, BIT(PERFDATA_DIFF_VANISHED)},
        {"others",
         BIT(PERFDATA_DIFF_NONE) | BIT(PERFDATA_DIFF_LAYOUT) | BIT(PERFDATA_DIFF_OUTWEIGHED)},
    };
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        pd_json_array(json, lists[i].key);
        for (__auto_type event = result->events; *event; event++)
            for (__auto_type change = (*event)->changes; *change; change++)
                if (lists[i].verdicts & BIT(listed_verdict(*change)) ||
                    lists[i].presences & BIT((*change)->presence))
                    add_change(json, NULL, result, *change);
        pd_json_end(json);
    }
}

static void add_event(struct pd_json *json, const struct perfdata_diff_result *result,
                      const struct perfdata_diff_event *event)
{
    pd_json_object(json, NULL);
    pd_json_text(json, "name", event->name);
    pd_json_text(json, "measure", pd_measures[event->measure].name);
    pd_json_text(json, "unit", event->unit);
    pd_json_real(json, "base_runs", (double)event->base_runs);
    pd_json_real(json, "head_runs", (double)event->head_runs);
    add_change(json, "total", result, event->changes[0]);
    if (event->adjusted)
        add_change(json, "adjusted", result, event->adjusted);
    add_subject(json, "doubt", event->doubt);
    pd_json_real(json, "better_runs", event->better_runs ? (double)event->better_runs : NAN);
    pd_json_real(json, "better_detectable", event->better_runs ? event->better_detectable : NAN);
    pd_json_end(json);
}

static void add_result(struct pd_json *json, const struct perfdata_diff_result *result)
{
    pd_json_flag(json, "passed", !result->failed);
    pd_json_flag(json, "conclusive", result->conclusive);
    pd_json_flag(json, "paired", result->paired);
    pd_json_text(json, "base_name", result->base_name);
    pd_json_text(json, "head_name", result->head_name);
    pd_json_real(json, "confidence", result->confidence);
    pd_json_texts(json, "notes", result->notes, SIZE_MAX);
    pd_json_array(json, "events");
    for (__auto_type event = result->events; *event; event++)
        add_event(json, result, *event);
    pd_json_end(json);
    pd_json_array(json, "assertions");
    for (__auto_type assertion = result->assertions; *assertion; assertion++) {
        pd_json_object(json, NULL);
        pd_json_text(json, "sql", (*assertion)->sql);
        pd_json_flag(json, "holds", (*assertion)->holds);
        pd_json_end(json);
    }
    pd_json_end(json);
    add_changes(json, result);
}

perfdata_error *pd_diff_write_json(const struct perfdata_diff_result *result, FILE *out)
{
    struct pd_json json = {.out = out, .is_indented = true};
    pd_json_object(&json, NULL);
    add_result(&json, result);
    pd_json_end(&json);
    fputc('\n', out);
    return pd_finish_output(out);
}
