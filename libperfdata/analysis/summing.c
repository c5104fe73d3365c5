#include "analysis/summing.h"

#include "analysis/matching.h"
#include "store/load.h"

static perfdata_error *add_run(struct pd_matcher *matcher, struct pd_matched_run run,
                               struct pd_sum *sum)
{
    const struct pd_profile *profile = &run.snapshot->recording.profile;
    AUTO_VEC pd_run_functions functions = {0};
    AUTO_FREE uint32_t *numbers = calloc(profile->functions.count, sizeof *numbers);
    TRY_ALLOC(numbers);
    TRY(pd_list_functions(profile, &functions));
    VEC_FOREACH (function, &functions) {
        const char *path = function->object->path;
        function->scope = path ? pd_hash_bytes(path, strlen(path)) : 0;
    }
    TRY(pd_match_run(matcher, run, &functions));
    for (size_t i = 0; i < functions.count; i++)
        numbers[i + 1] = functions.items[i].number;
    return pd_sum_add(sum, run.snapshot, numbers);
}

/* A clone or a tier keeps its own name, as it does in one recording, if that still leads to the
 * function's. */
static perfdata_error *rename_function(void *matcher, uint32_t number, struct pd_function *function)
{
    struct pd_function matched = pd_matched_names(matcher, number);
    if (pd_same_text(function->name, matched.name))
        return NULL;
    AUTO(pd_arena_free) struct pd_arena arena = {0};
    struct pd_spelling spelling = {.name = function->name ?: "",
                                   .short_name = function->short_name};
    struct pd_canonical own;
    TRY(pd_canonicalize(&arena, spelling, &own));
    if (!own.is_copy || !pd_same_text(own.name, matched.name)) {
        function->name = matched.name;
        function->short_name = matched.short_name;
    }
    return NULL;
}

perfdata_error *pd_sum_recordings(perfdata_db *db, const pd_recording_ids *ids, struct pd_stop stop,
                                  struct pd_sum *sum)
{
    AUTO(pd_matcher_free) struct pd_matcher matcher = {0};
    VEC_FOREACH (id, ids) {
        AUTO_SNAPSHOT const struct pd_snapshot *part = NULL;
        TRY(pd_stop_check(stop));
        TRY(pd_load_snapshot(db, *id, stop, &part));
        TRY(add_run(&matcher,
                    (struct pd_matched_run){.db = db, .id = *id, .snapshot = part, .stop = stop},
                    sum));
    }
    TRY(pd_settle_names(&matcher));
    return pd_sum_finish(sum, rename_function, &matcher);
}
