#include "analysis/resident.h"

#include "analysis/scope.h"
#include "analysis/waiters.h"
#include "base/sort.h"
#include "store/read/questions.h"

struct keyed_allocation {
    uint64_t key; /* the number of its sample */
    struct pd_allocation allocation;
    bool is_explained;
};
typedef VEC(struct keyed_allocation) keyed_allocations;

struct loader {
    const struct pd_column_source *source;
    struct pd_edited_profile *edited;
    bool cut;
    struct pd_waiters waiters;
    struct pd_map shown; /* by a stack of the snapshot's: one more than what is shown for it */
    uint32_t label;      /* the stack of what is unexplained */
    keyed_allocations rows;
};

static void free_loader(struct loader *loader)
{
    pd_waiters_free(&loader->waiters);
    pd_map_free(&loader->shown);
    VEC_FREE(&loader->rows);
}

static perfdata_error *add_row(void *context, const struct pd_value *values)
{
    struct loader *loader = context;
    const struct pd_resident_row *row = (const struct pd_resident_row *)values;
    if (loader->rows.count % PD_SAMPLES_IN_BLOCK == 0)
        TRY(pd_stop_check(loader->source->stop));
    uint64_t start = MAX(pd_integer_of(row->time_ns), 0);
    return VEC_PUSH(&loader->rows,
                    (struct keyed_allocation){
                        .key = pd_integer_of(row->sample),
                        .allocation = {.start = start,
                                       .end = row->end_ns.type
                                                  ? MAX((uint64_t)pd_integer_of(row->end_ns), start)
                                                  : UINT64_MAX,
                                       .bytes = MIN((uint64_t)pd_integer_of(row->bytes), BIT(48)),
                                       .is_freed = pd_integer_of(row->freed)},
                        .is_explained = pd_integer_of(row->explained)});
}

static perfdata_error *show_stack(struct loader *loader, uint32_t stack, uint32_t *shown)
{
    const uint32_t *new_stacks = loader->edited->new_stacks;
    uint64_t known = loader->cut ? pd_map_get(&loader->shown, stack) : 0;
    *shown = known ? known - 1 : new_stacks ? new_stacks[stack] : stack;
    if (known || !loader->cut)
        return NULL;
    TRY(pd_cut_above_allocator(loader->edited, &loader->waiters, shown));
    return pd_map_add(&loader->shown, stack, *shown + 1ULL);
}

static perfdata_error *add_allocation(struct loader *loader, const struct keyed_allocation *row,
                                      const struct pd_sample *sample, struct pd_allocations *into)
{
    struct pd_allocation allocation = row->allocation;
    uint64_t place = into->all.count;
    allocation.number = sample->number;
    allocation.task = sample->task;
    allocation.cpu = sample->cpu;
    allocation.stack = row->is_explained ? sample->stack : 0;
    allocation.shown_stack = loader->label;
    if (allocation.start == allocation.end)
        return NULL;
    if (row->is_explained)
        TRY(show_stack(loader, sample->stack, &allocation.shown_stack));
    TRY(VEC_PUSH(&into->all, allocation));
    TRY(VEC_PUSH(&into->edges, (struct pd_map_slot){allocation.start, {2 * place + 1}}));
    return VEC_PUSH(&into->edges, (struct pd_map_slot){allocation.end, {2 * place}});
}

/* Samples are in the order of their numbers. */
static perfdata_error *load_recording(struct loader *loader, int64_t id,
                                      struct pd_allocations *into)
{
    const struct pd_snapshot *snapshot = loader->source->snapshot;
    AUTO_VEC pd_sample_list samples = {0};
    size_t next = loader->rows.count = 0;
    TRY(pd_visit_rows(loader->source->db, id, PD_ROW_RESIDENT, add_row, loader));
    TRY(VEC_SORT(&loader->rows));
    VEC_FOREACH (block, &snapshot->samples.blocks) {
        if (block->origin.recording_id != id)
            continue;
        into->origin = block->origin;
        TRY(pd_stop_check(loader->source->stop));
        TRY(pd_block_read(block, pd_snapshot_limits(snapshot), &samples));
        VEC_FOREACH (sample, &samples)
            for (; next < loader->rows.count &&
                   loader->rows.items[next].key <= (uint64_t)sample->number;
                 next++)
                TRY(add_allocation(loader, &loader->rows.items[next], sample, into));
    }
    return VEC_SORT(&into->edges);
}

perfdata_error *pd_load_resident(const struct pd_column_source *source,
                                 struct pd_edited_profile *edited, bool cut,
                                 pd_resident_memory *memory)
{
    AUTO(free_loader)
    struct loader loader = {
        .source = source, .edited = edited, .cut = cut, .waiters.profile = &edited->profile};
    struct pd_stack label = {0};
    size_t count = 0;
    TRY(pd_edited_own_frames(edited));
    TRY(pd_edited_own_stacks(edited));
    TRY(pd_edited_add_label(edited, PD_UNEXPLAINED, &label.frame));
    loader.label = edited->profile.stacks.count;
    TRY(VEC_PUSH(&edited->profile.stacks, label));
    VEC_FOREACH (id, source->recordings) {
        TRY(VEC_EXTEND(memory, memory->count + 1));
        TRY(load_recording(&loader, *id, VEC_LAST(memory)));
        count += VEC_LAST(memory)->all.count;
    }
    return count ? NULL
                 : pd_error(PERFDATA_ERROR_ARGUMENT,
                            "resident memory needs the address of each page fault, at a fixed "
                            "period; " PD_HOW_TO_RECORD_MEMORY);
}

void pd_resident_memory_free(pd_resident_memory *memory)
{
    VEC_FOREACH (allocations, memory) {
        VEC_FREE(&allocations->all);
        VEC_FREE(&allocations->edges);
    }
    VEC_FREE(memory);
}

/* The bytes of the kept threads, as time goes on. */
struct sweep {
    const struct pd_allocations *allocations;
    const bool *kept_tasks;
    size_t next;
    uint64_t bytes;
};

static uint64_t next_time(const struct sweep *sweep)
{
    __auto_type edges = &sweep->allocations->edges;
    return sweep->next < edges->count ? edges->items[sweep->next].key : UINT64_MAX;
}

static void sweep_to(struct sweep *sweep, uint64_t time)
{
    for (; next_time(sweep) <= time; sweep->next++) {
        uint64_t edge = sweep->allocations->edges.items[sweep->next].value;
        const struct pd_allocation *allocation = &sweep->allocations->all.items[edge / 2];
        if (sweep->kept_tasks[allocation->task])
            sweep->bytes += edge % 2 ? allocation->bytes : -allocation->bytes;
    }
}

/* The first moment with the most, from `start` until before `end`. */
static uint64_t find_peak(struct sweep *sweep, uint64_t start, uint64_t end)
{
    uint64_t peak = start, most = 0;
    for (uint64_t time = start; time < end; time = next_time(sweep)) {
        sweep_to(sweep, time);
        peak = sweep->bytes > most ? time : peak;
        most = MAX(most, sweep->bytes);
    }
    return peak;
}

perfdata_error *pd_find_moments(const struct pd_allocations *allocations,
                                struct pd_moment_request request, pd_moments *moments)
{
    const uint64_t most_work = BIT(31), latest = INT64_MAX;
    const struct perfdata_filter *filter = request.filter;
    struct sweep sweep = {allocations, request.kept_tasks};
    uint64_t origin = MAX(allocations->origin.start_ns, 0), last = 0;
    uint64_t start = origin + MIN(filter->from_ns, latest - origin);
    VEC_FOREACH (edge, &allocations->edges)
        last = edge->key < latest ? edge->key + 1 : last;
    uint64_t end = filter->to_ns ? origin + MIN(filter->to_ns, latest - origin) : UINT64_MAX;
    moments->count = 0;
    if (request.at_end)
        return VEC_PUSH(moments, end < last ? end - 1 : PD_AT_EXIT);
    if (!request.bucket_ns)
        return VEC_PUSH(moments, find_peak(&sweep, start, MIN(end, MAX(last, start + 1))));
    for (end = MIN(end, last); start < end;) {
        uint64_t next = MIN(end, start + request.bucket_ns - (start - origin) % request.bucket_ns);
        if (moments->count * (allocations->all.count + 1024) > most_work)
            return pd_error(PERFDATA_ERROR_UNSUPPORTED,
                            "there are too many stretches of time for so many pages; give a longer "
                            "one, as in time/0.1");
        TRY(VEC_PUSH(moments, find_peak(&sweep, start, next)));
        start = next;
    }
    return NULL;
}
