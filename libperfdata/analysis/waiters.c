#include "analysis/waiters.h"

#include "analysis/system.h"
#include "model/pattern.h"

enum { LONGEST_PATH = 6 };

enum rank { UNRANKED, NOTHING, KERNEL, UNNAMED, LIBRARY, PROGRAM };

static const char *const scheduler[] = {
    "schedule*",
    "__schedule*",
    "io_schedule*",
    "*preempt_schedule*",
    "*cond_resched*",
    "perf_trace_*",
    "__traceiter_*",
    "trace_sched_*",
    "context_switch",
    "*_task_switch*",
    "*perf_event_task_sched*",
    "*perf_sw_event*",
    NULL,
};

static enum rank rank_anew(const struct pd_profile *profile, struct pd_location location)
{
    const struct pd_object *object = pd_function_object(profile, location.function);
    const char *name = profile->functions.items[location.function].name;
    if (!object->path)
        return NOTHING;
    if (pd_is_kernel_object(object))
        return name && !pd_matches_any(scheduler, name) ? KERNEL : NOTHING;
    return !name ? UNNAMED : pd_is_system_location(profile, location) ? LIBRARY : PROGRAM;
}

perfdata_error *pd_find_waiter(struct pd_waiters *waiters, uint32_t stack, struct pd_waiter *waiter)
{
    const struct pd_profile *profile = waiters->profile;
    enum rank best = UNRANKED;
    TRY(VEC_EXTEND(&waiters->ranks, profile->locations.count));
    *waiter = (struct pd_waiter){0};
    for (; stack && best != PROGRAM; stack = profile->stacks.items[stack].parent) {
        const struct pd_frame *frame = &profile->frames.items[profile->stacks.items[stack].frame];
        for (uint32_t i = frame->first_location; i < frame->first_location + frame->levels; i++) {
            uint8_t *rank = &waiters->ranks.items[i];
            *rank = *rank ?: rank_anew(profile, profile->locations.items[i]);
            if (*rank > best) {
                best = *rank;
                *waiter = (struct pd_waiter){
                    .stack = stack, .location = i, .is_of_program = best == PROGRAM};
            }
        }
    }
    return NULL;
}

static perfdata_error *append(pd_chars *text, const char *more)
{
    for (; *more; more++)
        TRY(VEC_PUSH(text, *more));
    return NULL;
}

perfdata_error *pd_find_callers(struct pd_waiters *waiters, uint32_t stack, pd_waiter_list *list)
{
    const struct pd_profile *profile = waiters->profile;
    struct pd_waiter waiter;
    list->count = 0;
    TRY(pd_find_waiter(waiters, stack, &waiter));
    enum rank wanted = waiter.stack ? waiters->ranks.items[waiter.location] : NOTHING;
    for (; waiters->is_for_running && wanted == LIBRARY && stack != waiter.stack && !list->count;
         stack = profile->stacks.items[stack].parent) {
        uint32_t location =
            profile->frames.items[profile->stacks.items[stack].frame].first_location;
        if (waiters->ranks.items[location] == UNNAMED)
            TRY(VEC_PUSH(list, (struct pd_waiter){stack, location}));
    }
    for (stack = wanted == NOTHING ? 0 : waiter.stack; stack;
         stack = profile->stacks.items[stack].parent) {
        const struct pd_frame *frame = &profile->frames.items[profile->stacks.items[stack].frame];
        for (uint32_t i = frame->first_location; i < frame->first_location + frame->levels; i++) {
            uint8_t *rank = &waiters->ranks.items[i];
            *rank = *rank ?: rank_anew(profile, profile->locations.items[i]);
            if (*rank == wanted && (wanted != UNNAMED || !list->count))
                TRY(VEC_PUSH(list, (struct pd_waiter){stack, i, waiter.is_of_program}));
        }
    }
    return NULL;
}

perfdata_error *pd_waiter_path(struct pd_waiters *waiters, uint32_t stack, uint32_t function,
                               pd_chars *path)
{
    AUTO(pd_arena_free) struct pd_arena arena = {0};
    AUTO_VEC pd_waiter_list callers = {0};
    size_t told = 0;
    path->count = 0;
    TRY(pd_find_callers(waiters, stack, &callers));
    VEC_FOREACH (caller, &callers) {
        uint32_t own = pd_waiter_function(waiters, caller);
        if (told ? told == LONGEST_PATH : function && own != function)
            continue;
        const char *name = waiters->profile->functions.items[own].short_name
                               ?: pd_function_title(&arena, waiters->profile, own);
        TRY_ALLOC(name);
        TRY(append(path, told++ ? " < " : ""));
        TRY(append(path, name));
    }
    return VEC_PUSH(path, '\0');
}

perfdata_error *pd_add_to_callers(struct pd_waiters *waiters, uint32_t stack, uint64_t amount,
                                  struct pd_map *totals)
{
    AUTO_VEC pd_waiter_list callers = {0};
    AUTO(pd_map_free) struct pd_map seen = {0};
    TRY(pd_find_callers(waiters, stack, &callers));
    VEC_FOREACH (caller, &callers) {
        uint32_t function = pd_waiter_function(waiters, caller);
        if (!amount || pd_map_get(&seen, function))
            continue;
        TRY(pd_map_add(&seen, function, true));
        TRY(pd_map_set(totals, function, pd_map_get(totals, function) + amount));
    }
    return NULL;
}

void pd_waiters_free(struct pd_waiters *waiters)
{
    VEC_FREE(&waiters->ranks);
    VEC_FREE(&waiters->allocators);
}

struct maker {
    struct pd_edited_profile *edited;
    struct pd_waiters waiters;
    struct pd_map labels; /* their frames, by a function and a state */
    enum pd_wait_end end;
    bool labelled;
};

static void free_maker(struct maker *maker)
{
    pd_waiters_free(&maker->waiters);
    pd_map_free(&maker->labels);
}

static perfdata_error *add_stack(struct pd_profile *profile, uint32_t parent, uint32_t frame,
                                 uint32_t *stack)
{
    *stack = profile->stacks.count;
    return VEC_PUSH(&profile->stacks, (struct pd_stack){.parent = parent, .frame = frame});
}

/* A waiter may be the host of inlined functions that are not the program's. */
static perfdata_error *cut_at(struct pd_profile *profile, struct pd_waiter waiter, uint32_t *stack)
{
    struct pd_stack whole = profile->stacks.items[ *stack = waiter.stack];
    struct pd_frame frame = profile->frames.items[whole.frame];
    if (frame.first_location == waiter.location)
        return NULL;
    frame.levels -= waiter.location - frame.first_location;
    frame.first_location = waiter.location;
    TRY(VEC_PUSH(&profile->frames, frame));
    return add_stack(profile, whole.parent, profile->frames.count - 1, stack);
}

/* Code that touches pages on behalf of its caller. */
static bool is_of_allocator(const struct pd_profile *profile, struct pd_location location)
{
    static const char *const objects[] = {
        "*/libc.so*",   "*/libc-*.so",       "*/ld-musl-*", "*/libstdc++.so*",
        "*/libc++.so*", "*/lib*malloc*.so*", NULL};
    static const char *const names[] = {"malloc",         "calloc",     "realloc",
                                        "_int_*alloc",    "sysmalloc*", "__libc_*alloc",
                                        "__memset*",      "__memcpy*",  "__memmove*",
                                        "memset",         "memcpy",     "memmove",
                                        "operator new*",  "je_*",       "_rjem_*",
                                        "tcmalloc::*",    "mi_*alloc*", "_mi_*",
                                        "__rust_*alloc*", "__rdl_*",    "runtime.malloc*",
                                        "runtime.mem*",   NULL};
    const struct pd_object *object = pd_function_object(profile, location.function);
    return !object->path || pd_is_kernel_object(object) || pd_matches_any(objects, object->path) ||
           pd_matches_any(names, profile->functions.items[location.function].name);
}

/* Without the program on the stack, it is the first library above the allocator, at its first
 * function that has a name. */
perfdata_error *pd_cut_above_allocator(struct pd_edited_profile *edited, struct pd_waiters *waiters,
                                       uint32_t *stack)
{
    enum { ALLOCATOR = 1, OTHER };
    const struct pd_profile *profile = &edited->profile;
    struct pd_waiter best = {0};
    bool is_settled = false;
    TRY(VEC_EXTEND(&waiters->ranks, profile->locations.count));
    TRY(VEC_EXTEND(&waiters->allocators, profile->locations.count));
    for (uint32_t at = *stack; at && !best.is_of_program; at = profile->stacks.items[at].parent) {
        struct pd_frame frame = profile->frames.items[profile->stacks.items[at].frame];
        for (uint32_t i = frame.first_location;
             i < frame.first_location + frame.levels && !best.is_of_program; i++) {
            const struct pd_location *locations = profile->locations.items;
            uint8_t *rank = &waiters->ranks.items[i], *kind = &waiters->allocators.items[i];
            *kind = *kind ?: is_of_allocator(profile, locations[i]) ? ALLOCATOR : OTHER;
            *rank = *rank ?: rank_anew(profile, locations[i]);
            if (*kind == ALLOCATOR)
                continue;
            is_settled |=
                best.stack && pd_function_object(profile, locations[i].function) !=
                                  pd_function_object(profile, locations[best.location].function);
            if (*rank == PROGRAM || !best.stack || (!is_settled && *rank == LIBRARY))
                best = (struct pd_waiter){at, i, *rank == PROGRAM};
            is_settled |= *rank == LIBRARY;
        }
    }
    if (!best.stack)
        TRY(pd_find_waiter(waiters, *stack, &best));
    return *stack ? cut_at(&edited->profile, best, stack) : NULL;
}

/* A stack that is only a label gives way to the new one. */
static perfdata_error *add_label(struct maker *maker, struct pd_waiter waiter, int state,
                                 uint32_t *stack)
{
    struct pd_profile *profile = &maker->edited->profile;
    struct pd_arena *arena = &maker->edited->arena;
    const struct pd_stack *leaf = &profile->stacks.items[*stack];
    bool is_bare = !leaf->parent && profile->frames.items[leaf->frame].kind == PD_FRAME_LABEL;
    uint32_t function = is_bare ? 0 : profile->locations.items[waiter.location].function;
    uint64_t key = (uint64_t)function * PD_WAIT_STATES + state;
    uint32_t frame = pd_map_get(&maker->labels, key);
    if (!frame) {
        const char *name = profile->functions.items[function].short_name
                               ?: pd_function_title(arena, profile, function);
        TRY_ALLOC(name);
        TRY(pd_edited_add_label(maker->edited,
                                pd_arena_printf(arena, "[%s%s%s]",
                                                state == PD_BLOCKED ? "blocked" : "runnable",
                                                function ? " in " : "", function ? name : ""),
                                &frame));
        TRY(pd_map_add(&maker->labels, key, frame));
    }
    return add_stack(profile, is_bare ? 0 : *stack, frame, stack);
}

static perfdata_error *make(struct maker *maker, uint32_t original, struct pd_wait_stacks *stacks)
{
    uint32_t stack = maker->edited->new_stacks ? maker->edited->new_stacks[original] : original;
    const struct pd_profile *profile = &maker->edited->profile;
    struct pd_waiter waiter;
    TRY(pd_find_waiter(&maker->waiters, stack, &waiter));
    if (maker->end == PD_AT_WAITER && stack)
        TRY(cut_at(&maker->edited->profile, waiter, &stack));
    while (maker->end == PD_AT_SYSTEM_CALL && stack != waiter.stack &&
           pd_is_kernel_object(pd_object_of(
               profile, profile->frames.items[profile->stacks.items[stack].frame].object)))
        stack = profile->stacks.items[stack].parent;
    for (int state = 0; state < PD_WAIT_STATES; state++) {
        stacks->of[state][original] = stack;
        if (maker->labelled)
            TRY(add_label(maker, waiter, state, &stacks->of[state][original]));
    }
    return NULL;
}

perfdata_error *pd_make_wait_stacks(struct pd_edited_profile *edited,
                                    const struct pd_snapshot *snapshot, enum pd_wait_end end,
                                    bool labelled, struct pd_wait_stacks *stacks)
{
    AUTO(free_maker)
    struct maker maker = {
        .edited = edited, .waiters.profile = &edited->profile, .end = end, .labelled = labelled};
    AUTO_VEC pd_sample_list intervals = {0};
    TRY(pd_edited_own_frames(edited));
    TRY(pd_edited_own_stacks(edited));
    for (int state = 0; state < PD_WAIT_STATES; state++)
        TRY_ALLOC(stacks->of[state] =
                      calloc(snapshot->recording.profile.stacks.count, sizeof(uint32_t)));
    VEC_FOREACH (block, &snapshot->intervals.blocks) {
        TRY(pd_block_read(block, pd_snapshot_limits(snapshot), &intervals));
        VEC_FOREACH (interval, &intervals)
            if (!stacks->of[PD_BLOCKED][interval->stack])
                TRY(make(&maker, interval->stack, stacks));
    }
    uint32_t frame = 0;
    return !labelled ? NULL
                     : pd_edited_add_label(edited, "[running]", &frame)
                           ?: add_stack(&edited->profile, 0, frame, &stacks->running);
}

void pd_wait_stacks_free(struct pd_wait_stacks *stacks)
{
    for (int state = 0; state < PD_WAIT_STATES; state++)
        free(TAKE(stacks->of[state]));
}
