/* The lists: of functions, and by any keys. Without a filter the first is read from stored totals.
 * Keys of code take a pass over the call tree, and any other key one over the samples. */
#include "analysis/regroup.h"
#include "analysis/report.h"
#include "base/sort.h"
#include "names/canonical.h"

static perfdata_error *ranked(struct pd_report *report)
{
    pd_report_rank(report, 0, report->options.by_total);
    return NULL;
}

/* The functions that make up a row, in one event. */
struct members {
    uint64_t hash, count; /* the hash is as in struct pd_overlap_row */
    uint32_t event;
};

struct stored_rows {
    struct pd_report *report;
    struct pd_map places;        /* of the rows from 1, by a hash of an object and a name */
    VEC(struct members) members; /* by row */
    struct pd_map unsettled;     /* places again, by a hash of an event and several members */
    const char *object;          /* of the last row */
};

static void free_stored_rows(struct stored_rows *stored)
{
    pd_map_free(&stored->places);
    VEC_FREE(&stored->members);
    pd_map_free(&stored->unsettled);
}

static perfdata_error *copy_text(struct pd_report *report, const char *text, struct pd_value *copy)
{
    TRY(pd_copy_text(&report->arena, text, &text));
    *copy = pd_string(text);
    return NULL;
}

static perfdata_error *find_stored_row(struct stored_rows *stored,
                                       const struct pd_stored_total *total, size_t *place)
{
    struct pd_report *report = stored->report;
    struct pd_report_row row = {0};
    struct pd_function function = {
        .name = total->name, .short_name = total->name ? total->short_name ?: total->name : NULL};
    TRY(pd_merged_name(&report->arena, function, report->selection->filter.merge, &function.name));
    uint64_t hash = pd_function_hash(total->object, function.name);
    MAP_FOREACH_MATCH (slot, &stored->places, hash) {
        const struct pd_report_row *known = &report->rows.items[(*place = slot->value) - 1];
        if (pd_same_text(pd_string_of(known->function), function.name) &&
            pd_same_text(pd_string_of(known->object), total->object))
            return NULL;
    }
    TRY(copy_text(report, function.name, &row.function));
    TRY(copy_text(report, function.short_name, &row.short_function));
    if (!pd_same_text(stored->object, total->object))
        TRY(pd_copy_text(&report->arena, total->object, &stored->object));
    row.object = pd_string(stored->object);
    TRY(VEC_PUSH(&report->rows, row));
    TRY(VEC_EXTEND(&stored->members, *place = report->rows.count));
    return pd_map_add(&stored->places, hash, *place);
}

static perfdata_error *close_members(struct stored_rows *stored, size_t place)
{
    struct members members = stored->members.items[place - 1];
    stored->members.items[place - 1] = (struct members){0};
    return members.count > 1
               ? pd_map_add(&stored->unsettled, pd_hash_pair(members.event, members.hash), place)
               : NULL;
}

/* They come an event at a time. */
static perfdata_error *add_stored(void *context, const struct pd_stored_total *total)
{
    struct stored_rows *stored = context;
    struct pd_report *report = stored->report;
    const struct pd_event_choice *choice = &report->selection->choice;
    size_t place;
    if (total->event - 1 >= choice->events.count || !choice->events.items[total->event - 1].chosen)
        return NULL;
    TRY(find_stored_row(stored, total, &place));
    struct members *members = &stored->members.items[place - 1];
    if (members->event != total->event)
        TRY(close_members(stored, place));
    *members = (struct members){members->hash + pd_hash(total->function_id), members->count + 1,
                                total->event};
    pd_cost_add(&report->rows.items[place - 1].cost.self, total->cost.self);
    pd_cost_add(&report->rows.items[place - 1].cost.total, total->cost.total);
    return NULL;
}

static perfdata_error *subtract_overlap(void *context, const struct pd_value *values)
{
    struct stored_rows *stored = context;
    const struct pd_overlap_row *row = (const void *)values;
    uint64_t key = pd_hash_pair(pd_integer_of(row->event), pd_integer_of(row->functions));
    size_t place = pd_map_get(&stored->unsettled, key);
    if (!place)
        return NULL;
    pd_map_remove(&stored->unsettled, key);
    pd_cost_add(&stored->report->rows.items[place - 1].cost.total,
                (struct pd_cost){-(uint64_t)pd_integer_of(row->samples),
                                 -(uint64_t)pd_integer_of(row->period)});
    return NULL;
}

/* The totals that the import summed need no stack. But a stack can have several of the functions
 * that a row merges, and the import knows how often only for copies. */
static perfdata_error *read_stored(struct pd_report *report, bool *will_do)
{
    const perfdata_selection *selection = report->selection;
    AUTO(free_stored_rows) struct stored_rows stored = {.report = report};
    TRY(pd_stored_totals(selection->db, selection->summary.recording_id, add_stored, &stored));
    for (size_t place = 1; place <= stored.members.count; place++)
        TRY(close_members(&stored, place));
    if (stored.unsettled.count)
        TRY(pd_visit_overlaps(selection->db, selection->summary.recording_id, subtract_overlap,
                              &stored));
    *will_do = !stored.unsettled.count;
    return NULL;
}

perfdata_error *pd_report_functions(struct pd_report *report)
{
    perfdata_selection *selection = report->selection;
    bool has_rows = false;
    if (!selection->is_summed && !selection->filter.end_at_waiter &&
        !pd_filter_with(&selection->filter, PD_CHANGES_STACKS) && selection->recordings.count == 1)
        TRY(read_stored(report, &has_rows));
    if (has_rows)
        return ranked(report);
    report->rows.count = 0;
    AUTO_FREE struct pd_total *totals = NULL;
    TRY(pd_selection_reach(selection));
    TRY(pd_sum_by_function(&selection->subtree, selection->stop, &totals));
    for (uint32_t i = 1; i < report->selection->profile->functions.count; i++)
        TRY(VEC_PUSH(&report->rows,
                     pd_report_row(report, totals[i], (struct pd_location){.function = i})));
    return ranked(report);
}

typedef VEC(struct pd_location) locations;

/* A row of a list is a combination of a sample's keys, and of those of a level of its stack. */
struct lister {
    struct pd_report *report;
    struct pd_key_list keys;
    struct pd_map places; /* from 1 in `stacks`, by a combination of a sample's keys and a stack */
    VEC(struct keyed_stack {
        uint64_t key; /* as there */
        struct pd_cost cost;
    }) stacks;
    uint32_t *of_location;                                /* the combination of its keys of code */
    size_t columns[PD_MOST_KEY_VALUES + 1], column_count; /* which of the keys' values are shown */
};

static void free_lister(struct lister *lister)
{
    pd_keys_free(&lister->keys);
    pd_map_free(&lister->places);
    VEC_FREE(&lister->stacks);
    free(lister->of_location);
}

static void add_label(struct lister *lister, struct pd_report_label *labels, const char *name,
                      size_t value)
{
    for (size_t i = 0; i < lister->column_count; i++)
        if (!strcmp(labels[i].name, name))
            return;
    labels[lister->column_count] = (struct pd_report_label){name, lister->column_count};
    lister->columns[lister->column_count++] = value;
}

/* How much of a processor's time a sample stands for: its period if this is 0, and none if it is
 * negative. */
static double sample_ns(const perfdata_selection *selection)
{
    if (selection->choice.derived || selection->filter.weight)
        return -1;
    if (!strcmp(selection->summary.unit, "nanoseconds"))
        return 0;
    VEC_FOREACH (event, &selection->choice.events)
        if (event->chosen && event->frequency && pd_starts_with(event->canonical, "cycles"))
            return 1e9 / (double)event->frequency;
    return -1;
}

/* The mean number of busy processors, in the part of a stretch that was recorded and is kept. */
static struct pd_value parallelism(const struct lister *lister, double seconds, struct pd_cost cost)
{
    const perfdata_selection *selection = lister->report->selection;
    const struct pd_description *description = &selection->snapshot->recording.description;
    double each = sample_ns(selection),
           busy = each > 0 ? each * (double)cost.samples : (double)cost.period;
    double end = seconds * 1e9 + (double)lister->keys.keys->bucket_ns;
    double start = MAX(seconds * 1e9, (double)selection->filter.from_ns);
    double last = (double)pd_integer_of(description->last_time_ns) -
                  (double)pd_integer_of(description->first_time_ns);
    if (selection->recordings.count == 1)
        end = MIN(end, last + busy / (double)cost.samples);
    end = selection->filter.to_ns ? MIN(end, (double)selection->filter.to_ns) : end;
    return pd_real(busy / MAX(end - start, 1) / (double)selection->recordings.count);
}

/* A column that two keys have is shown once, and the short name is the last. */
static perfdata_error *choose_columns(struct lister *lister)
{
    const struct pd_key_list *keys = &lister->keys;
    struct pd_report_label *labels =
        pd_arena_alloc(&lister->report->arena, (keys->value_count + 2) * sizeof *labels);
    TRY_ALLOC(lister->report->labels = labels);
    for (int is_last = 0; is_last < 2; is_last++) {
        for (const struct pd_key *key = keys->keys; key < keys->keys + keys->count; key++) {
            for (size_t i = 0; i < key->value_count; i++) {
                const char *name = key->row->columns[i] ?: key->name;
                if (is_last == !strcmp(name, "short_function"))
                    add_label(lister, labels, name, key->first_value + i);
            }
            if (key == keys->keys && key->bucket_ns && sample_ns(lister->report->selection) >= 0)
                add_label(lister, labels, "parallelism", keys->value_count);
        }
    }
    return NULL;
}

static perfdata_error *add_row(struct lister *lister, const uint32_t numbers[2],
                               struct pd_total cost, struct pd_location example)
{
    const struct pd_key_list *keys = &lister->keys;
    struct pd_value all[PD_MOST_KEY_VALUES + 1] = {0};
    struct pd_report_row row = {.cost = cost};
    if (!cost.total.samples)
        return NULL;
    for (const struct pd_key *key = keys->keys; key < keys->keys + keys->count; key++) {
        memcpy(&all[key->first_value],
               pd_key_values(keys, key, numbers[key->row->traits & PD_KEY_OF_CODE]),
               key->value_count * sizeof *all);
        if (pd_same_text(key->row->columns[0], "function"))
            row = pd_report_row(lister->report, cost, example);
    }
    if (keys->keys->bucket_ns)
        all[keys->value_count] = all->type ? parallelism(lister, all->real, cost.total) : *all;
    struct pd_value *values =
        pd_arena_alloc(&lister->report->arena, lister->column_count * sizeof *values);
    TRY_ALLOC(row.values = values);
    for (size_t i = 0; i < lister->column_count; i++)
        values[i] = all[lister->columns[i]];
    return VEC_PUSH(&lister->report->rows, row);
}

/* Also keeps a location of each combination. */
static perfdata_error *number_locations(struct lister *lister, locations *examples)
{
    const struct pd_profile *profile = lister->report->selection->profile;
    TRY_ALLOC(lister->of_location = calloc(profile->locations.count, sizeof(uint32_t)));
    TRY(VEC_EXTEND(examples, 1));
    VEC_FOREACH (frame, &profile->frames) {
        for (uint32_t i = frame->first_location; i < frame->first_location + frame->levels; i++) {
            struct pd_key_input input = {
                .profile = profile, .frame = frame, .location = profile->locations.items[i]};
            TRY(pd_keys_number(&lister->keys, true, &input, &lister->of_location[i]));
            if (lister->of_location[i] == examples->count)
                TRY(VEC_PUSH(examples, input.location));
        }
    }
    return NULL;
}

/* With keys of code alone, the selection's call tree has the costs. */
static perfdata_error *list_code(struct lister *lister, const locations *examples)
{
    perfdata_selection *selection = lister->report->selection;
    AUTO_FREE struct pd_total *totals = NULL;
    TRY(pd_selection_reach(selection));
    TRY(pd_sum_by_key(
        &selection->subtree,
        (struct pd_keys){.of_location = lister->of_location, .count = examples->count},
        selection->stop, &totals));
    for (uint32_t i = 1; i < examples->count; i++)
        TRY(add_row(lister, (uint32_t[]){0, i}, totals[i], examples->items[i]));
    return NULL;
}

static perfdata_error *add_sample(struct lister *lister, const struct pd_scan *scan,
                                  const struct pd_sample *sample)
{
    struct pd_key_input input = pd_key_input_of(scan, sample);
    uint32_t number;
    TRY(pd_keys_number(&lister->keys, false, &input, &number));
    uint64_t key = (uint64_t)number << 32 | (lister->of_location ? sample->stack : 0);
    size_t place = pd_map_get(&lister->places, key);
    if (!place) {
        TRY(VEC_PUSH(&lister->stacks, (struct keyed_stack){.key = key}));
        TRY(pd_map_add(&lister->places, key, place = lister->stacks.count));
    }
    pd_cost_add(&lister->stacks.items[place - 1].cost, pd_sample_cost(sample));
    return NULL;
}

static perfdata_error *sum_stacks(struct lister *lister)
{
    AUTO(pd_scan_free)
    struct pd_scan scan = {.selection = lister->report->selection, .cuts_for = &lister->keys};
    do {
        TRY(pd_scan_next(&scan));
        VEC_FOREACH (sample, &scan.samples)
            TRY(add_sample(lister, &scan, sample));
    } while (scan.origin);
    return VEC_SORT(&lister->stacks);
}

/* The costs of one combination of a sample's keys, by those of code. */
struct tally {
    struct pd_total cost;
    const struct keyed_stack *last; /* that was counted, so that recursion counts once */
};

static perfdata_error *walk(const struct lister *lister, const struct keyed_stack *keyed,
                            struct tally *tallies, pd_path *met)
{
    const struct pd_profile *profile = lister->report->selection->profile;
    bool is_innermost = true;
    for (uint32_t stack = keyed->key; stack; stack = profile->stacks.items[stack].parent) {
        const struct pd_frame *frame = &profile->frames.items[profile->stacks.items[stack].frame];
        for (uint32_t level = 0; level < frame->levels; level++, is_innermost = false) {
            uint32_t number = lister->of_location[frame->first_location + level];
            struct tally *tally = &tallies[number];
            if (!tally->last)
                TRY(VEC_PUSH(met, number));
            if (is_innermost)
                pd_cost_add(&tally->cost.self, keyed->cost);
            if (tally->last != keyed)
                pd_cost_add(&tally->cost.total, keyed->cost);
            tally->last = keyed;
        }
    }
    return NULL;
}

static perfdata_error *list_samples(struct lister *lister, const locations *examples)
{
    AUTO_FREE struct tally *tallies = calloc(examples->count + 1, sizeof *tallies);
    AUTO_VEC pd_path met = {0};
    TRY_ALLOC(tallies);
    TRY(sum_stacks(lister));
    VEC_FOREACH (keyed, &lister->stacks) {
        uint32_t number = keyed->key >> 32;
        TRY(pd_stop_check_at(lister->report->selection->stop, keyed - lister->stacks.items));
        TRY(lister->of_location
                ? walk(lister, keyed, tallies, &met)
                : add_row(lister, (uint32_t[]){number, 0},
                          (struct pd_total){keyed->cost, keyed->cost}, (struct pd_location){0}));
        if (keyed != VEC_LAST(&lister->stacks) && keyed[1].key >> 32 == number)
            continue;
        VEC_FOREACH (code, &met) {
            TRY(add_row(lister, (uint32_t[]){number, *code}, tallies[*code].cost,
                        examples->items[*code]));
            tallies[*code] = (struct tally){0};
        }
        met.count = 0;
    }
    return NULL;
}

/* A list that starts with time is in its order, and each stretch keeps its costliest rows first. */
static int compare_times(const void *first, const void *second)
{
    const struct pd_report_row *a = first, *b = second;
    return a->values->real != b->values->real ? (a->values->real < b->values->real ? -1 : 1)
                                              : (a->depth.integer < b->depth.integer ? -1 : 1);
}

/* Says so if a sample's member is not that of its own instruction. */
static perfdata_error *explain_members(const struct lister *lister, const struct pd_key *key)
{
    const perfdata_selection *selection = lister->report->selection;
    double all = 0, unknown = 0;
    bool is_exact = false;
    VEC_FOREACH (keyed, &lister->stacks) {
        all += (double)keyed->cost.period;
        if (!strcmp(pd_key_values(&lister->keys, key, keyed->key >> 32)->text, PD_UNKNOWN_MEMBER))
            unknown += (double)keyed->cost.period;
    }
    VEC_FOREACH (event, &selection->choice.events)
        if (event->chosen && !is_exact)
            TRY(pd_is_exact(selection->db, selection->summary.recording_id, event->name,
                            &is_exact));
    return is_exact ? NULL
                    : pd_report_warn(lister->report,
                                     "%s is not exact, so each sample counts for the access just "
                                     "before its instruction; for %.0f%% that is unknown",
                                     selection->summary.event, all ? 100 * unknown / all : 0);
}

perfdata_error *pd_report_list(struct pd_report *report)
{
    perfdata_selection *selection = report->selection;
    AUTO(free_lister) struct lister lister = {.report = report};
    AUTO_VEC locations examples = {0};
    TRY(pd_selection_load(selection));
    struct pd_key_source source = pd_key_source_of(selection, &report->arena);
    TRY(pd_keys_open(&source, report->options.by, &lister.keys));
    TRY(choose_columns(&lister));
    if (lister.keys.traits & PD_KEY_OF_CODE)
        TRY(number_locations(&lister, &examples));
    TRY((lister.keys.has_sample_keys ? list_samples : list_code)(&lister, &examples));
    for (const struct pd_key *key = lister.keys.keys; key < lister.keys.keys + lister.keys.count;
         key++)
        if (key->row->traits & PD_KEY_NEEDS_MEMBERS)
            TRY(explain_members(&lister, key));
    pd_report_rank(report, 0, report->options.by_total);
    if (!(lister.keys.keys->row->traits & PD_KEY_IS_TIME) || !report->rows.count)
        return NULL;
    VEC_FOREACH (row, &report->rows)
        row->depth = pd_integer(row - report->rows.items);
    qsort(report->rows.items, report->rows.count, sizeof *report->rows.items, compare_times);
    return NULL;
}
