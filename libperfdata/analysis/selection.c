#include "analysis/selection.h"

#include "store/pattern.h"

static bool is_listed(const int64_t *list, int64_t number)
{
    if (!list)
        return true;
    while (*list >= 0 && *list != number)
        list++;
    return *list >= 0;
}

static bool matches_any(const char *const *patterns, const char *text)
{
    while (*patterns && !pd_matches(*patterns, text))
        patterns++;
    return *patterns;
}

static perfdata_error *mark_tasks(perfdata_selection *selection)
{
    const struct perfdata_filter *filter = &selection->filter;
    TRY_ALLOC(selection->kept_tasks = calloc(selection->loaded.tasks.count, sizeof(bool)));
    for (size_t i = 0; i < selection->loaded.tasks.count; i++) {
        const struct pd_loaded_task *task = &selection->loaded.tasks.items[i];
        selection->kept_tasks[i] = is_listed(filter->pids, task->pid) &&
                                   is_listed(filter->tids, task->tid) &&
                                   (!filter->comms || matches_any(filter->comms, task->comm));
    }
    return NULL;
}

/* Makes a root of each stack that enters a marked function, and marks what is below. */
static perfdata_error *cut_callers(struct pd_profile *profile, const bool *marks, bool *kept)
{
    size_t frame_count = profile->frames.count;
    AUTO_FREE uint32_t *as_root = calloc(frame_count, sizeof *as_root);
    TRY_ALLOC(as_root);
    for (uint32_t i = 1; i < frame_count; i++) {
        struct pd_frame cut = profile->frames.items[i];
        cut.levels = pd_marked_levels(profile, marks, i);
        if (cut.levels == profile->frames.items[i].levels) {
            as_root[i] = i;
        } else if (cut.levels) {
            as_root[i] = profile->frames.count;
            TRY(VEC_PUSH(&profile->frames, cut));
        }
    }
    for (size_t i = 1; i < profile->stacks.count; i++) {
        struct pd_stack *stack = &profile->stacks.items[i];
        kept[i] = kept[stack->parent] || as_root[stack->frame];
        if (kept[i] && !kept[stack->parent])
            *stack = (struct pd_stack){.frame = as_root[stack->frame]};
    }
    return NULL;
}

static perfdata_error *keep_objects(perfdata_selection *selection)
{
    const struct pd_loaded *loaded = &selection->loaded;
    AUTO_FREE bool *wanted = calloc(loaded->objects.count, sizeof *wanted);
    TRY_ALLOC(wanted);
    for (size_t i = 1; i < loaded->objects.count; i++) {
        const char *path = loaded->objects.items[i].path;
        wanted[i] = path && (matches_any(selection->filter.objects, path) ||
                             matches_any(selection->filter.objects, basename(path)));
    }
    for (size_t i = 0; i < loaded->profile.stacks.count; i++) {
        const struct pd_frame *frame =
            &loaded->profile.frames.items[loaded->profile.stacks.items[i].frame];
        selection->kept_stacks[i] =
            wanted[frame->object] && (!selection->filter.below || selection->kept_stacks[i]);
    }
    return NULL;
}

static perfdata_error *mark_stacks(perfdata_selection *selection)
{
    struct pd_profile *profile = &selection->loaded.profile;
    TRY_ALLOC(selection->kept_stacks = calloc(profile->stacks.count, sizeof(bool)));
    if (selection->filter.below) {
        AUTO_FREE bool *marks = NULL;
        TRY(pd_mark_functions(profile, selection->filter.below, &marks));
        TRY(cut_callers(profile, marks, selection->kept_stacks));
    }
    return selection->filter.objects ? keep_objects(selection) : NULL;
}

static void drop_inlined(struct pd_profile *profile)
{
    VEC_FOREACH (frame, &profile->frames) {
        if (frame->levels) {
            frame->first_location += frame->levels - 1;
            frame->levels = 1;
        }
    }
}

perfdata_error *pd_selection_load(perfdata_selection *selection)
{
    if (selection->is_loaded)
        return NULL;
    if (selection->load_started)
        return pd_error(PERFDATA_ERROR_ARGUMENT, "the selection failed to load; make a new one");
    selection->load_started = true;
    TRY(pd_load_stacks(selection->db, &selection->loaded));
    if (selection->filter.no_inline)
        drop_inlined(&selection->loaded.profile);
    TRY(mark_tasks(selection));
    if (selection->filter.below || selection->filter.objects)
        TRY(mark_stacks(selection));
    selection->is_loaded = true;
    return NULL;
}

struct visitor {
    const perfdata_selection *selection;
    bool all_events;
    pd_loaded_sample_fn *visit;
    void *context;
};

static bool is_in_time(const perfdata_selection *selection, int64_t time_ns)
{
    const struct perfdata_filter *filter = &selection->filter;
    if (!filter->from_ns && !filter->to_ns)
        return true;
    uint64_t elapsed = pd_selection_elapsed(selection, time_ns);
    return time_ns != PD_UNKNOWN && elapsed >= filter->from_ns &&
           (!filter->to_ns || elapsed < filter->to_ns);
}

static uint64_t time_after(uint64_t time, uint64_t span)
{
    return time + MIN(span, UINT64_MAX - time);
}

/* Cuts an interval down to the time range. Returns false if none of it is there. */
static bool clip(const perfdata_selection *selection, struct pd_loaded_sample *interval)
{
    const struct perfdata_filter *filter = &selection->filter;
    if (!interval->period || interval->time_ns == PD_UNKNOWN)
        return is_in_time(selection, interval->time_ns);
    uint64_t first = selection->first_time_ns, start = interval->time_ns;
    uint64_t end = time_after(start, interval->period);
    if (filter->from_ns)
        start = MAX(start, time_after(first, filter->from_ns));
    if (filter->to_ns)
        end = MIN(end, time_after(first, filter->to_ns));
    interval->time_ns = (int64_t)start;
    interval->period = end - start;
    return start < end;
}

static perfdata_error *visit_if_kept(void *context, const struct pd_loaded_sample *sample)
{
    const struct visitor *visitor = context;
    const perfdata_selection *selection = visitor->selection;
    struct pd_loaded_sample clipped = *sample;
    bool kept =
        (visitor->all_events || selection->events.items[sample->event - 1].chosen) &&
        selection->kept_tasks[sample->task] &&
        (!selection->kept_stacks || selection->kept_stacks[sample->stack]) &&
        is_listed(selection->filter.cpus, sample->cpu) &&
        (selection->derived ? clip(selection, &clipped) : is_in_time(selection, sample->time_ns));
    return kept ? visitor->visit(visitor->context, &clipped) : NULL;
}

perfdata_error *pd_selection_visit(perfdata_selection *selection, bool all_events,
                                   pd_loaded_sample_fn *visit, void *context)
{
    TRY(pd_selection_load(selection));
    struct visitor visitor = {selection, all_events, visit, context};
    return pd_load_samples(selection->db, &selection->loaded, selection->derived,
                           selection->filter.where, visit_if_kept, &visitor);
}

static perfdata_error *weigh_sample(void *weights, const struct pd_loaded_sample *sample)
{
    return pd_weights_add(weights, sample->stack, (struct pd_cost){1, sample->period});
}

perfdata_error *pd_selection_weigh(perfdata_selection *selection)
{
    if (selection->is_weighed)
        return NULL;
    pd_weights_free(&selection->weights);
    TRY(pd_selection_visit(selection, false, weigh_sample, &selection->weights));
    struct pd_cost sum = {0};
    VEC_FOREACH (weight, &selection->weights.list)
        pd_cost_add(&sum, weight->cost);
    selection->summary.samples = sum.samples;
    selection->summary.period = sum.period;
    selection->is_weighed = true;
    return NULL;
}

bool pd_selection_is_filtered(const perfdata_selection *selection)
{
    const struct perfdata_filter *filter = &selection->filter;
    return filter->pids || filter->tids || filter->cpus || filter->comms || filter->objects ||
           filter->from_ns || filter->to_ns || filter->below || filter->where;
}

static perfdata_error *start(perfdata_selection *selection, const char *id,
                             const struct perfdata_filter *filter)
{
    TRY(pd_copy_options(&selection->filter, sizeof selection->filter, filter));
    if (selection->filter.to_ns && selection->filter.to_ns <= selection->filter.from_ns)
        return pd_error(PERFDATA_ERROR_ARGUMENT, "the time range must end after it starts");
    TRY(pd_selection_choose(selection, id));
    selection->summary.samples = selection->summary.event_samples;
    selection->summary.period = selection->summary.event_period;
    return pd_selection_is_filtered(selection) ? pd_selection_weigh(selection) : NULL;
}

perfdata_error *pd_select(perfdata_db *db, const char *id, const struct perfdata_filter *filter,
                          perfdata_selection **result)
{
    perfdata_selection *selection = calloc(1, sizeof *selection);
    TRY_ALLOC(selection);
    selection->db = db;
    perfdata_error *error = start(selection, id, filter);
    if (error)
        perfdata_selection_free(selection);
    else
        *result = selection;
    return error;
}

perfdata_error *perfdata_select(perfdata_db *db, const struct perfdata_filter *filter,
                                perfdata_selection **result)
{
    return pd_select(db, NULL, filter, result);
}

const struct perfdata_summary *perfdata_selection_summary(const perfdata_selection *selection)
{
    return &selection->summary;
}

void perfdata_selection_free(perfdata_selection *selection)
{
    if (!selection)
        return;
    pd_loaded_free(&selection->loaded);
    pd_weights_free(&selection->weights);
    VEC_FREE(&selection->events);
    VEC_FREE(&selection->parts);
    VEC_FREE(&selection->other_events);
    free(selection->kept_tasks);
    free(selection->kept_stacks);
    free(selection->ranks);
    free(selection);
}
