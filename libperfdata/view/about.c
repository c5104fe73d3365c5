/* What the page needs before it can ask: the program's tables, and the events of some runs. */
#include "export/flame.h"
#include "store/database.h"
#include "store/read/rows.h"
#include "view/answer.h"

static void put_flag(void *json, const char *name, const char *text)
{
    pd_json_texts(json, NULL, (const char *const[]){name, text}, 2);
}

static void put_filter(struct pd_json *json, const struct pd_filter_row *row)
{
    pd_json_object(json, NULL);
    pd_json_text(json, "name", row->name);
    pd_json_text(json, "says", row->help);
    pd_json_text(json, "takes", row->argument);
    pd_json_flag(json, "isSingle",
                 row->type == PD_FILTER_TEXT || row->type == PD_FILTER_SECONDS ||
                     row->type == PD_FILTER_PERCENT);
    pd_json_flag(json, "isNumbers", row->type == PD_FILTER_NUMBERS);
    pd_json_flag(json, "namesFunction", row->traits & PD_HAS_PATTERN);
    pd_json_flag(json, "isStep", row->traits & PD_IS_STEP);
    pd_json_flag(json, "narrows", row->traits & PD_NARROWS);
    pd_json_end(json);
}

perfdata_error *pd_answer_about(const struct pd_answer *answer)
{
    struct pd_json *json = answer->json;
    struct perfdata_filter filter;
    TRY(pd_copy_options(&filter, sizeof filter, answer->options->filter));
    pd_json_texts(json, "input",
                  answer->options->input ?: (const char *const[]){answer->db->path, NULL},
                  SIZE_MAX);
    pd_json_text(json, "sourceDir", answer->options->source_dir);
    pd_flame_write_styles(json);
    pd_json_array(json, "filter");
    pd_filter_spell(&filter, put_flag, json);
    pd_json_end(json);
    pd_json_array(json, "filters");
    for (const struct pd_filter_row *row = pd_filters; row->name; row++)
        put_filter(json, row);
    pd_json_end(json);
    pd_json_array(json, "keys");
    for (const struct pd_key_row *row = pd_keys; row->name; row++)
        pd_json_text(json, NULL, row->name);
    pd_json_end(json);
    return NULL;
}

static void put_events(const struct pd_event_choice *choice, struct pd_json *json)
{
    pd_json_array(json, "events");
    VEC_FOREACH (event, &choice->events)
        if (event->cost.samples)
            pd_json_text(json, NULL, event->name);
    for (size_t i = 0; pd_has_waits(choice) && i < 2; i++)
        pd_json_text(json, NULL, i ? "elapsed" : "wall");
    for (size_t i = 0; pd_has_resident(choice) && i < 2; i++)
        pd_json_text(json, NULL, i ? "resident-at-end" : "resident");
    pd_json_end(json);
}

static perfdata_error *put_has_rows(const struct pd_answer *answer, const char *key,
                                    const char *view, int64_t recording_id)
{
    AUTO(pd_rows_cleanup) perfdata_rows *rows = NULL;
    char sql[96];
    int found = 0;
    snprintf(sql, sizeof sql, "SELECT 1 FROM %s WHERE recording_id = %lld LIMIT 1", view,
             (long long)recording_id);
    TRY(perfdata_db_query(answer->db, sql, NULL, &rows));
    TRY(perfdata_rows_next(rows, &found));
    pd_json_flag(answer->json, key, found);
    return NULL;
}

/* The events are those of the last run, so that nothing has to be loaded. */
perfdata_error *pd_answer_runs(const struct pd_answer *answer)
{
    AUTO(pd_filter_free) struct perfdata_filter filter = {0};
    AUTO(pd_selection_cleanup) perfdata_selection *selection = NULL;
    AUTO_VEC pd_recording_ids ids = {0};
    TRY(pd_asked_filter(answer->question, PD_SHAPE, &filter));
    struct pd_choice choice = {.name = filter.recording, .tags = filter.tags};
    TRY(pd_db_find_recordings(answer->db, choice, &ids));
    if (!ids.count)
        return pd_nothing_chosen(choice);
    int64_t last = *VEC_LAST(&ids);
    TRY(pd_select_recording(answer->db, last, NULL, &selection));
    pd_json_array(answer->json, "ids");
    for (size_t i = filter.sum ? 0 : ids.count - 1; i < ids.count; i++)
        pd_json_integer(answer->json, NULL, ids.items[i]);
    pd_json_end(answer->json);
    put_events(&selection->choice, answer->json);
    pd_json_flag(answer->json, "hasWaits", pd_has_waits(&selection->choice));
    pd_json_flag(answer->json, "hasTimes", !selection->outline->recording.description.reduced.type);
    TRY(put_has_rows(answer, "hasCalls", "syscalls", last));
    return put_has_rows(answer, "hasSpans", "spans", last);
}
