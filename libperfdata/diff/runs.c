#include "diff/runs.h"

#include "base/numbers.h"
#include "store/read/load.h"

#include <math.h>

static const double notable_loss = 0.01; /* of a run's samples */

static perfdata_error *note_faults(perfdata_diff *diff, const struct pd_run *run,
                                   const struct pd_description *description)
{
    double lost = (double)pd_integer_of(description->lost_samples);
    double share = lost / (lost + (double)pd_integer_of(description->samples));
    if (description->complete.type && !pd_integer_of(description->complete))
        TRY(pd_diff_note(diff, "The %s run %s was cut short, so it may look cheaper than it was.",
                         pd_side_name(run->side), run->path));
    if (share > notable_loss)
        TRY(pd_diff_note(
            diff, "The %s run %s lost %.0f%% of its samples, so it looks cheaper than it was.",
            pd_side_name(run->side), run->path, 100 * share));
    return pd_strings_add(&diff->processors, pd_string_of(description->cpu_description),
                          &(uint32_t){0});
}

static perfdata_error *add_run(perfdata_diff *diff, struct pd_run run, bool by_id)
{
    AUTO_SNAPSHOT const struct pd_snapshot *outline = NULL;
    TRY(pd_load_outline(run.db, run.id, &outline));
    const struct pd_description *description = &outline->recording.description;
    TRY(pd_copy_text(&diff->arena, pd_string_of(description->label), &run.label));
    TRY(pd_copy_text(&diff->arena, pd_string_of(description->path), &run.path));
    TRY_ALLOC(run.path = run.path ?: pd_arena_printf(&diff->arena, "%lld", (long long)run.id));
    if (by_id && run.label && pd_looks_like_id(run.label))
        TRY(pd_diff_note(
            diff,
            "No run has the label %lld, so the %s is the run with that id, which is labelled %s.",
            (long long)run.id, pd_side_name(run.side), run.label));
    run.length_ns = (uint64_t)pd_integer_of(description->last_time_ns) -
                    pd_integer_of(description->first_time_ns);
    TRY(pd_load_tags(run.db, run.id, &diff->arena, &run.tags));
    TRY(note_faults(diff, &run, description));
    diff->run_counts[run.side]++;
    return VEC_PUSH(&diff->runs, run);
}

/* A label in any of the databases wins over an id in all. */
perfdata_error *pd_diff_add_runs(perfdata_diff *diff, enum pd_side side, perfdata_db *const *dbs,
                                 size_t count)
{
    const char *const *lists[] = {diff->filter.tags, side == PD_BASE ? diff->options.base_tags
                                                                     : diff->options.head_tags};
    AUTO_VEC VEC(const char *) tags = {0};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        for (const char *const *tag = lists[i]; tag && *tag; tag++)
            TRY(VEC_PUSH(&tags, *tag));
    TRY(VEC_PUSH(&tags, NULL));
    const char *label = side == PD_BASE ? diff->options.base_label : diff->options.head_label;
    struct pd_choice choice = {.name = label ?: diff->filter.recording, .tags = tags.items};
    for (size_t i = 0; choice.name && i < count; i++)
        TRY(pd_db_has_label(dbs[i], choice.name, &choice.name_is_label));
    for (size_t i = 0; i < count; i++) {
        AUTO_VEC pd_recording_ids ids = {0};
        TRY(pd_db_find_recordings(dbs[i], choice, &ids));
        VEC_FOREACH (id, &ids)
            TRY(add_run(diff, (struct pd_run){.db = dbs[i], .side = side, .id = *id},
                        choice.name && !choice.name_is_label));
    }
    return NULL;
}

static const char pair_key[] = "pair=";

static const char *pair_tag(const struct pd_run *run)
{
    for (const char *const *tag = run->tags; *tag; tag++)
        if (pd_starts_with(*tag, pair_key))
            return *tag;
    return NULL;
}

/* Sets the place among the head's runs of each base run's partner, or leaves `*found` false. */
static perfdata_error *match_tags(const perfdata_diff *diff, size_t *partners, bool *found)
{
    size_t pairs = diff->run_counts[PD_BASE];
    AUTO(pd_strings_free) struct pd_strings tags = {0};
    for (size_t i = 0; i < 2 * pairs; i++) {
        uint32_t number;
        TRY(pd_strings_add(&tags, pair_tag(&diff->runs.items[i]), &number));
        if (i < pairs ? number != i + 1 : !number || number > pairs || partners[number - 1])
            return NULL;
        if (i >= pairs)
            partners[number - 1] = i;
    }
    *found = true;
    return NULL;
}

perfdata_error *pd_pair_runs(perfdata_diff *diff)
{
    size_t pairs = diff->run_counts[PD_BASE];
    if (pairs != diff->run_counts[PD_HEAD] && diff->options.paired)
        return pd_error(PERFDATA_ERROR_ARGUMENT,
                        "pairs need as many runs on each side, but the base has %zu and the head "
                        "%zu; leave some out, or leave out --paired",
                        pairs, diff->run_counts[PD_HEAD]);
    bool tagged = false;
    AUTO_FREE size_t *partners = calloc(pairs, sizeof *partners);
    AUTO_FREE struct pd_run *sorted = calloc(pairs, sizeof *sorted);
    TRY_ALLOC(partners && sorted);
    if (pairs == diff->run_counts[PD_HEAD])
        TRY(match_tags(diff, partners, &tagged));
    for (size_t i = 0; tagged && i < pairs; i++)
        sorted[i] = diff->runs.items[partners[i]];
    if (tagged)
        memcpy(&diff->runs.items[pairs], sorted, pairs * sizeof *sorted);
    /* Two parts of the same recordings are pairs too. */
    bool alike = pairs == diff->run_counts[PD_HEAD];
    for (const struct pd_run *run = diff->runs.items; alike && run < diff->runs.items + pairs;
         run++)
        alike = run->db == run[pairs].db && run->id == run[pairs].id;
    diff->has_same_runs = alike;
    diff->result.paired = pairs > 1 && (tagged || alike || diff->options.paired);
    return NULL;
}

static struct perfdata_diff_part part_of_side(const perfdata_diff *diff, enum pd_side side)
{
    return side == PD_BASE ? diff->options.base_part : diff->options.head_part;
}

perfdata_error *pd_side_filter(perfdata_diff *diff, enum pd_side side,
                               struct perfdata_filter *filter)
{
    struct perfdata_diff_part part = part_of_side(diff, side);
    *filter = diff->filter;
    filter->from_ns = part.from_ns ?: filter->from_ns;
    filter->to_ns = part.to_ns ?: filter->to_ns;
    if (part.where && filter->where) /* either may end in a comment */
        TRY_ALLOC(filter->where = pd_arena_printf(&diff->arena, "(%s\n) AND (%s\n)", filter->where,
                                                  part.where));
    else if (part.where)
        filter->where = part.where;
    return NULL;
}

static double window_length(const perfdata_diff *diff, const struct pd_run *run)
{
    struct perfdata_diff_part part = part_of_side(diff, run->side);
    uint64_t end = part.to_ns ?: diff->filter.to_ns ?: UINT64_MAX;
    return (double)MIN(end, run->length_ns) - (double)(part.from_ns ?: diff->filter.from_ns);
}

perfdata_error *pd_window_scale(perfdata_diff *diff, const struct pd_run *run, double *scale)
{
    const double notable = 0.01;
    double head = window_length(diff, VEC_LAST(&diff->runs)), own = window_length(diff, run);
    *scale = pd_has_windows(diff) && !diff->options.shares && head > 0 && own > 0 ? head / own : 1;
    if (fabs(*scale - 1) < notable)
        return NULL;
    diff->is_scaled[run->side] = true;
    return pd_diff_note(diff,
                        "The time ranges differ in length, so the %s's costs are scaled to %.3g s.",
                        pd_side_name(run->side), head / 1e9);
}

static bool has_tag(const struct pd_run *run, const char *wanted)
{
    for (const char *const *tag = run->tags; *tag; tag++)
        if (!strcmp(*tag, wanted))
            return true;
    return false;
}

static bool all_have_tag(const perfdata_diff *diff, enum pd_side side, const char *tag)
{
    VEC_FOREACH (run, &diff->runs)
        if (run->side == side && !has_tag(run, tag))
            return false;
    return true;
}

static perfdata_error *add_words(perfdata_diff *diff, const char **name, const char *words)
{
    TRY_ALLOC(words);
    TRY_ALLOC(*name = *name ? pd_arena_printf(&diff->arena, "%s, %s", *name, words) : words);
    return NULL;
}

static perfdata_error *name_part(perfdata_diff *diff, struct perfdata_diff_part part,
                                 const char **name)
{
    struct pd_arena *arena = &diff->arena;
    if (part.from_ns)
        TRY(add_words(diff, name, pd_arena_printf(arena, "from %g s", (double)part.from_ns / 1e9)));
    if (part.to_ns)
        TRY(add_words(diff, name, pd_arena_printf(arena, "until %g s", (double)part.to_ns / 1e9)));
    if (part.where)
        TRY(add_words(diff, name, pd_valid_text(arena, part.where, strlen(part.where))));
    return NULL;
}

/* By its last run: the program, and the label and the tags that tell it from the other side. */
static perfdata_error *name_side(perfdata_diff *diff, const struct pd_run *run, const char **name)
{
    const char *const *asked =
        run->side == PD_BASE ? diff->options.base_tags : diff->options.head_tags;
    bool share_label = run->label && strcmp(run->label, pd_side_name(run->side)) != 0;
    VEC_FOREACH (other, &diff->runs)
        share_label &= other->side != run->side || pd_same_text(other->label, run->label);
    if (share_label)
        TRY(add_words(diff, name, run->label));
    for (const char *const *tag = run->tags; *tag; tag++)
        if (all_have_tag(diff, run->side, *tag) && !all_have_tag(diff, !run->side, *tag))
            TRY(add_words(diff, name, *tag));
    for (const char *const *tag = asked; tag && *tag; tag++)
        if (strstr(*tag, "..") && !has_tag(run, *tag))
            TRY(add_words(diff, name, pd_valid_text(&diff->arena, *tag, strlen(*tag))));
    TRY(add_words(diff, name, run->program ?: run->path));
    if (run->build_id)
        TRY(add_words(diff, name, pd_arena_printf(&diff->arena, "build %.12s", run->build_id)));
    return name_part(diff, part_of_side(diff, run->side), name);
}

/* What is left to tell the sides apart when their programs and tags are the same. */
static perfdata_error *name_input(perfdata_diff *diff, const struct pd_run *run,
                                  const struct pd_run *other, const char **name)
{
    size_t others = diff->run_counts[run->side] - 1;
    const char *input = strcmp(run->path, other->path) != 0 ? run->path : run->db->path ?: run->path;
    TRY(add_words(diff, name,
                  run->db == other->db && !strcmp(run->path, other->path)
                      ? pd_arena_printf(&diff->arena, "recording %lld", (long long)run->id)
                      : pd_valid_text(&diff->arena, input, strlen(input))));
    return others ? add_words(diff, name,
                              pd_arena_printf(&diff->arena, "and %zu more run%s", others,
                                              pd_plural(others)))
                  : NULL;
}

perfdata_error *pd_name_sides(perfdata_diff *diff)
{
    const struct pd_comparison *first = diff->comparisons.items;
    const struct pd_run *base = first->runs.items[first->model.runs[PD_BASE] - 1].run,
                        *head = VEC_LAST(&first->runs)->run;
    TRY(name_side(diff, base, &diff->result.base_name));
    TRY(name_side(diff, head, &diff->result.head_name));
    if (strcmp(diff->result.base_name, diff->result.head_name) != 0)
        return NULL;
    TRY(name_input(diff, base, head, &diff->result.base_name));
    return name_input(diff, head, base, &diff->result.head_name);
}
