#include "export/go_callers.h"

#include "code/listing.h"

#include <elf.h>

struct call {
    uint64_t end;    /* its return address, as an offset in the function */
    uint64_t target; /* as an offset in the object; 0 if the call is indirect */
};

/* A Go function that has frames and stored code. */
struct function {
    struct pd_stored_range range;
    uint32_t frame; /* any of its own */
    bool is_read;
    struct pd_excerpt excerpt;
    VEC(struct call) calls;
    uint64_t framed_from; /* the offset after its prologue; UINT64_MAX if it has no frame */
};

struct search {
    struct pd_go_callers *callers;
    perfdata_db *db;
    struct pd_profile *profile;
    VEC(struct function) functions;
    struct pd_map by_start;   /* places in those, from 1 */
    struct pd_map callees;    /* by frame: the functions that were seen right below it */
    struct pd_map has_callee; /* the same pairs, to add each once */
    struct pd_map by_name;    /* a location of each function, by the hash of its name */
    struct pd_map found;      /* the missed frame + 1, by the next frame and the leaf's function */
};

static void free_search(struct search *search)
{
    VEC_FOREACH (function, &search->functions) {
        pd_excerpt_free(&function->excerpt);
        VEC_FREE(&function->calls);
    }
    VEC_FREE(&search->functions);
    pd_map_free(&search->by_start);
    pd_map_free(&search->callees);
    pd_map_free(&search->has_callee);
    pd_map_free(&search->by_name);
    pd_map_free(&search->found);
}

static struct function *function_at(const struct search *search, uint32_t object, uint64_t start)
{
    size_t place = pd_map_get(&search->by_start, pd_hash_pair(object, start));
    return place ? &search->functions.items[place - 1] : NULL;
}

static struct function *function_of(const struct search *search, uint32_t number)
{
    const struct pd_frame *frame = &search->profile->frames.items[number];
    return function_at(search, frame->object, frame->offset - frame->symbol_offset);
}

static struct pd_location outer_location(const struct pd_profile *profile, uint32_t number)
{
    const struct pd_frame *frame = &profile->frames.items[number];
    return profile->locations.items[frame->first_location + frame->levels - 1];
}

static uint64_t hash_of_name(const char *name)
{
    return pd_hash_bytes(name, strlen(name));
}

static perfdata_error *index_functions(struct search *search, int64_t recording_id)
{
    const struct pd_profile *profile = search->profile;
    AUTO_VEC pd_stored_ranges ranges = {0};
    AUTO(pd_map_free) struct pd_map frames = {0};
    for (uint32_t i = 1; i < profile->frames.count; i++) {
        const struct pd_frame *frame = &profile->frames.items[i];
        if (outer_location(profile, i).start_line)
            TRY(pd_map_set(&frames,
                           pd_hash_pair(frame->object, frame->offset - frame->symbol_offset), i));
    }
    if (frames.count)
        TRY(pd_load_ranges(search->db, recording_id, &ranges));
    VEC_FOREACH (range, &ranges) {
        uint64_t key = pd_hash_pair(range->object, range->offset);
        struct function function = {.range = *range, .frame = pd_map_get(&frames, key)};
        if (!function.frame || !range->content_id)
            continue;
        TRY(VEC_PUSH(&search->functions, function));
        TRY(pd_map_set(&search->by_start, key, search->functions.count));
    }
    for (uint32_t i = 1; frames.count && i < profile->locations.count; i++) {
        const char *name = profile->functions.items[profile->locations.items[i].function].name;
        if (name && profile->locations.items[i].start_line)
            TRY(pd_map_set(&search->by_name, hash_of_name(name), i));
    }
    return NULL;
}

static bool sets_frame_pointer(const char *text)
{
    return (pd_starts_with(text, "mov") || pd_starts_with(text, "lea")) &&
           pd_ends_with(text, "%rbp");
}

static perfdata_error *read_code(const struct search *search, struct function *function)
{
    if (function->is_read)
        return NULL;
    function->is_read = true;
    AUTO_VEC pd_bytes packed = {0};
    TRY(pd_load_content(search->db, function->range.content_id, &packed));
    TRY(pd_excerpt_unpack(&function->excerpt, pd_cursor(packed.items, packed.count, false)));
    if (function->excerpt.machine != EM_X86_64)
        return NULL;
    AUTO(pd_arena_free) struct pd_arena arena = {0};
    AUTO(pd_disassembler_free) struct pd_disassembler disassembler = {.arena = &arena};
    AUTO_VEC pd_listing listing = {0};
    TRY(pd_disassemble(&disassembler, &function->excerpt, function->range.offset, NULL, 0,
                       &listing));
    function->framed_from = UINT64_MAX;
    VEC_FOREACH (listed, &listing) {
        uint64_t end = listed < VEC_LAST(&listing) ? listed[1].offset : function->range.size;
        bool is_direct = listed->flow.has_target && !listed->flow.is_through_slot;
        if (sets_frame_pointer(listed->text))
            function->framed_from = MIN(function->framed_from, end);
        if (listed->flow.is_call)
            TRY(VEC_PUSH(&function->calls,
                         (struct call){end, is_direct ? listed->flow.target : 0}));
    }
    return NULL;
}

static bool lacks_frame(const struct function *function, const struct pd_frame *frame)
{
    enum { RETURN = 0xc3 };
    const pd_bytes *code = &function->excerpt.bytes;
    return frame->kind == PD_FRAME_IP && frame->symbol_offset < code->count &&
           function->excerpt.machine == EM_X86_64 &&
           (frame->symbol_offset < function->framed_from ||
            code->items[frame->symbol_offset] == RETURN);
}

/* An indirect call is taken to lead where other samples show that it does. */
static perfdata_error *note_callees(struct search *search)
{
    const struct pd_profile *profile = search->profile;
    VEC_FOREACH (stack, &profile->stacks) {
        struct function *function = stack->parent ? function_of(search, stack->frame) : NULL;
        if (!function)
            continue;
        uint32_t caller = profile->stacks.items[stack->parent].frame;
        uint64_t pair = (uint64_t)caller << 32 | function->frame;
        if (pd_map_get(&search->has_callee, pair))
            continue;
        TRY(read_code(search, function));
        if (lacks_frame(function, &profile->frames.items[stack->frame]))
            continue;
        TRY(pd_map_add(&search->has_callee, pair, true));
        TRY(pd_map_add_pointer(&search->callees, caller, function));
    }
    return NULL;
}

/* The calls that may have led to a leaf. */
struct candidates {
    const struct function *function; /* of the last */
    const struct call *call;
    size_t functions, calls;
};

static perfdata_error *consider(const struct search *search, struct function *function,
                                const struct function *leaf, struct candidates *candidates)
{
    if (!function || function->range.object != leaf->range.object)
        return NULL;
    TRY(read_code(search, function));
    VEC_FOREACH (call, &function->calls) {
        if (call->target != leaf->range.offset)
            continue;
        candidates->functions += candidates->function != function;
        candidates->calls++;
        candidates->function = function;
        candidates->call = call;
    }
    return NULL;
}

static perfdata_error *find_candidates(const struct search *search, uint32_t next,
                                       const struct function *leaf, struct candidates *candidates)
{
    struct function *outer = function_of(search, next);
    const struct pd_frame *frame = &search->profile->frames.items[next];
    if (outer) {
        TRY(read_code(search, outer));
        VEC_FOREACH (call, &outer->calls)
            if (call->end == frame->symbol_offset && call->target)
                return consider(search, function_at(search, frame->object, call->target), leaf,
                                candidates);
    }
    MAP_FOREACH_MATCH (slot, &search->callees, next)
        TRY(consider(search, slot->pointer, leaf, candidates));
    return NULL;
}

/* The function and its start line, if any sample has it. */
static perfdata_error *locate_inlined(struct search *search, const char *text, uint32_t object,
                                      struct pd_location *location)
{
    struct pd_edited_profile *edited = &search->callers->edited;
    const char *name = text ?: "[unknown]";
    *location = search->profile->locations.items[pd_map_get(&search->by_name, hash_of_name(name))];
    if (location->function)
        return NULL;
    name = pd_valid_text(&edited->arena, name, strlen(name));
    return pd_edited_add_function(edited, (struct pd_function){name, name, object},
                                  &location->function);
}

/* Adds the inline chain at a call, or without one its function alone. */
static perfdata_error *add_locations(struct search *search, const struct function *function,
                                     const struct call *call)
{
    struct pd_profile *profile = search->profile;
    struct pd_location outer = outer_location(profile, function->frame);
    struct pd_line_run place = {0};
    VEC_FOREACH (span, &function->excerpt.spans)
        if (call && span->offset < call->end)
            place = *span;
    for (size_t levels = 1;; levels++) {
        struct pd_location location = outer;
        const struct pd_scope *scope = &function->excerpt.scopes.items[place.scope];
        bool is_inlined = place.scope && levels < UINT16_MAX;
        if (is_inlined)
            TRY(locate_inlined(search, scope->function.text, function->range.object, &location));
        location.file = place.file ? pd_strings_find(&profile->paths, place.file) : location.file;
        location.line = place.line;
        TRY(VEC_PUSH(&profile->locations, location));
        if (!is_inlined)
            return NULL;
        place = (struct pd_line_run){
            .scope = scope->parent, .line = scope->call_line, .file = scope->call_file};
    }
}

/* Of several calls in one function, nothing tells which it was, so the frame has no place. */
static perfdata_error *add_frame(struct search *search, struct candidates candidates,
                                 uint32_t *number)
{
    struct pd_profile *profile = search->profile;
    const struct call *call = candidates.calls == 1 ? candidates.call : NULL;
    struct pd_frame known = profile->frames.items[candidates.function->frame];
    struct pd_frame frame = {
        .offset = known.offset, .object = known.object, .kind = PD_FRAME_LABEL};
    if (call) {
        uint64_t distance = call->end - known.symbol_offset;
        frame.kind = PD_FRAME_RETURN;
        frame.offset += distance;
        frame.elf_address = known.elf_address + distance;
        frame.symbol_offset = call->end;
    }
    frame.first_location = profile->locations.count;
    TRY(add_locations(search, candidates.function, call));
    frame.levels = profile->locations.count - frame.first_location;
    *number = profile->frames.count;
    return VEC_PUSH(&profile->frames, frame);
}

static perfdata_error *mend_stack(struct search *search, uint32_t number)
{
    const struct pd_profile *profile = search->profile;
    struct pd_stack stack = profile->stacks.items[number];
    struct function *leaf = stack.parent ? function_of(search, stack.frame) : NULL;
    if (!leaf)
        return NULL;
    TRY(read_code(search, leaf));
    if (!lacks_frame(leaf, &profile->frames.items[stack.frame]))
        return NULL;
    uint32_t next = profile->stacks.items[stack.parent].frame;
    uint64_t pair = (uint64_t)next << 32 | leaf->frame;
    if (!pd_map_get(&search->found, pair)) {
        struct candidates candidates = {0};
        uint32_t frame = 0;
        TRY(find_candidates(search, next, leaf, &candidates));
        if (candidates.functions == 1)
            TRY(add_frame(search, candidates, &frame));
        TRY(pd_map_add(&search->found, pair, frame + 1));
    }
    uint32_t missed = pd_map_get(&search->found, pair) - 1;
    return missed ? pd_map_add(&search->callers->missed, number, missed) : NULL;
}

/* A transform may have taken a caller out on purpose, and a sum has no code. */
static bool has_kernels_stacks(const perfdata_selection *selection)
{
    const struct pd_edited_profile *edited = &selection->transformed.edited;
    if (selection->recordings.count != 1 || edited->owns_names || edited->owns_stacks)
        return false;
    const struct pd_event *event = selection->snapshot->recording.events.items;
    VEC_FOREACH (selected, &selection->choice.events)
        if (selected->chosen &&
            !pd_same_text(event[selected - selection->choice.events.items].unwind, "kernel-fp"))
            return false;
    return true;
}

perfdata_error *pd_go_callers_find(struct pd_go_callers *callers,
                                   const perfdata_selection *selection)
{
    callers->edited.profile = *selection->profile;
    AUTO(free_search)
    struct search search = {
        .callers = callers, .db = selection->db, .profile = &callers->edited.profile};
    if (has_kernels_stacks(selection))
        TRY(index_functions(&search, *selection->recordings.items));
    if (!search.functions.count)
        return NULL;
    TRY(pd_edited_own_frames(&callers->edited));
    TRY(note_callees(&search));
    for (uint32_t stack = 1; stack < search.profile->stacks.count; stack++) {
        TRY(pd_stop_check_at(selection->stop, stack));
        TRY(mend_stack(&search, stack));
    }
    return NULL;
}

void pd_go_callers_free(struct pd_go_callers *callers)
{
    pd_edited_free(&callers->edited);
    pd_map_free(&callers->missed);
}
