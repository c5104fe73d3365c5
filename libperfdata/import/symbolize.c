/* Naming stored frames again, with no recording at hand: the search for files and the symbolizer of
 * an import, run over the identities and frames that the database has. */
#include "health/health.h"
#include "import/contents.h"
#include "import/options.h"
#include "store/change.h"
#include "store/rewrite.h"
#include "store/schema/choice.h"

struct symbolizing {
    struct perfdata_import_options options;
    struct pd_change change;
    struct pd_symbol_cache *cache;
    struct perfdata_symbolize_result result;
};

/* The work on one recording. */
struct naming {
    struct pd_saver saver;
    struct pd_profile earlier;           /* the names so far, with a copy of the frames */
    VEC(bool) had_file;                  /* by object */
    VEC(const char *) earlier_build_ids; /* likewise */
    struct pd_header no_header;
    struct pd_finder finder;
    struct pd_jits jits;
    struct pd_map jit_objects; /* by pid */
    struct pd_symbolizer symbolizer;
};

static void free_naming(struct naming *naming)
{
    pd_symbolizer_free(&naming->symbolizer);
    pd_map_free(&naming->jit_objects);
    pd_jits_free(&naming->jits);
    pd_finder_free(&naming->finder);
    VEC_FREE(&naming->had_file);
    VEC_FREE(&naming->earlier_build_ids);
    pd_profile_free(&naming->earlier);
    pd_saver_free(&naming->saver);
}

static perfdata_error *set_names_aside(struct pd_profile *profile, struct pd_profile *earlier)
{
    TRY(pd_profile_init(earlier));
    TRY(VEC_EXTEND(&earlier->frames, profile->frames.count));
    memcpy(earlier->frames.items, profile->frames.items,
           profile->frames.count * sizeof *profile->frames.items);
    SWAP(profile->locations, earlier->locations);
    SWAP(profile->functions, earlier->functions);
    SWAP(profile->paths, earlier->paths);
    SWAP(profile->names, earlier->names);
    VEC_FOREACH (frame, &profile->frames)
        if (pd_object_of(profile, frame->object)->kind == PD_OBJECT_JIT)
            frame->placement = 0; /* it numbered a piece of a source as the import read that */
    return NULL;
}

static perfdata_error *recall_object(struct naming *naming, struct pd_object *object)
{
    /* A file that was known to be the one that ran has told its build id. */
    if (object->files.status == PD_VERIFIED && object->files.build_id)
        object->listed = pd_parse_build_id(object->files.build_id);
    TRY(VEC_PUSH(&naming->had_file, object->files.status >= PD_UNVERIFIED));
    TRY(VEC_PUSH(&naming->earlier_build_ids, object->files.build_id));
    if (object->kind != PD_OBJECT_JIT)
        return NULL;
    TRY(pd_map_add_pointer(&naming->jit_objects, object->first.pid, object));
    return pd_jits_recall(&naming->jits, object, NULL);
}

static perfdata_error *recall_jitdump(void *context, const struct pd_value *values)
{
    struct naming *naming = context;
    const struct pd_mapping_row *mapping = (const void *)values;
    const char *path = pd_string_of(mapping->path);
    if (!path || !pd_is_jitdump(path))
        return NULL;
    MAP_FOREACH_MATCH (slot, &naming->jit_objects, pd_integer_of(mapping->pid))
        TRY(pd_jits_recall(&naming->jits, slot->pointer, path));
    return NULL;
}

static perfdata_error *name_frames(struct symbolizing *task, struct naming *naming)
{
    struct pd_recording *recording = &naming->saver.recording;
    TRY(set_names_aside(&recording->profile, &naming->earlier));
    TRY(pd_finder_init(&naming->finder, &recording->description, &naming->no_header,
                       &task->options));
    naming->jits.finder = &naming->finder;
    VEC_FOREACH (object, &recording->profile.objects.list)
        TRY(recall_object(naming, *object));
    if (naming->jit_objects.count)
        TRY(pd_rewrite_recall(&naming->saver, PD_ROW_MAPPING, recall_jitdump, naming));
    naming->symbolizer = (struct pd_symbolizer){.profile = &recording->profile,
                                                .finder = &naming->finder,
                                                .jits = &naming->jits,
                                                .cache = task->cache,
                                                .earlier = &naming->earlier};
    TRY(pd_symbolizer_init(&naming->symbolizer));
    return pd_symbolizer_finish(&naming->symbolizer, &naming->saver.sink.stack_costs);
}

/* JIT code is found by its frames' placements, which are new only where the names are. */
static perfdata_error *settle_placements(struct naming *naming)
{
    struct pd_profile *profile = &naming->saver.recording.profile;
    for (uint32_t i = 1; i < profile->frames.count; i++) {
        struct pd_frame *frame = &profile->frames.items[i];
        if (pd_object_of(profile, frame->object)->kind != PD_OBJECT_JIT)
            continue;
        if (pd_symbolizer_resolver(&naming->symbolizer, frame->object))
            TRY(VEC_PUSH(&profile->moved_frames, i));
        else
            frame->placement = naming->earlier.frames.items[i].placement;
    }
    return NULL;
}

/* An object keeps the code that it has, unless that is of another build. */
static bool replaces_code(const struct naming *naming, const struct pd_object *object)
{
    return !pd_same_text(naming->earlier_build_ids.items[object->id - 1], object->files.build_id);
}

static perfdata_error *drop_outdated(const struct naming *naming)
{
    const struct pd_profile *profile = &naming->saver.recording.profile;
    for (uint32_t id = 1; id <= naming->had_file.count; id++) {
        const struct pd_object *object = pd_object_of(profile, id);
        if (!pd_symbolizer_resolver(&naming->symbolizer, id))
            continue;
        if (object->kind == PD_OBJECT_JIT || replaces_code(naming, object))
            TRY(pd_rewrite_drop_code(&naming->saver, object));
        TRY(pd_rewrite_drop_findings(&naming->saver, object));
        if (!naming->had_file.items[id - 1] && object->files.status >= PD_UNVERIFIED &&
            object->kind != PD_OBJECT_JIT)
            TRY(pd_rewrite_remedy(&naming->saver, object, "broken-stacks",
                                  "import the recording again with that file, as a database cannot "
                                  "gain the callers that were not unwound"));
        if (!naming->had_file.items[id - 1] && object->files.status >= PD_UNVERIFIED &&
            object->kind == PD_OBJECT_USER)
            TRY(pd_rewrite_as_partial(&naming->saver));
    }
    return NULL;
}

static void count_frames(const struct naming *naming, struct perfdata_symbolize_result *result)
{
    const struct pd_profile *profile = &naming->saver.recording.profile;
    for (uint32_t i = 1; i < profile->frames.count; i++) {
        result->improved_frames +=
            pd_frame_detail(profile, i) > pd_frame_detail(&naming->earlier, i);
        result->unnamed_frames += !pd_frame_detail(profile, i);
    }
    result->recordings++;
}

static perfdata_error *symbolize_recording(struct symbolizing *task, int64_t id)
{
    AUTO(free_naming) struct naming naming = {0};
    struct perfdata_progress progress = {.path = task->change.subject, .recording_id = id};
    TRY(pd_tell_progress(task->options.progress, task->options.context, &progress));
    TRY(pd_rewrite_open(&naming.saver, &task->change.store, id));
    naming.saver.sink.readers = &task->change.target.readers;
    TRY(name_frames(task, &naming));
    TRY(pd_tell_progress(task->options.progress, task->options.context, &progress));
    TRY(settle_placements(&naming));
    TRY(drop_outdated(&naming));
    TRY(pd_rewrite_names(&naming.saver));
    TRY(pd_hand_over_contents(&naming.saver.sink, &naming.symbolizer));
    TRY(pd_judge_health(&naming.saver.sink, &naming.symbolizer, NULL));
    count_frames(&naming, &task->result);
    return pd_store_flush(&task->change.store);
}

static perfdata_error *symbolize_all(struct symbolizing *task, const char *path,
                                     struct pd_choice choice)
{
    AUTO_VEC pd_recording_ids ids = {0};
    TRY(pd_change_begin_existing(&task->change, path));
    TRY(pd_find_recordings(task->change.store.sql, choice, &ids));
    if (!ids.count)
        return pd_nothing_chosen(choice);
    TRY(pd_symbol_cache_create(&task->cache));
    VEC_FOREACH (id, &ids) {
        TRY(symbolize_recording(task, *id));
        pd_symbol_cache_tidy(task->cache);
    }
    return pd_dictionary_sweep(task->change.store.sql);
}

perfdata_error *perfdata_symbolize(const char *path, const struct perfdata_symbolize_options *given,
                                   struct perfdata_symbolize_result *result)
{
    struct perfdata_symbolize_options options;
    struct symbolizing task = {0};
    TRY(pd_copy_options(&options, sizeof options, given));
    TRY(pd_settle_options(&task.options, options.search));
    if (task.options.unwind || task.options.existing || task.options.label || task.options.tags ||
        task.options.cpu_time_ns || task.options.elapsed_ns || task.options.peak_memory_bytes ||
        task.options.spans || task.options.no_infer)
        return pd_error(PERFDATA_ERROR_ARGUMENT,
                        "adding names takes only the options that say where to search and what to "
                        "store; "
                        "to unwind in another way, import the recording again");
    if (result && result->size < sizeof result->size)
        return pd_error(PERFDATA_ERROR_ARGUMENT, "the result has no size; set it with sizeof");
    task.change =
        (struct pd_change){.progress = task.options.progress, .context = task.options.context};
    perfdata_error *error = symbolize_all(
        &task, path, (struct pd_choice){.name = options.recording, .tags = options.tags});
    pd_symbol_cache_free(task.cache);
    TRY(pd_change_end(&task.change, error, NULL));
    if (result) {
        task.result.size = result->size;
        memcpy(result, &task.result, MIN(result->size, sizeof task.result));
    }
    return NULL;
}
