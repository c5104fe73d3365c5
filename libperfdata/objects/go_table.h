/* The table that the Go runtime keeps of its own functions, which stripping leaves in place. It has
 * their names, lines, inlined calls and frame sizes. The layouts of Go 1.18 and later are read. */
#pragma once

#include "objects/section.h"

/* All zero is no table. */
struct pd_go_table {
    struct pd_section section, trees;
    uint64_t count;                                  /* of functions */
    uint64_t text;                                   /* the address that they count from */
    uint64_t names, units, files, values, functions; /* offsets of its parts in the section */
    uint64_t trees_offset;                           /* of the inlined calls, in theirs */
    uint8_t quantum;                                 /* of instructions */
    bool before_1_20;
};

struct pd_go_function {
    uint64_t start;
    const char *name;
    bool outermost;      /* every stack of its kind starts here */
    bool switches_stack; /* its caller is on another stack */

    uint32_t size, frame_sizes, files, lines, unit, calls, tree, start_line;
};

/* One level of an inline chain. */
struct pd_go_place {
    const char *function, *file;
    uint32_t line;
    uint32_t start_line; /* of the function; 0 before Go 1.20 */
};

/* In the file's first phase. */
perfdata_error *pd_go_table_open(struct pd_go_table *table, struct pd_elf *file);
void pd_go_table_free(struct pd_go_table *table);

/* Returns false if no Go function is at `address`. */
bool pd_go_function(struct pd_go_table *table, uint64_t address, struct pd_go_function *function);

/* How far the function has moved the stack pointer down at `address`, or -1. */
int32_t pd_go_frame_size(struct pd_go_table *table, const struct pd_go_function *function,
                         uint64_t address);

/* Gives the innermost place at `*address`. If that is inlined, moves `*address` to an instruction
 * of the call, and returns true. */
bool pd_go_place(struct pd_go_table *table, const struct pd_go_function *function,
                 uint64_t *address, struct pd_go_place *place);
