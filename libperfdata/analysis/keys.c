#include "analysis/keys.h"

#include "analysis/scope.h"
#include "base/locale.h"
#include "base/numbers.h"
#include "store/read/questions.h"

#include <inttypes.h>
#include <stdio.h>

enum { USUAL_BUCKETS = 25 }; /* at most */

/* Of the part of a row's name that is typed as it stands. */
static size_t stem_length(const struct pd_key_row *row)
{
    return strcspn(row->name, "[ABCDEFGHIJKLMNOPQRSTUVWXYZ");
}

static bool parse_name(const struct pd_key_row *row, const char *name, struct pd_key *key)
{
    size_t length = stem_length(row);
    if (strncasecmp(name, row->name, length) != 0)
        return false;
    const char *pattern = row->name + length, *rest = name + length;
    bool is_optional = *pattern == '[';
    *key = (struct pd_key){.row = row, .name = name, .parameter = rest + (is_optional && *rest)};
    while (key->value_count < PD_MOST_KEY_COLUMNS && row->columns[key->value_count])
        key->value_count++;
    key->value_count = key->value_count ?: 1;
    return is_optional ? !*rest || *rest == pattern[1] : !*pattern == !*rest;
}

/* 1, 2 or 5 times a power of ten. */
static uint64_t usual_bucket(const struct pd_snapshot *snapshot)
{
    const struct pd_samples *const kinds[] = {&snapshot->samples, &snapshot->intervals};
    uint64_t length = 0, bucket = 1000;
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        VEC_FOREACH (block, &kinds[i]->blocks)
            length = MAX(length, pd_elapsed(&block->origin, block->latest_ns));
    for (unsigned step = 0; length / bucket >= USUAL_BUCKETS; step++)
        bucket = step % 3 == 1 ? bucket / 2 * 5 : bucket * 2;
    return bucket;
}

static perfdata_error *load(const struct pd_key_source *source, struct pd_key *key)
{
    const struct pd_key_row *row = key->row;
    if (row->sql)
        return pd_load_column(&source->columns, row->sql, key->parameter, &key->column);
    if (row->traits & PD_KEY_NEEDS_SYMBOLS)
        return pd_load_symbols(&source->columns, &key->column);
    if (row->traits & PD_KEY_NEEDS_MEMBERS)
        return pd_load_members(&source->columns, &key->column, &key->second_column);
    if (row->traits & PD_KEY_NEEDS_SPANS) {
        key->spans = source->spans;
        return pd_load_spans(&source->columns, source->spans);
    }
    if (!(row->traits & PD_KEY_IS_TIME))
        return NULL;
    key->bucket_ns = usual_bucket(source->columns.snapshot);
    if (*key->parameter)
        TRY(pd_parse_seconds("the length after time/", key->parameter, &key->bucket_ns));
    return key->bucket_ns
               ? NULL
               : pd_error(PERFDATA_ERROR_ARGUMENT, "the length after time/ must be more than 0");
}

perfdata_error *pd_visit_event(const struct pd_key_source *source, pd_key_input_fn *visit,
                               void *context)
{
    const struct pd_snapshot *snapshot = source->columns.snapshot;
    const struct pd_samples *const kinds[] = {&snapshot->samples, &snapshot->intervals};
    AUTO_VEC pd_sample_list samples = {0};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        VEC_FOREACH (block, &kinds[i]->blocks) {
            TRY(pd_stop_check(source->columns.stop));
            TRY(pd_block_read(block, pd_snapshot_limits(snapshot), &samples));
            VEC_FOREACH (sample, &samples) {
                struct pd_key_input input = {.task = &snapshot->tasks.items[sample->task],
                                             .sample = sample,
                                             .origin = &block->origin,
                                             .sample_id =
                                                 i ? 0 : block->origin.id_base + sample->number};
                if (source->events->events.items[sample->event - 1].chosen &&
                    !visit(context, &input))
                    return NULL;
            }
        }
    }
    return NULL;
}

struct search {
    const struct pd_key *key;
    bool is_lacking;
};

static bool lacks_value(void *context, struct pd_key_input *input)
{
    struct search *search = context;
    struct pd_value values[PD_MOST_KEY_COLUMNS];
    pd_key_read(search->key, input, values);
    return (search->is_lacking = !values->type);
}

/* An event without samples lacks nothing. */
static perfdata_error *load_if_there(const struct pd_key_source *source, struct pd_key *key,
                                     bool *is_there)
{
    const struct pd_key_row *row = key->row;
    struct search search = {.key = key};
    TRY(load(source, key));
    if (row->traits & (PD_KEY_NEEDS_SYMBOLS | PD_KEY_NEEDS_MEMBERS))
        search.is_lacking = !key->column || !key->column->entries.count;
    else if (row->traits & PD_KEY_NEEDS_SPANS)
        search.is_lacking = !key->spans || !key->spans->all.count;
    else if (row->remedy)
        TRY(pd_visit_event(source, lacks_value, &search));
    *is_there = !search.is_lacking;
    return NULL;
}

/* Names the fields of the chosen events, and any other event that has the one that is `wanted`. */
static perfdata_error *list_fields(const struct pd_key_source *source, const char *wanted,
                                   const char **names, const char **other_event)
{
    VEC_FOREACH (event, &source->events->events) {
        const char *const *fields = NULL;
        if (event->cost.samples && !event->derived)
            TRY(pd_load_field_names(source->columns.db, source->columns.snapshot->recording.id,
                                    event->name, source->arena, &fields));
        for (; fields && *fields; fields++)
            if (event->chosen)
                TRY_ALLOC(*names = pd_arena_printf(source->arena, "%s, field.%s", *names, *fields));
            else if (pd_starts_with(wanted, "field.") && !strcmp(strchr(wanted, '.') + 1, *fields))
                *other_event = *other_event ?: event->name;
    }
    return NULL;
}

/* `row` is NULL if there is no such key at all. */
static perfdata_error *refuse(const struct pd_key_source *source, const char *name,
                              const struct pd_key_row *row)
{
    const char *names = "", *other_event = NULL;
    for (const struct pd_key_row *other = pd_keys; other->name; other++) {
        struct pd_key key;
        bool is_there = false;
        const char *stem = pd_arena_copy(source->arena, other->name, stem_length(other));
        TRY_ALLOC(stem);
        if (parse_name(other, stem, &key))
            TRY(load_if_there(source, &key, &is_there));
        if (is_there)
            TRY_ALLOC(names = pd_arena_printf(source->arena, "%s, %s", names, stem));
    }
    TRY(list_fields(source, name, &names, &other_event));
    if (!row)
        return pd_error(PERFDATA_ERROR_ARGUMENT, "'%s' is not a key; these samples have %s", name,
                        names + strlen(", "));
    bool was_reduced = row->traits & PD_KEY_NEEDS_SAMPLES &&
                       source->columns.snapshot->recording.description.reduced.type;
    return pd_error(PERFDATA_ERROR_ARGUMENT, "these samples have no %s; %s%s. They have %s", name,
                    other_event   ? "choose samples that do with --event "
                    : was_reduced ? "folded stacks and a reduced recording have only their sums"
                                  : row->remedy,
                    other_event ?: "", names + strlen(", "));
}

perfdata_error *pd_key_open(const struct pd_key_source *source, const char *text, size_t length,
                            struct pd_key *key)
{
    AUTO(pd_locale_restore) struct pd_locale locale = pd_locale_plain();
    for (; length && *text == ' '; length--)
        text++;
    while (length && text[length - 1] == ' ')
        length--;
    char *name = pd_arena_copy(source->arena, text, length);
    const struct pd_key_row *row = pd_keys;
    bool is_there = false;
    TRY_ALLOC(name && locale.plain);
    while (row->name && !parse_name(row, name, key))
        row++;
    if (!row->name)
        return refuse(source, name, NULL);
    memcpy(name, row->name, stem_length(row));
    TRY(load_if_there(source, key, &is_there));
    if (row->name[stem_length(row)] == '[')
        name[stem_length(row)] = '\0';
    return is_there ? NULL : refuse(source, name, row);
}

perfdata_error *pd_keys_open(const struct pd_key_source *source, const char *names,
                             struct pd_key_list *list)
{
    for (const char *name = names, *end; name; name = *end ? end + 1 : NULL) {
        if (list->count == PD_MOST_KEYS)
            return pd_error(PERFDATA_ERROR_UNSUPPORTED, "--by takes at most %d keys", PD_MOST_KEYS);
        struct pd_key *key = &list->keys[list->count];
        end = strchrnul(name, ',');
        TRY(pd_key_open(source, name, end - name, key));
        key->first_value = list->value_count;
        list->value_count += key->value_count;
        list->traits |= key->row->traits;
        list->has_sample_keys |= !(key->row->traits & PD_KEY_OF_CODE);
        list->count++;
    }
    return NULL;
}

void pd_keys_free(struct pd_key_list *list)
{
    for (size_t i = 0; i < COUNT_OF(list->met); i++) {
        pd_map_free(&list->met[i].numbers);
        VEC_FREE(&list->met[i].values);
    }
    *list = (struct pd_key_list){0};
}

/* The values that were read last are kept, so a thread has its last name. */
perfdata_error *pd_keys_number(struct pd_key_list *list, bool of_code, struct pd_key_input *input,
                               uint32_t *number)
{
    struct pd_combinations *met = &list->met[of_code];
    struct pd_value values[PD_MOST_KEY_VALUES];
    uint64_t hash = 0;
    memset(values, 0, list->value_count * sizeof *values);
    for (const struct pd_key *key = list->keys; key < list->keys + list->count; key++)
        if (!(key->row->traits & PD_KEY_OF_CODE) == !of_code)
            hash = pd_hash_pair(hash, pd_key_read(key, input, &values[key->first_value]));
    if (!(*number = pd_map_get(&met->numbers, hash))) {
        TRY(VEC_EXTEND(&met->values, met->values.count + list->value_count));
        TRY(pd_map_add(&met->numbers, hash, *number = met->numbers.count + 1));
    }
    memcpy(&met->values.items[(*number - 1) * list->value_count], values,
           list->value_count * sizeof *values);
    return NULL;
}

/* The only numbers that are not whole are times. No locale has a say in them. */
const char *pd_value_text(struct pd_value value, char digits[32])
{
    if (value.type != PD_INTEGER && value.type != PD_REAL)
        return pd_string_of(value);
    if (value.type == PD_INTEGER) {
        snprintf(digits, 32, "%" PRId64, value.integer);
        return digits;
    }
    uint64_t nanoseconds = (uint64_t)(MIN(MAX(value.real, 0), 1e10) * 1e9 + 0.5);
    int length = snprintf(digits, 32, "%" PRIu64 ".%09" PRIu64, nanoseconds / 1000000000,
                          nanoseconds % 1000000000);
    while (digits[length - 1] == '0')
        length--;
    digits[length - (digits[length - 1] == '.')] = '\0';
    return digits;
}
