/* A trend for programs. doc/trend.md lists the keys, which must never change. */
#include "trend/write.h"

#include "diff/json.h"
#include "export/output.h"
#include "trend/plot.h"

static perfdata_error *add_run(struct pd_json *json, pd_json_value *runs,
                               const perfdata_trend *trend, size_t place)
{
    const struct pd_trend_run *run = &trend->runs.items[place];
    pd_json_value *entry = pd_json_object(json, runs, NULL);
    pd_json_integer(json, entry, "id", run->id);
    pd_json_text(json, entry, "date", pd_run_date(run).text);
    pd_json_text(json, entry, "label", run->label);
    pd_json_real(json, entry, "total", trend->series.items->costs[place]);
    pd_json_value *tags = pd_json_object(json, entry, "tags");
    for (const char *const *tag = run->tags; *tag; tag++) {
        AUTO_FREE char *key = strndup(*tag, strcspn(*tag, "="));
        TRY_ALLOC(key);
        pd_json_text(json, tags, key, *tag + strlen(key) + 1);
    }
    return NULL;
}

static void add_subject(struct pd_json *json, pd_json_value *entry,
                        const struct perfdata_trend_change *change)
{
    pd_json_text(json, entry, "function", change->function);
    pd_json_text(json, entry, "short_function", change->short_function);
    pd_json_text(json, entry, "object", change->object);
}

static void add_change(struct pd_json *json, pd_json_value *changes,
                       const struct perfdata_trend_change *change)
{
    pd_json_value *entry = pd_json_object(json, changes, NULL);
    pd_json_text(json, entry, "kind", change->creep ? "creep" : "step");
    add_subject(json, entry, change);
    pd_json_integer(json, entry, "run", change->run);
    pd_json_integer(json, entry, "earliest_run", change->earliest_run);
    pd_json_integer(json, entry, "latest_run", change->latest_run);
    pd_json_real(json, entry, "before", change->before);
    pd_json_real(json, entry, "after", change->after);
    pd_json_real(json, entry, "change", change->after / change->before - 1);
    if (change->cause)
        add_subject(json, pd_json_object(json, entry, "cause"), change->cause);
    else
        pd_json_text(json, entry, "cause", NULL);
    pd_json_flag(json, entry, "general", change->general);
}

perfdata_error *pd_write_trend_json(const perfdata_trend *trend, FILE *out)
{
    AUTO(pd_json_clear) struct pd_json json = {0};
    pd_json_value *root = pd_json_object(&json, NULL, NULL);
    pd_json_text(&json, root, "event", trend->result.event);
    pd_json_text(&json, root, "unit", trend->result.unit);
    pd_json_value *notes = pd_json_array(&json, root, "notes");
    for (const char *const *note = trend->result.notes; *note; note++)
        pd_json_text(&json, notes, NULL, *note);
    pd_json_value *changes = pd_json_array(&json, root, "changes");
    VEC_FOREACH (change, &trend->changes)
        add_change(&json, changes, &change->shown);
    pd_json_value *runs = pd_json_array(&json, root, "runs");
    for (size_t i = 0; i < trend->runs.count; i++)
        TRY(add_run(&json, runs, trend, i));
    TRY_ALLOC(pd_json_write(&json, true, out));
    fputc('\n', out);
    return pd_finish_output(out);
}
