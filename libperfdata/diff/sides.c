#include "diff/sides.h"

#include <math.h>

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
    struct perfdata_diff_part base = diff->options.base_part, head = diff->options.head_part;
    double first = window_length(diff, diff->runs.items), own = window_length(diff, run);
    bool has_windows = base.from_ns != head.from_ns || base.to_ns != head.to_ns;
    *scale = has_windows && first > 0 && own > 0 ? first / own : 1;
    if (fabs(*scale - 1) < notable)
        return NULL;
    return pd_diff_note(
        diff, "The time ranges differ in length, so all costs are scaled to %.3g s.", first / 1e9);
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
    bool share_label = run->label && strcmp(run->label, pd_side_name(run->side)) != 0;
    VEC_FOREACH (other, &diff->runs)
        share_label &= other->side != run->side || pd_same_text(other->label, run->label);
    if (share_label)
        TRY(add_words(diff, name, run->label));
    for (const char *const *tag = run->tags; *tag; tag++)
        if (all_have_tag(diff, run->side, *tag) && !all_have_tag(diff, !run->side, *tag))
            TRY(add_words(diff, name, *tag));
    TRY(add_words(diff, name, run->program ?: run->path));
    if (run->build_id)
        TRY(add_words(diff, name, pd_arena_printf(&diff->arena, "build %.12s", run->build_id)));
    return name_part(diff, part_of_side(diff, run->side), name);
}

perfdata_error *pd_name_sides(perfdata_diff *diff)
{
    TRY(name_side(diff, &diff->runs.items[diff->run_counts[PD_BASE] - 1], &diff->result.base_name));
    return name_side(diff, VEC_LAST(&diff->runs), &diff->result.head_name);
}
