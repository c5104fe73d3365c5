/* speedscope's JSON: one shared list of functions, and a sampled profile for each thread. Its
 * samples stay in time order, and neighbours with the same stack are joined. */
#include "analysis/groups.h"
#include "export/formats.h"

static perfdata_error *put_frames(const struct pd_profile *profile, FILE *out)
{
    AUTO(pd_arena_free) struct pd_arena arena = {0};
    AUTO_FREE uint32_t *files = pd_function_files(profile);
    TRY_ALLOC(files);
    for (uint32_t i = 0; i < profile->functions.count; i++) {
        const char *title = pd_function_title(&arena, profile, i);
        const char *file = files[i] ? pd_strings_get(&profile->paths, files[i])
                                    : pd_function_object(profile, i)->path;
        TRY_ALLOC(title);
        fputs(i ? ",\n{\"name\":" : "{\"name\":", out);
        TRY(pd_put_json(out, title));
        if (file) {
            fputs(",\"file\":", out);
            TRY(pd_put_json(out, file));
        }
        fputc('}', out);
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
                                   const struct pd_group *thread, FILE *out)
{
    const struct pd_profile *profile = selection->profile;
    AUTO_VEC pd_path path = {0};
    fputs("\"samples\":[", out);
    VEC_FOREACH (sample, &thread->samples) {
        TRY(pd_stop_check_at(selection->stop, sample - thread->samples.items));
        TRY(pd_stack_path(profile, sample->stack, &path));
        fputs(sample == thread->samples.items ? "[" : ",\n[", out);
        for (size_t i = path.count; i--;)
            pd_json_put_item(out, i == path.count - 1,
                             profile->locations.items[path.items[i]].function);
        fputs(path.count ? "]" : "0]", out); /* function 0 is [unknown] */
    }
    fputs("],\n\"weights\":[", out);
    VEC_FOREACH (sample, &thread->samples)
        pd_json_put_item(out, sample == thread->samples.items, sample->period);
    fputc(']', out);
    return NULL;
}

static perfdata_error *put_thread(const perfdata_selection *selection, struct pd_group *thread,
                                  FILE *out)
{
    AUTO(pd_arena_free) struct pd_arena arena = {0};
    const char *title = pd_thread_title(&arena, thread->task);
    TRY_ALLOC(title);
    fputs("{\"type\":\"sampled\",\"name\":", out);
    TRY(pd_put_json(out, title));
    fprintf(out, ",\"unit\":\"%s\",\"startValue\":0,\"endValue\":%llu,\n",
            pd_is_time(selection) ? "nanoseconds" : "none",
            (unsigned long long)thread->cost.period);
    join_repeats(thread);
    TRY(put_samples(selection, thread, out));
    fputc('}', out);
    return NULL;
}

perfdata_error *pd_export_speedscope(perfdata_selection *selection,
                                     const struct perfdata_export_options *options, FILE *out)
{
    AUTO(pd_groups_free) pd_groups threads = {0};
    TRY(pd_groups_build(selection, PD_BY_THREAD, &threads));
    fputs("{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\","
          "\"exporter\":\"perfdata@" PACKAGE_VERSION "\",\"activeProfileIndex\":0,\"name\":",
          out);
    TRY(pd_put_json(out, options->title));
    fputs(",\n\"shared\":{\"frames\":[", out);
    TRY(put_frames(selection->profile, out));
    fputs("]},\n\"profiles\":[", out);
    VEC_FOREACH (thread, &threads) {
        fputs(thread == threads.items ? "" : ",\n", out);
        TRY(put_thread(selection, thread, out));
    }
    fputs("]}\n", out);
    return NULL;
}
