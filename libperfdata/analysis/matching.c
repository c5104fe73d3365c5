#include "analysis/matching.h"

#include "store/read/load.h"

/* What a matcher knows of the runs so far. */
/* The names of the functions that were matched. */

/* A full name, and what follows from it. */
struct spelling {
    struct pd_canonical canonical;
    const char *name, *short_name;
};

/* The functions that have one family name, in all runs so far. */
struct family {
    struct pd_matched_function *last_seen; /* its `seen_before` leads to the others */
    size_t count;
    bool is_of_proxies;       /* which the runtime made, and numbered */
    struct arrival *arrivals; /* in the run that is being added; `next` leads to the others */
};

/* Where to find the evidence of a function, for as long as it has not been read. */
struct origin {
    perfdata_db *db; /* or NULL */
    int64_t id;
    const char *path, *name;
};

struct pd_matched_function {
    struct pd_relative seen; /* in its last run */
    struct pd_matched_function *seen_before;
    const struct family *family;
    const struct spelling *shown;
    uint64_t scope;
    uint32_t number;
    uint32_t run;         /* that it has its name from, higher for a later one */
    struct origin origin; /* of `seen` */
    const char *name;     /* once it is settled */
};

/* Where it is enough, the family's name is one that a budget can rely on. The paths in folded
 * stacks stay as their author wrote them. */
static const char *preferred_name(const struct pd_matcher *matcher,
                                  const struct pd_matched_function *function)
{
    const struct pd_canonical *canonical = &function->shown->canonical;
    bool keeps_path = pd_same_text(function->origin.path, "[folded]") &&
                      (canonical->variables & PD_POSITION || strchr(canonical->name, '/'));
    return matcher->is_same_work && function->family->count == 1 && !canonical->is_anonymous &&
                   !keeps_path
               ? canonical->family
               : canonical->name;
}

static uint64_t key_of_name(const struct pd_matched_function *function)
{
    return pd_hash_pair(function->scope, (uintptr_t)function->name);
}

/* `taken` has the names that functions have, or that several wanted. */
static perfdata_error *add_declaration(struct pd_matcher *matcher, struct pd_map *taken,
                                       struct pd_matched_function *function)
{
    const char *name = function->name, *file = function->seen.evidence.file;
    struct pd_arena *arena = &matcher->texts.arena;
    for (uint32_t attempt = file ? 1 : 2; pd_map_get(taken, key_of_name(function)); attempt++) {
        TRY_ALLOC(function->name = attempt == 1 ? pd_arena_printf(arena, "%s [%s]", name, file)
                                                : pd_arena_printf(arena, "%s [%s#%u]", name,
                                                                  file ?: "", attempt));
        TRY(pd_strings_intern(&matcher->texts, &function->name));
    }
    return pd_map_add_pointer(taken, key_of_name(function), function);
}

/* Of those that want one name, the latest to have had it keeps it, unless it is a bare name. */
perfdata_error *pd_settle_names(struct pd_matcher *matcher)
{
    AUTO(pd_map_free) struct pd_map owners = {0}, shared = {0};
    VEC_FOREACH (item, &matcher->functions) {
        struct pd_matched_function *function = *item;
        function->name = preferred_name(matcher, function);
        struct pd_map_slot *slot = pd_map_match(&owners, key_of_name(function), NULL);
        if (!slot)
            TRY(pd_map_add_pointer(&owners, key_of_name(function), function));
        else
            TRY(pd_map_set(&shared, key_of_name(function), true));
        if (slot && function->run >= ((struct pd_matched_function *)slot->pointer)->run)
            slot->pointer = function;
    }
    VEC_FOREACH (item, &matcher->functions) {
        uint64_t key = key_of_name(*item);
        if (pd_map_get(&shared, key) &&
            (pd_map_get_pointer(&owners, key) != *item || !(*item)->shown->canonical.variables))
            TRY(add_declaration(matcher, &owners, *item));
    }
    return NULL;
}

struct pd_function pd_matched_names(const struct pd_matcher *matcher, uint32_t number)
{
    const struct pd_matched_function *function = matcher->functions.items[number - 1];
    const struct spelling *shown = function->shown;
    if (!shown->short_name)
        return (struct pd_function){0};
    return (struct pd_function){.name = function->name,
                                .short_name =
                                    function->name == shown->name ? shown->short_name : NULL};
}

/* The functions of a run that have one canonical name. */
struct arrival {
    struct pd_relative seen;
    struct arrival *next;
    struct family *family;
    const struct spelling *spelling;
    const char *path; /* of its object */
    uint64_t scope;
};

/* One run on its way in. */
struct addition {
    struct pd_matcher *matcher;
    struct pd_matched_run run;
    struct pd_run_evidence evidence, earlier_evidence;
    struct origin earlier; /* the run that that is of */
    bool has_costs;
    struct arrival *arrivals; /* with room for one for each function */
    size_t count;
    struct pd_map by_name;
    struct arrival **of_function;
    struct pd_family lists;
};

static void free_addition(struct addition *addition)
{
    pd_evidence_free(&addition->evidence);
    pd_evidence_free(&addition->earlier_evidence);
    free(addition->arrivals);
    pd_map_free(&addition->by_name);
    free(addition->of_function);
    VEC_FREE(&addition->lists.earlier);
    VEC_FREE(&addition->lists.later);
}

static perfdata_error *intern(struct pd_matcher *matcher, char **text)
{
    return pd_strings_intern(&matcher->texts, (const char **)text);
}

static perfdata_error *spell(struct pd_matcher *matcher, const struct pd_run_function *function,
                             const struct spelling **result)
{
    struct pd_spelling given = {.name = function->name ?: "",
                                .short_name = function->short_name,
                                .is_symbol = function->object->kind != PD_OBJECT_JIT &&
                                             !pd_same_text(function->object->path, "[folded]"),
                                .keeps_folder = !matcher->is_same_work};
    uint32_t text;
    TRY(pd_strings_add(&matcher->texts, given.name, &text));
    uint64_t key = (uint64_t)text << 1 | given.is_symbol;
    if ((*result = pd_map_get_pointer(&matcher->canonicals, key)))
        return NULL;
    AUTO_FREE char *room = malloc(2 * (strlen(given.name) + 1));
    TRY_ALLOC(room);
    struct spelling spelling = {.canonical = pd_write_canonical(given, room),
                                .name = pd_strings_get(&matcher->texts, text),
                                .short_name = given.short_name};
    TRY(intern(matcher, &spelling.canonical.name));
    TRY(intern(matcher, &spelling.canonical.family));
    TRY(pd_strings_intern(&matcher->texts, &spelling.short_name));
    TRY_ALLOC(*result = pd_arena_copy(&matcher->texts.arena, &spelling, sizeof spelling));
    return pd_map_add_pointer(&matcher->canonicals, key, *result);
}

static perfdata_error *find_family(struct pd_matcher *matcher, struct arrival *arrival)
{
    uint64_t key = pd_hash_pair(arrival->scope, (uintptr_t)arrival->seen.canonical->family);
    if (!(arrival->family = pd_map_get_pointer(&matcher->families, key))) {
        TRY_ALLOC(arrival->family = pd_arena_alloc(&matcher->texts.arena, sizeof(struct family)));
        TRY(pd_map_add_pointer(&matcher->families, key, arrival->family));
    }
    arrival->family->is_of_proxies |= arrival->seen.canonical->variables & PD_RUNTIME_NUMBER;
    arrival->next = arrival->family->arrivals;
    arrival->family->arrivals = arrival;
    return NULL;
}

static perfdata_error *arrive(struct addition *addition, const struct pd_run_function *function,
                              struct arrival **result)
{
    const struct spelling *spelling;
    TRY(spell(addition->matcher, function, &spelling));
    uint64_t key = pd_hash_pair(function->scope, (uintptr_t)spelling->canonical.name);
    if ((*result = pd_map_get_pointer(&addition->by_name, key)))
        return NULL;
    const char *build = function->object->files.build_id;
    *result = &addition->arrivals[addition->count++];
    **result = (struct arrival){.seen.canonical = &spelling->canonical,
                                .seen.build = build ? pd_hash_bytes(build, strlen(build)) : 0,
                                .spelling = spelling,
                                .path = function->object->path,
                                .scope = function->scope};
    TRY(find_family(addition->matcher, *result));
    return pd_map_add_pointer(&addition->by_name, key, *result);
}

/* The costliest copy of a function speaks for all. */
static void take_evidence(struct addition *addition, const pd_run_functions *functions)
{
    for (size_t i = 0; i < addition->count; i++)
        addition->arrivals[i].seen.evidence = (struct pd_function_evidence){0};
    for (size_t i = 0; i < functions->count; i++) {
        const struct pd_run_function *function = &functions->items[i];
        const struct pd_function_evidence *found = pd_evidence_of(
            &addition->evidence, function->place, function->object->path, function->name);
        struct pd_function_evidence *all = &addition->of_function[i]->seen.evidence, before = *all;
        if (!found)
            continue;
        if (found->samples >= before.samples)
            *all = *found;
        all->samples = before.samples + found->samples;
        all->share = before.share + found->share;
    }
}

static uint64_t key_in_build(const struct arrival *arrival)
{
    return pd_hash_pair(pd_hash_pair(arrival->seen.build, arrival->scope),
                        (uintptr_t)arrival->seen.canonical->name);
}

static bool is_remembered(const struct arrival *arrival)
{
    return arrival->seen.build && arrival->seen.canonical->variables;
}

/* Pairs what needs no evidence. Returns whether any is needed, now or for a later run. */
static bool pair_plainly(const struct pd_matcher *matcher, struct arrival *arrival)
{
    const struct family *family = arrival->family;
    const struct pd_canonical *canonical = arrival->seen.canonical;
    struct pd_matched_function *known =
        is_remembered(arrival) ? pd_map_get_pointer(&matcher->by_build, key_in_build(arrival))
                               : NULL;
    bool is_alone = family->arrivals == arrival && !arrival->next && family->count <= 1 &&
                    !(canonical->is_anonymous && canonical->variables);
    if (!known && is_alone && family->count &&
        !pd_are_distinct(&family->last_seen->seen, &arrival->seen) &&
        !(canonical->variables & family->last_seen->seen.canonical->variables & PD_DECLARATION))
        known = family->last_seen;
    if (!known || known->seen.partner)
        return !is_alone || family->count || canonical->variables & PD_DECLARATION;
    known->seen.partner = &arrival->seen;
    arrival->seen.partner = &known->seen;
    return false;
}

static perfdata_error *read_evidence(struct pd_matched_run run, struct pd_run_evidence *evidence)
{
    if (!evidence->snapshot) {
        AUTO_SNAPSHOT const struct pd_snapshot *snapshot = NULL;
        TRY(pd_load_snapshot(run.db, run.id, run.stop, &snapshot));
        TRY(pd_evidence_start(evidence, snapshot));
    }
    return pd_evidence_add_costs(evidence, run.db);
}

/* A function that was alone in its family needed no evidence then. */
static perfdata_error *look_back(struct addition *addition, struct pd_matched_function *function)
{
    struct origin origin = function->origin;
    if (!origin.db || function->seen.partner || function->seen.evidence.samples > 0)
        return NULL;
    function->origin.db = NULL;
    if (origin.db != addition->earlier.db || origin.id != addition->earlier.id) {
        pd_evidence_free(&addition->earlier_evidence);
        addition->earlier_evidence = (struct pd_run_evidence){0};
        addition->earlier = origin;
        struct pd_matched_run run = {.db = origin.db, .id = origin.id, .stop = addition->run.stop};
        TRY(read_evidence(run, &addition->earlier_evidence));
    }
    const struct pd_function_evidence *found =
        pd_evidence_of(&addition->earlier_evidence, 0, origin.path, origin.name);
    if (found)
        function->seen.evidence = *found;
    return pd_strings_intern(&addition->matcher->texts, &function->seen.evidence.file);
}

static perfdata_error *pair_family(struct addition *addition, const struct family *family)
{
    struct pd_family *lists = &addition->lists;
    bool all_have_partners = true;
    for (const struct arrival *arrival = family->arrivals; arrival; arrival = arrival->next)
        all_have_partners &= arrival->seen.partner != NULL;
    if (all_have_partners || !family->count)
        return NULL;
    lists->earlier.count = lists->later.count = 0;
    for (struct arrival *arrival = family->arrivals; arrival; arrival = arrival->next)
        TRY(VEC_PUSH(&lists->later, &arrival->seen));
    TRY(VEC_EXTEND(&lists->earlier, family->count));
    size_t place = family->count;
    for (struct pd_matched_function *known = family->last_seen; known; known = known->seen_before) {
        TRY(look_back(addition, known));
        lists->earlier.items[--place] = &known->seen;
    }
    return pd_pair_relatives(lists);
}

/* Takes the functions that this run has out of their family's list, to be put first again. */
static void unlink_partners(struct family *family)
{
    for (struct pd_matched_function **link = &family->last_seen; *link;) {
        if ((*link)->seen.partner)
            *link = (*link)->seen_before;
        else
            link = &(*link)->seen_before;
    }
}

static perfdata_error *add_function(struct pd_matcher *matcher, struct arrival *arrival)
{
    struct pd_matched_function *function = pd_arena_alloc(&matcher->texts.arena, sizeof *function);
    TRY_ALLOC(function);
    TRY(VEC_PUSH(&matcher->functions, function));
    *function = (struct pd_matched_function){.family = arrival->family,
                                             .shown = arrival->spelling,
                                             .scope = arrival->scope,
                                             .number = matcher->functions.count};
    arrival->family->count++;
    arrival->seen.partner = &function->seen;
    return NULL;
}

/* `seen` is its first member. */
static struct pd_matched_function *function_of(const struct arrival *arrival)
{
    return (struct pd_matched_function *)arrival->seen.partner;
}

static bool is_declared(const struct spelling *spelling)
{
    return spelling->canonical.variables & PD_DECLARATION;
}

/* What an earlier run showed is kept where this one shows nothing. */
static perfdata_error *note_sighting(const struct addition *addition, const struct arrival *arrival,
                                     struct pd_matched_function *function)
{
    struct pd_strings *texts = &addition->matcher->texts;
    struct pd_relative before = function->seen;
    struct pd_function_evidence *now = &function->seen.evidence;
    function->seen = arrival->seen;
    function->seen.partner = NULL;
    if (!addition->has_costs && before.build == arrival->seen.build && before.evidence.samples > 0)
        *now = before.evidence;
    function->origin = (struct origin){.db = addition->has_costs ? NULL : addition->run.db,
                                       .id = addition->run.id,
                                       .path = arrival->path,
                                       .name = arrival->spelling->name};
    TRY(pd_strings_intern(texts, &function->origin.path));
    return pd_strings_intern(texts, &now->file);
}

static perfdata_error *remember(const struct addition *addition, struct arrival *arrival)
{
    struct pd_matcher *matcher = addition->matcher;
    if (!arrival->seen.partner)
        TRY(add_function(matcher, arrival));
    struct pd_matched_function *function = function_of(arrival);
    TRY(note_sighting(addition, arrival, function));
    function->seen_before = arrival->family->last_seen;
    arrival->family->last_seen = function;
    if (is_declared(function->shown) == is_declared(arrival->spelling)
            ? !matcher->is_backwards
            : is_declared(arrival->spelling))
        function->shown = arrival->spelling;
    if (!matcher->is_backwards || !function->run)
        function->run = matcher->is_backwards ? UINT32_MAX - matcher->runs : matcher->runs;
    if (!is_remembered(arrival) || pd_map_get(&matcher->by_build, key_in_build(arrival)))
        return NULL;
    return pd_map_add_pointer(&matcher->by_build, key_in_build(arrival), function);
}

static perfdata_error *gather_evidence(struct addition *addition, const pd_run_functions *functions)
{
    if (addition->run.snapshot) {
        TRY(pd_evidence_start(&addition->evidence, addition->run.snapshot));
        take_evidence(addition, functions);
    }
    for (size_t i = 0; i < addition->count; i++)
        addition->has_costs |= pair_plainly(addition->matcher, &addition->arrivals[i]);
    if (addition->has_costs) {
        TRY(read_evidence(addition->run, &addition->evidence));
        take_evidence(addition, functions);
    }
    return NULL;
}

static perfdata_error *match_families(struct addition *addition, bool of_proxies)
{
    for (size_t i = 0; i < addition->count; i++) {
        struct family *family = addition->arrivals[i].family;
        if (family->is_of_proxies != of_proxies)
            continue;
        if (family->arrivals) {
            TRY(pair_family(addition, family));
            unlink_partners(family);
            family->arrivals = NULL;
        }
        TRY(remember(addition, &addition->arrivals[i]));
    }
    return NULL;
}

/* A proxy is known by what it calls, which may itself have been renumbered. */
static perfdata_error *find_targets(struct addition *addition, const pd_run_functions *functions)
{
    const struct pd_run_evidence *run = &addition->evidence;
    bool any = false;
    for (size_t i = 0; i < addition->count; i++)
        any |= addition->arrivals[i].family->is_of_proxies &&
               addition->arrivals[i].seen.evidence.callee;
    if (!any)
        return NULL;
    AUTO_FREE uint32_t *numbers =
        calloc(run->snapshot->recording.profile.functions.count, sizeof *numbers);
    TRY_ALLOC(numbers);
    for (size_t i = 0; i < functions->count; i++) {
        const struct pd_run_function *function = &functions->items[i];
        const struct pd_function_evidence *found =
            pd_evidence_of(run, function->place, function->object->path, function->name);
        if (found && !addition->of_function[i]->family->is_of_proxies)
            numbers[found - run->of_function] = function_of(addition->of_function[i])->number;
    }
    for (size_t i = 0; i < addition->count; i++)
        addition->arrivals[i].seen.target = numbers[addition->arrivals[i].seen.evidence.callee];
    return NULL;
}

perfdata_error *pd_list_functions(const struct pd_profile *profile, pd_run_functions *functions)
{
    for (uint32_t i = 1; i < profile->functions.count; i++)
        TRY(VEC_PUSH(functions,
                     (struct pd_run_function){.name = profile->functions.items[i].name,
                                              .short_name = profile->functions.items[i].short_name,
                                              .object = pd_function_object(profile, i),
                                              .place = i}));
    return NULL;
}

perfdata_error *pd_match_run(struct pd_matcher *matcher, struct pd_matched_run run,
                             pd_run_functions *functions)
{
    AUTO(free_addition)
    struct addition addition = {
        .matcher = matcher, .run = run, .lists.is_same_work = matcher->is_same_work};
    TRY_ALLOC(addition.arrivals = calloc(functions->count + 1, sizeof *addition.arrivals));
    TRY_ALLOC(addition.of_function = calloc(functions->count + 1, sizeof(void *)));
    matcher->runs++;
    for (size_t i = 0; i < functions->count; i++)
        TRY(arrive(&addition, &functions->items[i], &addition.of_function[i]));
    TRY(gather_evidence(&addition, functions));
    TRY(match_families(&addition, false));
    TRY(find_targets(&addition, functions));
    TRY(match_families(&addition, true));
    for (size_t i = 0; i < functions->count; i++)
        functions->items[i].number = function_of(addition.of_function[i])->number;
    return NULL;
}

void pd_matcher_free(struct pd_matcher *matcher)
{
    VEC_FREE(&matcher->functions);
    pd_strings_free(&matcher->texts);
    pd_map_free(&matcher->canonicals);
    pd_map_free(&matcher->families);
    pd_map_free(&matcher->by_build);
}
