/* Where functions start, by the index of a file's unwind table. Stripping leaves that in place. */
#pragma once

#include "objects/section.h"

/* All zero knows of none. */
struct pd_function_starts {
    struct pd_section index;
    uint64_t address, table_address; /* of the index, and of .eh_frame or 0 */
    uint64_t count;
};

/* In the file's first phase. */
perfdata_error *pd_function_starts_open(struct pd_function_starts *starts, struct pd_elf *file);

/* A function is taken to end where the next starts. Returns false if none is at `address`. */
bool pd_function_around(struct pd_function_starts *starts, uint64_t address, uint64_t *start,
                        uint64_t *end);

/* The address of the entry in .eh_frame for the last function that starts by `address`, or 0. */
uint64_t pd_function_entry(struct pd_function_starts *starts, uint64_t address);

void pd_function_starts_free(struct pd_function_starts *starts);
