#include "unwind/call_paths.h"

/* Stubs, imports and choosers make a way longer than its path. */
enum { LONGEST_WAY = 2 * PD_LONGEST_PATH, MOST_EXITS_TRIED = 4000 };

/* Reading all that a function calls would cost too much, and it is the small ones that mostly do no
 * more than jump on. */
enum { LARGEST_WRAPPER = 256 };

struct search {
    struct pd_code_graph *graph;
    uint32_t goal;
    int calls; /* on the way */
    size_t depth, tried;
    struct pd_call_step way[LONGEST_WAY];
    struct pd_call_path path;
    struct pd_call_path doubt; /* what the ways to indirect jumps begin with */
};

static struct pd_callee callee_at(const struct search *search, uint32_t number)
{
    return search->graph->callees.items[number];
}

/* A function and its parts are one step, which ends at the exit of the last of them. */
static perfdata_error *path_of_way(struct search *search, struct pd_call_path *path)
{
    *path = (struct pd_call_path){0};
    for (size_t i = 0; i <= search->depth; i++) {
        struct pd_call_step step =
            i < search->depth ? search->way[i] : (struct pd_call_step){search->goal};
        struct pd_call_step *last = path->count ? &path->steps[path->count - 1] : NULL;
        bool is_part = false;
        if (!step.function || callee_at(search, step.function).kind != PD_CALLEE_FUNCTION)
            continue;
        if (last && step.function != last->function)
            TRY(pd_is_part_of(search->graph, step.function, last->function, &is_part));
        if (is_part && i == search->depth)
            path->count--;
        else if (is_part)
            *last = (struct pd_call_step){last->function, step.holder, step.end};
        else if (i < search->depth && path->count < PD_LONGEST_PATH)
            path->steps[path->count++] = step;
    }
    return NULL;
}

static void keep_common(struct pd_call_path *common, struct pd_call_path path)
{
    if (!common->is_proven)
        *common = path;
    common->is_proven = true;
    size_t count = 0;
    for (; count < MIN(path.count, common->count); count++) {
        struct pd_call_step *step = &common->steps[count];
        if (step->function != path.steps[count].function)
            break;
        if (step->holder != path.steps[count].holder || step->end != path.steps[count].end)
            step->holder = step->end = 0;
    }
    common->count = count;
}

static perfdata_error *take_way(struct search *search, struct pd_call_path *common)
{
    struct pd_call_path path;
    TRY(path_of_way(search, &path));
    keep_common(common, path);
    return NULL;
}

static struct pd_call_step step_by(uint32_t function, struct pd_function_exit exit)
{
    return (struct pd_call_step){function, exit.end ? function : 0, exit.end};
}

static bool is_on_way(const struct search *search, uint32_t callee)
{
    for (size_t i = 0; i < search->depth; i++)
        if (search->way[i].function == callee)
            return true;
    return false;
}

/* An import counts only if it is of the goal's object, which no process can then have bound to
 * another. */
static perfdata_error *visit(struct search *search, uint32_t number, int calls_left)
{
    struct pd_code_graph *graph = search->graph;
    bool is_exported;
    if (number && callee_at(search, number).kind == PD_CALLEE_IMPORT)
        TRY(pd_exported(graph, callee_at(search, search->goal).object, number, &is_exported,
                        &number));
    if (number == search->goal && search->depth)
        return calls_left ? NULL : take_way(search, &search->path);
    if (!number || search->depth == LONGEST_WAY || is_on_way(search, number) ||
        (calls_left < search->calls && callee_at(search, number).size > LARGEST_WRAPPER &&
         callee_at(search, number).kind == PD_CALLEE_FUNCTION))
        return NULL;
    TRY(pd_read_exits(graph, number));
    struct pd_callee callee = callee_at(search, number);
    if (callee.leaves_indirectly && calls_left == search->calls) {
        search->way[search->depth++] = (struct pd_call_step){number};
        TRY(take_way(search, &search->doubt));
        search->depth--;
    }
    for (uint32_t i = callee.first_exit; i < callee.first_exit + callee.exit_count; i++) {
        struct pd_function_exit exit = graph->exits.items[i];
        uint32_t next;
        if (exit.is_call > calls_left || !exit.target || ++search->tried > MOST_EXITS_TRIED)
            continue;
        TRY(pd_follow_exit(graph, number, i, &next));
        search->way[search->depth++] = step_by(number, exit);
        TRY(visit(search, next, calls_left - exit.is_call));
        search->depth--;
    }
    return NULL;
}

/* Where the code shows no way, a function must still have gone on by its exit, if it has one only.
 * One that has none is not what ran. */
static perfdata_error *follow_only_exits(struct search *search, uint32_t number, bool by_calls)
{
    struct pd_code_graph *graph = search->graph;
    while (number && number != search->goal && search->depth < LONGEST_WAY &&
           callee_at(search, number).kind == PD_CALLEE_FUNCTION && !is_on_way(search, number)) {
        TRY(pd_read_exits(graph, number));
        struct pd_callee callee = callee_at(search, number);
        uint32_t count = 0, only = 0;
        for (uint32_t i = callee.first_exit; i < callee.first_exit + callee.exit_count; i++)
            if (by_calls || !graph->exits.items[i].is_call)
                count++, only = i;
        if (!count) {
            search->depth = 0;
            break;
        }
        struct pd_call_step *step = &search->way[search->depth++];
        *step = (struct pd_call_step){number};
        if (count > 1)
            break;
        *step = step_by(number, graph->exits.items[only]);
        TRY(pd_follow_exit(graph, number, only, &number));
    }
    return path_of_way(search, &search->path);
}

static perfdata_error *find_path(struct search *search, uint32_t from, enum pd_passage passage)
{
    bool is_part = false;
    if (search->goal && search->goal != from)
        TRY(pd_is_part_of(search->graph, search->goal, from, &is_part));
    if (is_part)
        return NULL;
    if (search->goal && passage != PD_BY_CALLS)
        TRY(visit(search, from, 0));
    if (search->goal && passage != PD_BY_JUMPS && !search->path.is_proven &&
        (passage == PD_BY_CALLS || !callee_at(search, from).leaves_indirectly))
        TRY(visit(search, from, search->calls = 1));
    if (search->path.count > 1 && search->doubt.is_proven)
        keep_common(&search->path, search->doubt);
    if (search->tried > MOST_EXITS_TRIED)
        search->path = (struct pd_call_path){0};
    if (search->path.is_proven || from == search->goal)
        return NULL;
    return follow_only_exits(search, from, passage != PD_BY_JUMPS);
}

perfdata_error *pd_find_call_path(struct pd_call_paths *paths, uint32_t from, uint32_t to,
                                  enum pd_passage passage, struct pd_call_path *path)
{
    uint64_t key = ((uint64_t)from << 31 | to) << 2 | passage;
    size_t place = pd_map_get(&paths->known, key);
    if (!place) {
        struct search search = {.graph = &paths->graph, .goal = to};
        TRY(find_path(&search, from, passage));
        TRY(VEC_PUSH(&paths->found, search.path));
        TRY(pd_map_add(&paths->known, key, place = paths->found.count));
    }
    *path = paths->found.items[place - 1];
    return NULL;
}

void pd_call_paths_free(struct pd_call_paths *paths)
{
    pd_code_graph_free(&paths->graph);
    pd_map_free(&paths->known);
    VEC_FREE(&paths->found);
}
