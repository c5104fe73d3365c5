#include "export/output.h"
#include "trend/write.h"

static perfdata_error *add_run(struct pd_json *json, const perfdata_trend *trend, size_t place)
{
    const struct pd_trend_run *run = &trend->runs.items[place];
    pd_json_object(json, NULL);
    pd_json_integer(json, "id", run->id);
    pd_json_text(json, "date", pd_run_date(run).text);
    pd_json_text(json, "label", run->label);
    pd_json_real(json, "total", trend->series.items->costs[place]);
    pd_json_object(json, "tags");
    for (const char *const *tag = run->tags; *tag; tag++) {
        AUTO_FREE char *key = strndup(*tag, strcspn(*tag, "="));
        TRY_ALLOC(key);
        pd_json_text(json, key, *tag + strlen(key) + 1);
    }
    pd_json_end(json);
    pd_json_end(json);
    return NULL;
}

static void add_subject(struct pd_json *json, const struct perfdata_trend_change *change)
{
    pd_json_text(json, "function", change->function);
    pd_json_text(json, "short_function", change->short_function);
    pd_json_text(json, "object", change->object);
    pd_json_flag(json, "inclusive", change->inclusive);
}

static void add_change(struct pd_json *json, const perfdata_trend *trend,
                       const struct pd_trend_change *found)
{
    const struct perfdata_trend_change *change = &found->shown;
    pd_json_object(json, NULL);
    pd_json_text(json, "kind", change->creep ? "creep" : "step");
    add_subject(json, change);
    pd_json_integer(json, "run", change->run);
    pd_json_integer(json, "earliest_run", change->earliest_run);
    pd_json_integer(json, "latest_run", change->latest_run);
    pd_json_text(json, "tag", trend->runs.items[found->first].rank);
    pd_json_text(json, "earliest_tag", trend->runs.items[found->earliest].rank);
    pd_json_text(json, "latest_tag", trend->runs.items[found->latest].rank);
    pd_json_real(json, "before", change->before);
    pd_json_real(json, "after", change->after);
    pd_json_real(json, "change", change->after / change->before - 1);
    if (change->cause) {
        pd_json_object(json, "cause");
        add_subject(json, change->cause);
        pd_json_end(json);
    } else {
        pd_json_text(json, "cause", NULL);
    }
    pd_json_flag(json, "general", change->general);
    pd_json_end(json);
}

static perfdata_error *add_trend(struct pd_json *json, const perfdata_trend *trend)
{
    pd_json_text(json, "event", trend->result.event);
    pd_json_text(json, "unit", trend->result.unit);
    pd_json_texts(json, "notes", trend->result.notes, SIZE_MAX);
    pd_json_array(json, "changes");
    VEC_FOREACH (change, &trend->changes)
        add_change(json, trend, change);
    pd_json_end(json);
    pd_json_array(json, "runs");
    for (size_t i = 0; i < trend->runs.count; i++)
        TRY(add_run(json, trend, i));
    pd_json_end(json);
    return NULL;
}

perfdata_error *pd_write_trend_json(const perfdata_trend *trend, FILE *out)
{
    struct pd_json json = {.out = out, .is_indented = true};
    pd_json_object(&json, NULL);
    TRY(add_trend(&json, trend));
    pd_json_array(&json, "other_measures");
    while ((trend = trend->next)) {
        pd_json_object(&json, NULL);
        TRY(add_trend(&json, trend));
        pd_json_end(&json);
    }
    pd_json_end(&json);
    pd_json_end(&json);
    fputc('\n', out);
    return pd_finish_output(out);
}
