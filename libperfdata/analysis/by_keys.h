/* What a filter's keys do to a selection: `matches` drop samples, `weight` gives them another cost,
 * and `by` gives them other stacks.
 *
 * With `by`, the keys of a sample become frames above its stack, such as comm=cc1, and keys of code
 * say what a frame is, so that a flame graph can be one of objects or of lines. For comparing runs,
 * each frame has all the keys in its name, so that a function stands for a row of the same report.
 * The new stacks take memory for each distinct combination of keys and stack. */
#pragma once

#include "analysis/edited_profile.h"
#include "analysis/keys.h"

struct pd_match {
    struct pd_key key;
    const char *pattern;
};

/* Set the first members and zero the rest. */
struct pd_by_keys {
    struct pd_edited_profile *edited;
    bool names_rows; /* it is for comparing runs */

    VEC(struct pd_match) matches;
    struct pd_key weight; /* has no row if there is none */
    struct pd_key_list by;
    struct pd_map frames, children, stacks; /* the new ones, by what they were made from */
    pd_path path;                           /* scratch space */
};

perfdata_error *pd_by_keys_open(struct pd_by_keys *keys, const struct pd_key_source *source,
                                const struct perfdata_filter *filter);
void pd_by_keys_free(struct pd_by_keys *keys);

/* `stack` is the edited profile's. Of several patterns for one key, any may match. */
bool pd_keys_match(const struct pd_by_keys *keys, struct pd_key_input *input, uint32_t stack);

/* A value that is missing or below zero, such as an error that a call returned, is no cost. */
uint64_t pd_weight_of(const struct pd_key *weight, struct pd_key_input *input);

/* Replaces `*stack`. It adds to the edited profile only what no earlier call has. */
perfdata_error *pd_stack_by_keys(struct pd_by_keys *keys, struct pd_key_input *input,
                                 uint32_t *stack);
