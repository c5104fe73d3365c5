/* Names the memory operands of a binary's functions by variable, type and member. It walks the
 * debug information once. */
#pragma once

#include "objects/finder.h"
#include "types/flow.h"

/* Set the first members. */
struct pd_operand_request {
    struct pd_binary *binary;
    const uint64_t *starts; /* of the functions, as their debug information counts; in order */
    size_t count;
    void *context;
    /* Gives the bytes of the function with that number, or none. */
    perfdata_error *(*read)(void *context, size_t number, struct pd_cursor *bytes);
    /* The text lasts for the call. */
    perfdata_error *(*take)(void *context, size_t number, const pd_operands *operands);
};

/* Calls nothing for a binary without debug information, or for another processor than x86-64 and
 * arm64. */
perfdata_error *pd_name_operands(const struct pd_operand_request *request);
