#include "view/question.h"

#include "base/text.h"
#include "export/output.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>

enum type { TEXT, TEXTS, NUMBERS, SECONDS, FLAG };

// clang-format off
#define FIELD(name, kind, member, of) \
    {.key = (name), .type = (kind), .offset = offsetof(struct perfdata_filter, member), .part = (of)}

static const struct field {
    const char *key;
    size_t offset; /* in a filter */
    enum type type;
    enum pd_filter_part part;
} fields[] = {
    FIELD("recording",     TEXT,    recording,     PD_SHAPE),
    FIELD("tag",           TEXTS,   tags,          PD_SHAPE),
    FIELD("sum",           FLAG,    sum,           PD_SHAPE),
    FIELD("event",         TEXT,    event,         PD_SHAPE),
    FIELD("object",        TEXTS,   objects,       PD_SHAPE),
    FIELD("below",         TEXT,    below,         PD_SHAPE),
    FIELD("drop",          TEXTS,   drop,          PD_SHAPE),
    FIELD("hide",          TEXTS,   hide,          PD_SHAPE),
    FIELD("show",          TEXTS,   show,          PD_SHAPE),
    FIELD("fold",          TEXTS,   fold,          PD_SHAPE),
    FIELD("where",         TEXT,    where,         PD_SHAPE),
    FIELD("no-inline",     FLAG,    no_inline,     PD_SHAPE),
    FIELD("my-code",       FLAG,    my_code,       PD_SHAPE),
    FIELD("split-unnamed", FLAG,    split_unnamed, PD_SHAPE),
    FIELD("from",          SECONDS, from_ns,       PD_SCOPE),
    FIELD("to",            SECONDS, to_ns,         PD_SCOPE),
    FIELD("pid",           NUMBERS, pids,          PD_SCOPE),
    FIELD("tid",           NUMBERS, tids,          PD_SCOPE),
    FIELD("cpu",           NUMBERS, cpus,          PD_SCOPE),
    FIELD("comm",          TEXTS,   comms,         PD_SCOPE),
};
// clang-format on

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

static perfdata_error *parse_number(const char *key, const char *value, uint64_t most,
                                    uint64_t *number)
{
    char *end;
    errno = 0;
    *number = strtoull(value, &end, 10);
    if (errno || end == value || *end || *number > most)
        return pd_error(PERFDATA_ERROR_ARGUMENT,
                        "%s cannot be '%s'; use a whole number from 0 to %" PRIu64, key, value,
                        most);
    return NULL;
}

perfdata_error *pd_asked_number(const struct pd_question *question, const char *key, uint64_t most,
                                uint64_t *number)
{
    const char *value = pd_asked(question, key);
    return value ? parse_number(key, value, most, number) : NULL;
}

perfdata_error *pd_asked_seconds(const struct pd_question *question, const char *key, uint64_t *ns)
{
    const char *value = pd_asked(question, key);
    if (!value)
        return NULL;
    char *end;
    double seconds = strtod(value, &end);
    if (end == value || *end || !(seconds >= 0 && seconds < 1e9))
        return pd_error(PERFDATA_ERROR_ARGUMENT, "%s cannot be '%s'; use seconds, such as 1.5", key,
                        value);
    *ns = llround(seconds * 1e9);
    return NULL;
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

static perfdata_error *read_numbers(const struct pd_question *question, const char *key,
                                    struct pd_arena *arena, const int64_t **list)
{
    if (!pd_asked(question, key))
        return NULL;
    int64_t *next = pd_arena_alloc(arena, (question->parameters.count + 1) * sizeof *next);
    TRY_ALLOC(*list = next);
    VEC_FOREACH (parameter, &question->parameters)
        if (!strcmp(parameter->key, key))
            TRY(parse_number(key, parameter->value, INT32_MAX, (uint64_t *)next++));
    *next = -1;
    return NULL;
}

static perfdata_error *read_field(const struct pd_question *question, const struct field *field,
                                  struct pd_arena *arena, void *member)
{
    switch (field->type) {
    case TEXT:
        return pd_copy_text(arena, pd_asked(question, field->key), member);
    case TEXTS:
        return pd_asked_list(question, field->key, arena, member);
    case NUMBERS:
        return read_numbers(question, field->key, arena, member);
    case SECONDS:
        return pd_asked_seconds(question, field->key, member);
    default:
        *(int *)member = pd_asked(question, field->key) != NULL;
        return NULL;
    }
}

/* As in a report that people read. */
static enum perfdata_merge merge_of(const struct pd_question *question)
{
    if (pd_asked(question, "merge-templates"))
        return PERFDATA_MERGE_INSTANCES;
    return pd_asked(question, "full-names") ? PERFDATA_MERGE_NONE : PERFDATA_MERGE_COPIES;
}

perfdata_error *pd_asked_filter(const struct pd_question *question, enum pd_filter_part part,
                                struct pd_arena *arena, struct perfdata_filter *filter)
{
    filter->size = sizeof *filter;
    filter->stop = question->stop.wanted;
    filter->stop_context = question->stop.context;
    filter->merge = merge_of(question);
    filter->end_at_waiter = pd_asked(question, "end-at-waiter") != NULL;
    for (const struct field *field = fields; field < fields + COUNT_OF(fields); field++)
        if (field->part == part)
            TRY(read_field(question, field, arena, (char *)filter + field->offset));
    return NULL;
}

uint64_t pd_hash_part(const struct pd_question *question, enum pd_filter_part part)
{
    uint64_t hash = part == PD_SHAPE ? merge_of(question) : 0;
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        VEC_FOREACH (parameter, &question->parameters)
            if (fields[i].part == part && !strcmp(parameter->key, fields[i].key))
                hash = pd_hash_pair(pd_hash_pair(hash, i + 1),
                                    pd_hash_bytes(parameter->value, strlen(parameter->value)));
    return hash;
}

struct writer {
    FILE *out;
    size_t written;
};

static void put_parameter(struct writer *writer, const char *key, const char *value)
{
    fprintf(writer->out, "%s[\"%s\",", writer->written++ ? "," : "", key);
    pd_put_page_string(writer->out, value);
    fputc(']', writer->out);
}

static void put_field(struct writer *writer, const struct field *field, const void *member)
{
    char digits[32];
    if (field->type == TEXT && *(const char *const *)member) {
        put_parameter(writer, field->key, *(const char *const *)member);
    } else if (field->type == TEXTS) {
        for (const char *const *text = *(const char *const *const *)member; text && *text; text++)
            put_parameter(writer, field->key, *text);
    } else if (field->type == NUMBERS) {
        for (const int64_t *id = *(const int64_t *const *)member; id && *id >= 0; id++) {
            snprintf(digits, sizeof digits, "%" PRId64, *id);
            put_parameter(writer, field->key, digits);
        }
    } else if (field->type == SECONDS && *(const uint64_t *)member) {
        snprintf(digits, sizeof digits, "%.15g", (double)*(const uint64_t *)member / 1e9);
        put_parameter(writer, field->key, digits);
    } else if (field->type == FLAG && *(const int *)member) {
        put_parameter(writer, field->key, "");
    }
}

perfdata_error *pd_write_filter(const struct perfdata_filter *given, FILE *out)
{
    struct perfdata_filter filter;
    struct writer writer = {.out = out};
    TRY(pd_copy_options(&filter, sizeof filter, given));
    fputc('[', out);
    for (const struct field *field = fields; field < fields + COUNT_OF(fields); field++)
        put_field(&writer, field, (const char *)&filter + field->offset);
    if (filter.merge == PERFDATA_MERGE_INSTANCES)
        put_parameter(&writer, "merge-templates", "");
    fputc(']', out);
    return NULL;
}
