/* Keys in use: some rows of the table of keys as a user named them, ready to read from one
 * snapshot.
 *
 * pd_keys_open() parses the names, loads what they need and refuses those that the recording lacks.
 * pd_keys_number() then numbers the distinct combinations of values, in one hash look-up for each
 * sample or location. */
#pragma once

#include "analysis/events.h"
#include "analysis/key_table.h"
#include "analysis/spans.h"

enum { PD_MOST_KEYS = 8, PD_MOST_KEY_VALUES = PD_MOST_KEYS * PD_MOST_KEY_COLUMNS };

struct pd_key {
    const struct pd_key_row *row;
    const char *name;      /* of its first column */
    const char *parameter; /* what stands for the capitals of the row's name */
    const struct pd_column *column, *second_column;
    const struct pd_named_spans *spans;
    uint64_t bucket_ns;
    size_t first_value, value_count; /* among those of its list */
};

/* What a key is read from. One of code has only the profile, the frame and the location. */
struct pd_key_input {
    const struct pd_key *key;
    const struct pd_profile *profile;
    const struct pd_frame *frame;
    struct pd_location location;
    const struct pd_task *task;
    const struct pd_sample *sample;
    const struct pd_sample_origin *origin;
    uint64_t sample_id; /* 0 for an interval */
};

/* What keys are opened for. */
struct pd_key_source {
    struct pd_column_source columns;
    const struct pd_event_choice *events;
    struct pd_named_spans *spans;
    struct pd_arena *arena; /* for their names */
};

/* The distinct combinations of values that were met, numbered from 1. */
struct pd_combinations {
    struct pd_map numbers;
    VEC(struct pd_value) values; /* all of a list's for each, of which the other half is unknown */
};

/* All zero has no key. */
struct pd_key_list {
    struct pd_key keys[PD_MOST_KEYS];
    size_t count, value_count;
    unsigned traits;               /* that any of them has */
    bool has_sample_keys;          /* those that are not of code */
    struct pd_combinations met[2]; /* of those, and of the keys of code */
};

/* The name is the first `length` bytes of `text`. */
perfdata_error *pd_key_open(const struct pd_key_source *source, const char *text, size_t length,
                            struct pd_key *key);

/* `names` are separated by commas. The caller frees the list even on failure. */
perfdata_error *pd_keys_open(const struct pd_key_source *source, const char *names,
                             struct pd_key_list *list);
void pd_keys_free(struct pd_key_list *list);

/* Sets the value of each of the key's columns. */
static inline uint64_t pd_key_read(const struct pd_key *key, struct pd_key_input *input,
                                   struct pd_value *values)
{
    input->key = key;
    return key->row->read(input, values);
}

/* The number of the input's values of the list's keys of code, or of its others. */
perfdata_error *pd_keys_number(struct pd_key_list *list, bool of_code, struct pd_key_input *input,
                               uint32_t *number);

/* The values of one key, given such a number for the key's half of the list. */
static inline const struct pd_value *pd_key_values(const struct pd_key_list *list,
                                                   const struct pd_key *key, uint32_t number)
{
    const struct pd_combinations *met = &list->met[key->row->traits & PD_KEY_OF_CODE];
    return &met->values.items[(number - 1) * list->value_count + key->first_value];
}

/* A value as text, in `digits` if it is a number. NULL if it is unknown. */
const char *pd_value_text(struct pd_value value, char digits[32]);

/* Calls `visit` for each sample of the chosen events, whatever else a filter says, until it returns
 * false. */
typedef bool pd_key_input_fn(void *context, struct pd_key_input *input);
perfdata_error *pd_visit_event(const struct pd_key_source *source, pd_key_input_fn *visit,
                               void *context);
