#include "trend/functions.h"

#include "names/short.h"

/* The objects of one run. */
struct run_objects {
    struct pd_strings paths;
    struct pd_map by_path; /* objects, by the number of a path */
    struct pd_map present; /* the scopes that they have */
};

static void free_run_objects(struct run_objects *run)
{
    pd_strings_free(&run->paths);
    pd_map_free(&run->by_path);
    pd_map_free(&run->present);
}

static perfdata_error *list_objects(struct pd_trend_functions *functions,
                                    const struct pd_profile *profile, struct run_objects *run)
{
    TRY(pd_note_objects(&functions->objects, &profile->objects));
    for (uint32_t i = 0; i <= profile->objects.list.count; i++) {
        const struct pd_object *object = pd_object_of(profile, i);
        uint32_t path, name = 0;
        TRY(pd_strings_add(&run->paths, object->path, &path));
        if (pd_map_get(&run->by_path, path))
            continue;
        TRY(pd_map_add_pointer(&run->by_path, path, object));
        TRY(pd_name_object(&functions->objects, object->path, &name));
        TRY(pd_map_set(&run->present, pd_map_get(&functions->scopes, name), true));
    }
    return NULL;
}

static perfdata_error *find_scope(struct pd_trend_functions *functions, struct run_objects *run,
                                  struct pd_run_function *function)
{
    uint32_t object = 0, name;
    TRY(pd_name_object(&functions->objects, function->object->path, &object));
    TRY(pd_strings_add(&functions->names, function->short_name, &name));
    if (!(function->scope = pd_map_get(&functions->scopes, object))) {
        uint64_t holder = pd_map_get(&functions->holders, name);
        function->scope = holder && !pd_map_get(&run->present, holder) ? holder : object;
        TRY(pd_map_add(&functions->scopes, object, function->scope));
        TRY(pd_map_set(&run->present, function->scope, true));
    }
    return name ? pd_map_set(&functions->holders, name, function->scope) : NULL;
}

perfdata_error *pd_number_rows(struct pd_trend_functions *functions, const struct pd_report *report,
                               size_t count, pd_run_functions *numbered)
{
    const perfdata_selection *selection = report->selection;
    const struct pd_profile *outline = &selection->outline->recording.profile;
    AUTO(free_run_objects) struct run_objects run = {0};
    TRY(list_objects(functions, outline, &run));
    for (const struct pd_report_row *row = report->rows.items; count--; row++) {
        const char *path = pd_string_of(row->object);
        struct pd_run_function function = {
            .name = pd_string_of(row->function),
            .place = row->function_number,
            .short_name = pd_string_of(row->short_function),
            .object = pd_map_get_pointer(&run.by_path, path ? pd_strings_find(&run.paths, path) : 0)
                          ?: pd_object_of(outline, 0)};
        TRY(find_scope(functions, &run, &function));
        TRY(VEC_PUSH(numbered, function));
    }
    functions->matcher.is_same_work = functions->matcher.is_backwards = true;
    return pd_match_run(&functions->matcher,
                        (struct pd_matched_run){.db = selection->db,
                                                .id = selection->summary.recording_id,
                                                .snapshot = selection->snapshot,
                                                .stop = selection->stop},
                        numbered);
}

perfdata_error *pd_name_series(const struct pd_trend_functions *functions, uint32_t number,
                               struct pd_arena *arena, struct pd_trend_series *series)
{
    struct pd_function names = pd_matched_names(&functions->matcher, number);
    TRY(pd_copy_text(arena, names.name ?: "[unknown]", &series->function));
    TRY(pd_copy_text(arena, names.short_name, &series->short_function));
    TRY_ALLOC(series->short_function =
                  series->short_function ?: pd_short_name(arena, series->function));
    return NULL;
}

void pd_trend_functions_free(struct pd_trend_functions *functions)
{
    pd_matcher_free(&functions->matcher);
    pd_strings_free(&functions->names);
    pd_object_names_free(&functions->objects);
    pd_map_free(&functions->scopes);
    pd_map_free(&functions->holders);
}
