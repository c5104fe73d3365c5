#include "analysis/spans.h"

#include "analysis/key_table.h"
#include "base/sort.h"
#include "model/pattern.h"
#include "store/read/questions.h"

#include <ctype.h>
#include <math.h>

perfdata_error *pd_spans_add(struct pd_spans *spans, uint32_t life, struct pd_span span)
{
    TRY(VEC_EXTEND(&spans->by_life, (size_t)life + 1));
    TRY(VEC_PUSH(&spans->by_life.items[life], span));
    spans->count++;
    return NULL;
}

perfdata_error *pd_spans_sort(struct pd_spans *spans)
{
    VEC_FOREACH (list, &spans->by_life) {
        for (size_t i = 0; i < list->count / 2; i++)
            SWAP(list->items[i], list->items[list->count - 1 - i]);
        TRY(VEC_SORT(list));
    }
    return NULL;
}

void pd_spans_free(struct pd_spans *spans)
{
    VEC_FOREACH (list, &spans->by_life)
        VEC_FREE(list);
    VEC_FREE(&spans->by_life);
    spans->count = 0;
}

static perfdata_error *flatten(const pd_span_list *list, uint32_t life, struct pd_spans *flat)
{
    AUTO_VEC pd_span_list open = {0};
    uint64_t done = 0;
    for (size_t next = 0; next <= list->count; next++) {
        uint64_t until = next < list->count ? list->items[next].start : UINT64_MAX;
        while (open.count && done < until) {
            struct pd_span top = *VEC_LAST(&open);
            uint64_t end = MIN(top.end, until);
            if (end > done)
                TRY(pd_spans_add(flat, life, (struct pd_span){done, end, top.name}));
            done = MAX(done, end);
            open.count -= top.end <= done;
        }
        done = until;
        if (next < list->count)
            TRY(VEC_PUSH(&open, list->items[next]));
    }
    return NULL;
}

perfdata_error *pd_spans_flatten(const struct pd_spans *spans, struct pd_spans *flat)
{
    for (uint32_t life = 0; life < spans->by_life.count; life++)
        TRY(flatten(&spans->by_life.items[life], life, flat));
    return NULL;
}

const struct pd_span *pd_span_after(const struct pd_spans *flat, uint32_t life, uint64_t time)
{
    if (life >= flat->by_life.count)
        return NULL;
    const pd_span_list *list = &flat->by_life.items[life];
    size_t place = VEC_COUNT_UP_TO(list, time);
    place -= place && list->items[place - 1].end > time;
    return place < list->count ? &list->items[place] : NULL;
}

perfdata_error *pd_sweep_to(struct pd_sweep *sweep, uint32_t life, uint64_t start, uint64_t end)
{
    sweep->found.count = 0;
    if (life >= sweep->spans->by_life.count)
        return NULL;
    TRY(VEC_EXTEND(&sweep->places, sweep->spans->by_life.count));
    const pd_span_list *list = &sweep->spans->by_life.items[life];
    struct pd_sweep_place *place = &sweep->places.items[life];
    for (; place->next < list->count && list->items[place->next].start < end; place->next++)
        if (list->items[place->next].end > start)
            TRY(VEC_PUSH(&place->open, list->items[place->next]));
    size_t kept = 0;
    VEC_FOREACH (span, &place->open) {
        struct pd_span part = {MAX(span->start, start), MIN(span->end, end), span->name};
        if (part.start < part.end)
            TRY(VEC_PUSH(&sweep->found, part));
        if (span->end > start)
            place->open.items[kept++] = *span;
    }
    place->open.count = kept;
    return NULL;
}

void pd_sweep_free(struct pd_sweep *sweep)
{
    VEC_FOREACH (place, &sweep->places)
        VEC_FREE(&place->open);
    VEC_FREE(&sweep->places);
    VEC_FREE(&sweep->found);
}

struct loader {
    const struct pd_column_source *source;
    struct pd_named_spans *spans;
    size_t life_base;
};

static perfdata_error *add_row(void *context, const struct pd_value *values)
{
    const struct loader *loader = context;
    const struct pd_span_row *row = (const void *)values;
    uint64_t start = MAX(pd_integer_of(row->time_ns), 0);
    size_t life = loader->life_base + pd_integer_of(row->thread);
    struct pd_span span = {
        start, start + MIN((uint64_t)MAX(pd_integer_of(row->duration_ns), 0), INT64_MAX - start)};
    TRY(pd_stop_check_at(loader->source->stop, loader->spans->all.count));
    TRY(pd_strings_add_valid(&loader->spans->names, pd_string_of(row->name) ?: "", &span.name));
    return life < loader->source->snapshot->lives.count
               ? pd_spans_add(&loader->spans->all, life, span)
               : pd_damaged("rows of %s are missing", "threads");
}

perfdata_error *pd_load_spans(const struct pd_column_source *source, struct pd_named_spans *spans)
{
    __auto_type lives = &source->snapshot->lives;
    struct loader loader = {.source = source, .spans = spans};
    if (spans->is_loaded)
        return NULL;
    pd_named_spans_free(spans); /* what a failure left */
    for (size_t life = 1; life < lives->count; life++) {
        loader.life_base = life - 1;
        if (lives->items[life].recording_id != lives->items[life - 1].recording_id)
            TRY(pd_visit_rows(source->db, lives->items[life].recording_id, PD_ROW_SPAN, add_row,
                              &loader));
    }
    TRY(pd_spans_sort(&spans->all));
    TRY(pd_spans_flatten(&spans->all, &spans->flat));
    spans->is_loaded = true;
    return NULL;
}

void pd_named_spans_free(struct pd_named_spans *spans)
{
    pd_spans_free(&spans->all);
    pd_spans_free(&spans->flat);
    pd_strings_free(&spans->names);
    *spans = (struct pd_named_spans){0};
}

/* A probe has _ for each sign in its function's name. */
static bool names_probe(const char *pattern, const char *name)
{
    while (*pattern && *name == (isalnum((unsigned char)*pattern) ? *pattern : '_'))
        pattern++, name++;
    return !*pattern && !*name;
}

static bool is_named(const char *const *patterns, const char *name)
{
    for (const char *const *pattern = patterns; pattern && *pattern; pattern++)
        if (pd_matches(*pattern, name) || names_probe(*pattern, name))
            return true;
    return !patterns;
}

/* Of the spans of one name, those longer than `shortest` are chosen, and some that are as long. */
struct choice {
    bool is_named;
    VEC(uint64_t) durations;
    uint64_t shortest;
    size_t ties;
};
typedef VEC(struct choice) choices;

static void free_choices(choices *by_name)
{
    VEC_FOREACH (choice, by_name)
        VEC_FREE(&choice->durations);
    VEC_FREE(by_name);
}

static perfdata_error *find_slowest(const struct pd_spans *all, double percent, choices *by_name)
{
    VEC_FOREACH (list, &all->by_life)
        VEC_FOREACH (span, list)
            if (by_name->items[span->name].is_named)
                TRY(VEC_PUSH(&by_name->items[span->name].durations, span->end - span->start));
    VEC_FOREACH (choice, by_name) {
        size_t count = choice->durations.count;
        size_t wanted = MAX((size_t)ceil((double)count * percent / 100 - 1e-9), 1);
        if (!count)
            continue;
        TRY(VEC_SORT(&choice->durations));
        choice->shortest = choice->durations.items[count - wanted];
        choice->ties = VEC_COUNT_UP_TO(&choice->durations, choice->shortest) - (count - wanted);
    }
    return NULL;
}

NEVER_NULL static perfdata_error *refuse(const struct pd_named_spans *spans,
                                         const char *const *patterns)
{
    enum { MOST_NAMES = 20 };
    AUTO(pd_arena_free) struct pd_arena arena = {0};
    const char *names = "";
    if (!spans->all.count)
        return pd_error(PERFDATA_ERROR_ARGUMENT,
                        "the recording has no spans; " PD_HOW_TO_GET_SPANS);
    for (size_t i = 0; i < MIN(spans->names.list.count, (size_t)MOST_NAMES); i++)
        TRY_ALLOC(names = pd_arena_printf(&arena, "%s%s%s", names, i ? ", " : "",
                                          spans->names.list.items[i]));
    return pd_error(PERFDATA_ERROR_ARGUMENT, "no span is called '%s'; there are %s%s",
                    *patterns ?: "", names,
                    spans->names.list.count > MOST_NAMES ? " and more" : "");
}

perfdata_error *pd_choose_spans(const struct pd_named_spans *spans,
                                const struct perfdata_filter *filter, struct pd_spans *chosen)
{
    AUTO(free_choices) choices by_name = {0};
    if (!(filter->slowest_percent >= 0 && filter->slowest_percent <= 100))
        return pd_error(PERFDATA_ERROR_ARGUMENT, "--slowest must be a percentage from 0 to 100");
    TRY(VEC_EXTEND(&by_name, spans->names.list.count + 1));
    for (uint32_t name = 1; name < by_name.count; name++)
        by_name.items[name] = (struct choice){
            is_named(filter->spans, pd_strings_get(&spans->names, name)), .ties = SIZE_MAX};
    if (filter->slowest_percent > 0)
        TRY(find_slowest(&spans->all, filter->slowest_percent, &by_name));
    for (uint32_t life = 0; life < spans->all.by_life.count; life++) {
        VEC_FOREACH (span, &spans->all.by_life.items[life]) {
            struct choice *choice = &by_name.items[span->name];
            uint64_t duration = span->end - span->start;
            bool is_tie = duration == choice->shortest && choice->ties;
            choice->ties -= is_tie;
            if (choice->is_named && (is_tie || duration > choice->shortest))
                TRY(pd_spans_add(chosen, life, *span));
        }
    }
    return chosen->count ? NULL : refuse(spans, filter->spans);
}
