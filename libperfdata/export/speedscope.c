/* speedscope's JSON: one shared list of functions, and a sampled profile for each thread. Its
 * samples stay in time order, and neighbours with the same stack are joined. */
#include "analysis/groups.h"
#include "export/output.h"

/* Gives each function that is sampled its place in the list. The first is [unknown]. */
static perfdata_error *number_functions(const struct pd_profile *profile, const pd_groups *threads,
                                        uint32_t *places)
{
    AUTO_FREE bool *seen = calloc(profile->stacks.count, sizeof *seen);
    uint32_t count = 0;
    TRY_ALLOC(seen);
    VEC_FOREACH (thread, threads)
        VEC_FOREACH (sample, &thread->samples)
            seen[sample->stack] = true;
    for (size_t i = profile->stacks.count; --i;) {
        const struct pd_frame *frame = &profile->frames.items[profile->stacks.items[i].frame];
        seen[profile->stacks.items[i].parent] |= seen[i];
        for (uint32_t level = 0; seen[i] && level < frame->levels; level++)
            places[profile->locations.items[frame->first_location + level].function] = true;
    }
    places[0] = 0;
    for (size_t i = 1; i < profile->functions.count; i++)
        places[i] = places[i] ? ++count : 0;
    return NULL;
}

static perfdata_error *put_frames(const struct pd_profile *profile, const uint32_t *places,
                                  struct pd_json *json)
{
    AUTO(pd_arena_free) struct pd_arena arena = {0};
    AUTO_FREE uint32_t *files = pd_function_files(profile);
    TRY_ALLOC(files);
    for (uint32_t i = 0; i < profile->functions.count; i++) {
        if (i && !places[i])
            continue;
        const char *title = pd_function_title(&arena, profile, i);
        const char *file = files[i] ? pd_strings_get(&profile->paths, files[i])
                                    : pd_function_object(profile, i)->path;
        TRY_ALLOC(title);
        pd_json_object(json, NULL);
        pd_json_text(json, "name", title);
        if (file)
            pd_json_text(json, "file", file);
        pd_json_end(json);
    }
    return NULL;
}

static void join_repeats(struct pd_group *thread)
{
    struct pd_timed_stack *last = thread->samples.items;
    for (size_t i = 1; i < thread->samples.count; i++) {
        if (thread->samples.items[i].stack == last->stack)
            last->period += thread->samples.items[i].period;
        else
            *++last = thread->samples.items[i];
    }
    thread->samples.count = last - thread->samples.items + 1;
}

static perfdata_error *put_samples(const perfdata_selection *selection,
                                   const struct pd_group *thread, const uint32_t *places,
                                   struct pd_json *json)
{
    const struct pd_profile *profile = selection->profile;
    AUTO_VEC pd_path path = {0};
    pd_json_array(json, "samples");
    VEC_FOREACH (sample, &thread->samples) {
        TRY(pd_stop_check_at(selection->stop, sample - thread->samples.items));
        TRY(pd_stack_path(profile, sample->stack, &path));
        pd_json_array(json, NULL);
        for (size_t i = path.count; i--;)
            pd_json_unsigned(json, NULL, places[profile->locations.items[path.items[i]].function]);
        if (!path.count)
            pd_json_unsigned(json, NULL, 0); /* which is [unknown] */
        pd_json_end(json);
    }
    pd_json_end(json);
    pd_json_array(json, "weights");
    VEC_FOREACH (sample, &thread->samples)
        pd_json_unsigned(json, NULL, sample->period);
    pd_json_end(json);
    return NULL;
}

static perfdata_error *put_thread(const perfdata_selection *selection, struct pd_group *thread,
                                  const uint32_t *places, struct pd_json *json)
{
    AUTO(pd_arena_free) struct pd_arena arena = {0};
    const char *title = pd_thread_title(&arena, thread->task);
    TRY_ALLOC(title);
    pd_json_object(json, NULL);
    pd_json_text(json, "type", "sampled");
    pd_json_text(json, "name", title);
    pd_json_text(json, "unit", pd_is_count(selection) ? "none" : selection->summary.unit);
    pd_json_unsigned(json, "startValue", 0);
    pd_json_unsigned(json, "endValue", thread->cost.period);
    join_repeats(thread);
    TRY(put_samples(selection, thread, places, json));
    pd_json_end(json);
    return NULL;
}

perfdata_error *pd_export_speedscope(perfdata_selection *selection,
                                     const struct perfdata_export_options *options, FILE *out)
{
    AUTO(pd_groups_free) pd_groups threads = {0};
    TRY(pd_groups_build(selection, PD_BY_THREAD, &threads));
    AUTO_FREE uint32_t *places = calloc(selection->profile->functions.count, sizeof *places);
    TRY_ALLOC(places);
    TRY(number_functions(selection->profile, &threads, places));
    struct pd_json json = {.out = out};
    pd_json_object(&json, NULL);
    pd_json_text(&json, "$schema", "https://www.speedscope.app/file-format-schema.json");
    pd_json_text(&json, "exporter", "perfdata@" PACKAGE_VERSION);
    pd_json_unsigned(&json, "activeProfileIndex", 0);
    pd_json_text(&json, "name", options->title);
    pd_json_object(&json, "shared");
    pd_json_array(&json, "frames");
    TRY(put_frames(selection->profile, places, &json));
    pd_json_end(&json);
    pd_json_end(&json);
    pd_json_array(&json, "profiles");
    VEC_FOREACH (thread, &threads)
        TRY(put_thread(selection, thread, places, &json));
    pd_json_end(&json);
    pd_json_end(&json);
    fputc('\n', out);
    return NULL;
}
