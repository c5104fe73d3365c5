#include "view/question.h"

#include "analysis/filters.h"
#include "base/numbers.h"
#include "base/text.h"

void pd_question_free(struct pd_question *question)
{
    VEC_FREE(&question->parameters);
    pd_arena_free(&question->arena);
}

const char *pd_asked(const struct pd_question *question, const char *key)
{
    for (size_t i = question->parameters.count; i--;)
        if (!strcmp(question->parameters.items[i].key, key))
            return question->parameters.items[i].value;
    return NULL;
}

perfdata_error *pd_asked_number(const struct pd_question *question, const char *key, uint64_t most,
                                uint64_t *number)
{
    const char *value = pd_asked(question, key);
    return value
               ? pd_parse_integer(key, value, 0, MIN(most, (uint64_t)INT64_MAX), (int64_t *)number)
               : NULL;
}

perfdata_error *pd_asked_seconds(const struct pd_question *question, const char *key, uint64_t *ns)
{
    const char *value = pd_asked(question, key);
    return value ? pd_parse_seconds(key, value, ns) : NULL;
}

perfdata_error *pd_asked_list(const struct pd_question *question, const char *key,
                              struct pd_arena *arena, const char *const **list)
{
    if (!pd_asked(question, key))
        return NULL;
    const char **next = pd_arena_alloc(arena, (question->parameters.count + 1) * sizeof *next);
    TRY_ALLOC(*list = next);
    VEC_FOREACH (parameter, &question->parameters)
        if (!strcmp(parameter->key, key))
            TRY(pd_copy_text(arena, parameter->value, next++));
    return NULL;
}

/* The page's `by` is that of a list. */
static const struct pd_filter_row *filter_of(const struct pd_parameter *parameter,
                                             enum pd_filter_part part)
{
    const struct pd_filter_row *row = pd_find_filter(parameter->key);
    bool is_in_part = row && (row->traits & PD_NARROWS ? PD_SCOPE : PD_SHAPE) == part;
    return is_in_part && strcmp(row->name, "by") != 0 ? row : NULL;
}

perfdata_error *pd_asked_filter(const struct pd_question *question, enum pd_filter_part part,
                                struct perfdata_filter *filter)
{
    filter->size = sizeof *filter;
    filter->stop = question->stop.wanted;
    filter->stop_context = question->stop.context;
    if (part == PD_SHAPE && !pd_asked(question, "full-names")) /* as in a report that people read */
        filter->merge = PERFDATA_MERGE_COPIES;
    VEC_FOREACH (parameter, &question->parameters)
        if (filter_of(parameter, part))
            TRY(pd_filter_set(filter, filter_of(parameter, part), parameter->value));
    return NULL;
}

uint64_t pd_hash_part(const struct pd_question *question, enum pd_filter_part part)
{
    uint64_t hash = part == PD_SHAPE && !pd_asked(question, "full-names");
    VEC_FOREACH (parameter, &question->parameters)
        if (filter_of(parameter, part) && strcmp(parameter->key, "end-at-waiter") != 0)
            hash = pd_hash_pair(pd_hash_pair(hash, filter_of(parameter, part) - pd_filters + 1),
                                pd_hash_bytes(parameter->value, strlen(parameter->value)));
    return hash;
}
