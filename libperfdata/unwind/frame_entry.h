/* The entries of .eh_frame and .debug_frame: a common one (CIE), and one for each function (FDE).
 * Each has a program, and the two in turn give the rules at every address of the function. */
#pragma once

#include "unwind/rules.h"

/* The bytes of an entry after its length and its id. */
struct pd_frame_entry {
    struct pd_cursor in;
    uint64_t address; /* of its first byte in memory, which relative addresses count from */
};

struct pd_common_entry {
    uint64_t code_factor, return_address;
    int64_t data_factor;
    uint8_t address_size, address_encoding;
    bool has_augmentation, signal;
    struct pd_frame_entry program;
};

struct pd_function_entry {
    uint64_t start, size;
    struct pd_frame_entry program;
};

/* All three return false for what they cannot read. */
bool pd_read_common_entry(struct pd_frame_entry entry, const struct pd_arch *arch,
                          struct pd_common_entry *common);
bool pd_read_function_entry(struct pd_frame_entry entry, const struct pd_common_entry *common,
                            struct pd_function_entry *function);

/* The rules point into the entries. */
bool pd_run_frame_programs(const struct pd_arch *arch, const struct pd_common_entry *common,
                           const struct pd_function_entry *function, uint64_t address,
                           struct pd_rules *rules);
