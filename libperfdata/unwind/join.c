#include "unwind/join.h"

/* The chance of a mistake that a join may take: in one frame's place, in its function, and in all
 * its steps together. */
static const double most_place_risk = 0.002, most_step_risk = 0.005, most_risk = 0.1;

enum miss { OTHER_PLACE, OTHER_FUNCTION, MISSES };

enum { CALLS_KEPT = 1 << 16, WAYS = 2, PAGE = 4096 };

/* The kind of a prediction from an earlier call is the sum of one of each of these. */
enum history { ONLY_CALLER, SEEN_ONCE, SEEN_AGAIN, HAD_OTHERS, HISTORIES };
enum { OTHER_STATE = 0, SAME_STATE = HISTORIES, STILL_LIVE = 2 * HISTORIES };

/* The others are from a function's only caller: at a depth where the thread has had that caller, or
 * at the same place in a page as on another thread's stack; or at a new depth. The last is only
 * kept if the steps after it lead to something that is known. */
enum { BY_KNOWN_CALLER = 3 * HISTORIES, BY_NEW_CALLER, KINDS };

/* A frame apart from its depth and from where its process has loaded it. */
struct caller {
    uint64_t address;
    uint32_t object, offset; /* 0 in anonymous code */
    uint32_t function, state, size;
    bool is_return;
};

/* The last caller of a function at one depth of one thread's stack. */
struct pd_call_seen {
    uint64_t key;
    struct caller caller;
    uint32_t state; /* of the function then */
    uint32_t used;
    uint8_t history;
};

struct pd_function_seen {
    struct caller caller;
    uint16_t in_page; /* where its frame was, with that caller */
    bool has_caller, has_others, is_outermost;
    struct pd_score scores[KINDS];
};

struct join {
    struct pd_joiner *joiner;
    const struct pd_memory_map *memory_map;
    struct pd_live_stack *live;
    size_t above; /* so many of the live frames are above the one at hand */
    double risk;
};

static perfdata_error *function_seen(struct pd_joiner *joiner, uint32_t key,
                                     struct pd_function_seen **function)
{
    size_t place = pd_map_get(&joiner->places, key);
    if (!place) {
        TRY(VEC_EXTEND(&joiner->functions, place = joiner->functions.count + 1));
        TRY(pd_map_add(&joiner->places, key, place));
    }
    *function = &joiner->functions.items[place - 1];
    return NULL;
}

/* With `adds`, one that is new takes the place of the one that was used longest ago. */
static struct pd_call_seen *call_seen(const struct join *join, uint32_t function, uint64_t frame,
                                      bool adds)
{
    uint64_t key = pd_hash_pair(pd_hash_pair(join->live->owner, function), frame) | BIT(63);
    struct pd_call_seen *set = &join->joiner->calls[key % (CALLS_KEPT / WAYS) * WAYS];
    struct pd_call_seen *found = set;
    for (struct pd_call_seen *call = set; call < set + WAYS && found->key != key; call++)
        if (call->key == key || call->used < found->used)
            found = call;
    if (found->key != key && !adds)
        return NULL;
    if (found->key != key)
        *found = (struct pd_call_seen){.key = key};
    found->used = join->joiner->clock;
    return found;
}

static struct caller caller_of(const struct join *join, const struct pd_walked_frame *frame)
{
    const struct pd_mapping *mapping = pd_memory_map_find(join->memory_map, frame->address - 1);
    bool has_file = mapping && mapping->object;
    return (struct caller){.address = frame->address,
                           .object = has_file ? mapping->object->id : 0,
                           .offset = has_file ? frame->address - mapping->bias : 0,
                           .function = frame->function,
                           .state = frame->state,
                           .size = frame->frame ? frame->frame - frame->top : 0,
                           .is_return = frame->is_return};
}

static bool is_same_place(const struct caller *a, const struct caller *b)
{
    return a->object ? a->object == b->object && a->offset == b->offset : a->address == b->address;
}

static bool has_caller(const struct pd_mapping *mapping, const struct caller *caller)
{
    return mapping && (mapping->object ? mapping->object->id : 0) == caller->object &&
           (!caller->object ||
            caller->offset + mapping->bias - 1 - mapping->start < mapping->end - mapping->start);
}

/* Returns false if the process lacks its code. */
static bool place_caller(const struct join *join, const struct caller *caller, uint64_t top,
                         struct pd_walked_frame *frame)
{
    const struct pd_space *code = join->memory_map->code;
    const struct pd_mapping *mapping = pd_memory_map_find(join->memory_map, caller->address - 1);
    if (caller->object && !has_caller(mapping, caller))
        for (mapping = pd_space_before(code, UINT64_MAX); mapping && !has_caller(mapping, caller);)
            mapping = pd_space_next_below(code, mapping);
    if (!has_caller(mapping, caller))
        return false;
    *frame = (struct pd_walked_frame){.address = caller->object ? caller->offset + mapping->bias
                                                                : caller->address,
                                      .top = top,
                                      .frame = caller->size ? top + caller->size : 0,
                                      .function = caller->function,
                                      .state = caller->state,
                                      .is_return = caller->is_return};
    return true;
}

/* Frames come from the innermost. Returns the live one that is the same, or NULL. */
static const struct pd_live_frame *move_up_to(struct join *join,
                                              const struct pd_walked_frame *frame)
{
    const struct pd_live_frame *frames = join->live->frames.items, *same = NULL;
    for (; join->above && frames[join->above - 1].walked.top < MAX(frame->frame, frame->top + 1);
         join->above--) {
        const struct pd_walked_frame *live = &frames[join->above - 1].walked;
        if (live->top == frame->top && live->address == frame->address &&
            live->state == frame->state)
            same = &frames[join->above - 1];
    }
    return same;
}

/* What the next frame may be. */
struct prediction {
    struct pd_function_seen *function; /* of this one */
    const struct caller *caller;       /* NULL if there is none */
    uint32_t score;                    /* as a live frame has it */
};

static uint32_t score_of(const struct pd_joiner *joiner, const struct pd_function_seen *function,
                         unsigned kind)
{
    return (function - joiner->functions.items) * KINDS + kind + 1;
}

static uint8_t kind_of(const struct pd_call_seen *call, const struct pd_function_seen *function,
                       uint32_t state, bool is_live)
{
    return (function->has_others ? call->history : ONLY_CALLER) + (call->state != state
                                                                       ? OTHER_STATE
                                                                   : is_live ? STILL_LIVE
                                                                             : SAME_STATE);
}

/* `call` may be NULL. */
static perfdata_error *predict(struct join *join, const struct pd_walked_frame *frame, bool is_live,
                               const struct pd_call_seen *call, struct prediction *prediction)
{
    struct pd_function_seen *function;
    TRY(function_seen(join->joiner, frame->function, &function));
    const struct caller *usual = &function->caller;
    *prediction = (struct prediction){function};
    if (call) {
        prediction->caller = &call->caller;
        prediction->score =
            score_of(join->joiner, function, kind_of(call, function, frame->state, is_live));
    } else if (function->has_caller && !function->has_others && usual->object) {
        prediction->caller = usual;
        bool is_known = function->in_page == frame->frame % PAGE ||
                        call_seen(join, usual->function, frame->frame + usual->size, false);
        prediction->score =
            score_of(join->joiner, function, is_known ? BY_KNOWN_CALLER : BY_NEW_CALLER);
    }
    return NULL;
}

static void add_score(struct pd_joiner *joiner, uint32_t score, unsigned misses)
{
    score--;
    struct pd_score *scores[] = {&joiner->functions.items[score / KINDS].scores[score % KINDS],
                                 &joiner->overall[score % KINDS]};
    for (size_t i = 0; i < COUNT_OF(scores); i++) {
        bool is_full = scores[i]->tries == UINT32_MAX;
        scores[i]->tries = (scores[i]->tries >> is_full) + 1;
        for (enum miss miss = OTHER_PLACE; miss < MISSES; miss++)
            scores[i]->misses[miss] = (scores[i]->misses[miss] >> is_full) + (miss < misses);
    }
}

/* A function's own score counts once it has had a few tries. Until then, that of all does. */
static double risk_of(const struct pd_joiner *joiner, uint32_t score, enum miss miss)
{
    score--;
    const double weight = 2;
    struct pd_score own = joiner->functions.items[score / KINDS].scores[score % KINDS];
    struct pd_score all = joiner->overall[score % KINDS];
    return (own.misses[miss] + weight * (all.misses[miss] + 0.1) / (all.tries + 10.0)) /
           (own.tries + weight);
}

static perfdata_error *learn_call(struct join *join, struct pd_live_frame *own, bool is_live,
                                  const struct pd_walked_frame *parent)
{
    struct pd_joiner *joiner = join->joiner;
    const struct pd_walked_frame *frame = &own->walked;
    struct pd_call_seen *call = call_seen(join, frame->function, frame->frame, true);
    struct caller caller = caller_of(join, parent);
    struct prediction prediction;
    bool is_new = !call->history;
    TRY(predict(join, frame, is_live, is_new ? NULL : call, &prediction));
    struct pd_function_seen *function = prediction.function;
    if (prediction.caller)
        add_score(joiner, prediction.score,
                  !is_same_place(prediction.caller, &caller) +
                      (prediction.caller->function != caller.function));
    function->has_others |= function->has_caller && function->caller.function != caller.function;
    function->has_caller = true;
    function->caller = caller;
    function->in_page = frame->frame % PAGE;
    function->caller.state = 0; /* it may come to be used at another depth */
    enum history history = is_new                                   ? SEEN_ONCE
                           : !is_same_place(&call->caller, &caller) ? HAD_OTHERS
                           : call->caller.state != caller.state     ? SEEN_AGAIN
                                                                    : SEEN_ONCE;
    call->history = MAX(call->history, history);
    call->caller = caller;
    call->state = frame->state;
    own->score = score_of(joiner, function, kind_of(call, function, frame->state, true));
    own->is_shown = true;
    return NULL;
}

/* Most calls are as the last sample had them, and need only their score. */
static perfdata_error *learn(struct join *join, const struct pd_walked_frame *frames, size_t count)
{
    struct pd_joiner *joiner = join->joiner;
    TRY(VEC_RESERVE(&joiner->next, count));
    for (size_t i = 0; i + 1 < count; i++) {
        const struct pd_live_frame *same = move_up_to(join, &frames[i]);
        const struct pd_walked_frame *parent = &frames[i + 1];
        struct pd_live_frame *own = &joiner->next.items[joiner->next.count++];
        *own = (struct pd_live_frame){frames[i]};
        if (same && same->is_shown && same[-1].walked.address == parent->address &&
            same[-1].walked.state == parent->state) {
            *own = *same;
            add_score(joiner, own->score, 0);
        } else if (frames[i].frame) {
            TRY(learn_call(join, own, same, parent));
        }
    }
    return VEC_PUSH(&joiner->next, (struct pd_live_frame){frames[count - 1]});
}

/* Makes a frame stand for its whole function, if the start of that is known. */
static perfdata_error *forget_place(const struct join *join, struct pd_walked_frame *frame)
{
    struct pd_code_graph *graph = join->joiner->bridges.graph;
    uint64_t inside = frame->address - frame->is_return;
    const struct pd_mapping *mapping = pd_memory_map_find(join->memory_map, inside);
    uint32_t function = 0;
    if (mapping && mapping->object && !frame->is_function)
        TRY(pd_function_at(graph, mapping->object, inside - mapping->bias, &function));
    if (!function)
        return NULL;
    frame->address = graph->callees.items[function].start + mapping->bias;
    frame->is_return = false;
    frame->is_function = true;
    return NULL;
}

/* Makes `caller` the outermost frame so far, unless that is too much of a risk. */
static perfdata_error *take_caller(struct join *join, struct pd_walked_frame caller, uint32_t score)
{
    struct pd_joiner *joiner = join->joiner;
    double risk = risk_of(joiner, score, OTHER_PLACE);
    if (risk > most_place_risk || caller.is_function) {
        risk = risk_of(joiner, score, OTHER_FUNCTION);
        if (risk > most_step_risk)
            return NULL;
        TRY(forget_place(join, &caller));
        if (!caller.is_function)
            return NULL;
    }
    if (join->risk + risk > most_risk)
        return NULL;
    join->risk += risk;
    VEC_LAST(&joiner->next)->score = score;
    return VEC_PUSH(&joiner->next, (struct pd_live_frame){caller});
}

static perfdata_error *take_bridged(struct pd_joiner *joiner, struct pd_walked_frame caller)
{
    VEC_LAST(&joiner->next)->is_bridged = true;
    return VEC_PUSH(&joiner->next, (struct pd_live_frame){caller});
}

static perfdata_error *take_bridge(struct join *join, struct pd_walked_frame frame)
{
    enum { FRAMES_TRIED = 2 }; /* the nearest may be of a call that is over */
    struct pd_joiner *joiner = join->joiner;
    struct pd_bridge bridge = {0};
    for (size_t i = 1; !bridge.count && i <= MIN(join->above, FRAMES_TRIED); i++)
        TRY(pd_find_bridge(&joiner->bridges, join->memory_map,
                           &join->live->frames.items[join->above - i].walked, &frame, &bridge));
    for (size_t i = 0; i < bridge.count; i++)
        TRY(take_bridged(joiner, bridge.frames[i]));
    return NULL;
}

/* Adds the callers of the outermost frame so far, if any are sure enough. */
static perfdata_error *step_up(struct join *join, struct pd_ending *ending)
{
    struct pd_walked_frame frame = VEC_LAST(&join->joiner->next)->walked, caller;
    const struct pd_live_frame *same = move_up_to(join, &frame);
    if (same && same->is_bridged)
        return take_bridged(join->joiner, same[-1].walked);
    if (same && same->score) {
        VEC_LAST(&join->joiner->next)->is_shown = same->is_shown;
        return take_caller(join, same[-1].walked, same->score);
    }
    const struct pd_call_seen *call = call_seen(join, frame.function, frame.frame, false);
    size_t count = join->joiner->next.count;
    struct prediction prediction;
    TRY(predict(join, &frame, same, call, &prediction));
    if (prediction.function->is_outermost)
        *ending = (struct pd_ending){.end = PD_END_JOINED};
    if (prediction.function->is_outermost || frame.frame <= frame.top)
        return NULL;
    if (prediction.caller && place_caller(join, prediction.caller, frame.frame, &caller))
        TRY(take_caller(join, caller, prediction.score));
    return call || count < join->joiner->next.count ? NULL : take_bridge(join, frame);
}

static perfdata_error *join_up(struct join *join, struct pd_ending *ending)
{
    struct pd_joiner *joiner = join->joiner;
    size_t recorded = joiner->next.count, confirmed = recorded;
    struct pd_ending reached = *ending;
    for (size_t count = 0; count < joiner->next.count && count < PD_MAX_DEPTH;) {
        count = joiner->next.count;
        TRY(step_up(join, &reached));
        uint32_t score = joiner->next.items[count - 1].score;
        if (count < joiner->next.count && (!score || (score - 1) % KINDS != BY_NEW_CALLER))
            confirmed = joiner->next.count;
    }
    if (confirmed < joiner->next.count) {
        reached = *ending;
        joiner->next.count = confirmed;
        join->above = join->live->frames.count;
    }
    struct pd_live_frame *last = VEC_LAST(&joiner->next);
    *last = (struct pd_live_frame){last->walked};
    for (size_t i = recorded; i < joiner->next.count; i++)
        TRY(VEC_PUSH(&joiner->joined, joiner->next.items[i].walked));
    *ending = joiner->joined.count ? reached : *ending;
    return NULL;
}

/* Above a stack that stays cut, the frames of earlier samples may still be there. */
static perfdata_error *renew_live(struct join *join, bool is_cut)
{
    struct pd_joiner *joiner = join->joiner;
    __auto_type live = &join->live->frames;
    move_up_to(join, &VEC_LAST(&joiner->next)->walked);
    live->count = is_cut && join->above < PD_MAX_DEPTH ? join->above : 0;
    TRY(VEC_RESERVE(live, live->count + joiner->next.count));
    while (joiner->next.count)
        live->items[live->count++] = joiner->next.items[--joiner->next.count];
    return NULL;
}

perfdata_error *pd_join(struct pd_joiner *joiner, struct pd_unwind_job *job,
                        const struct pd_walked_frame *frames, size_t count)
{
    struct pd_live_stack *live = &joiner->live[job->path];
    uint64_t owner = (uint64_t)job->memory_map->space_id << 32 | job->thread;
    joiner->joined.count = 0;
    if (!count)
        return NULL;
    if (!joiner->calls)
        TRY_ALLOC(joiner->calls = pd_table_alloc(CALLS_KEPT * sizeof *joiner->calls));
    live->frames.count = live->owner == owner ? live->frames.count : 0;
    live->owner = owner;
    joiner->clock++;
    struct join join = {joiner, job->memory_map, live, live->frames.count};
    TRY(learn(&join, frames, count));
    if (job->ending.end == PD_END_COMPLETE) {
        struct pd_function_seen *function;
        TRY(function_seen(joiner, frames[count - 1].function, &function));
        function->is_outermost = true;
    } else if (job->ending.cut && job->ending.cut <= PD_CUT_UNTOUCHED) {
        TRY(join_up(&join, &job->ending));
    }
    return renew_live(&join, job->ending.end == PD_END_TRUNCATED);
}

void pd_joiner_free(struct pd_joiner *joiner)
{
    pd_bridges_free(&joiner->bridges);
    pd_table_free(TAKE(joiner->calls), CALLS_KEPT * sizeof *joiner->calls);
    pd_map_free(&joiner->places);
    VEC_FREE(&joiner->functions);
    for (size_t i = 0; i < PD_RECENT_PATHS; i++)
        VEC_FREE(&joiner->live[i].frames);
    VEC_FREE(&joiner->next);
    VEC_FREE(&joiner->joined);
}
