/* Split DWARF. The program keeps a skeleton of each unit, with its lines and addresses. The entries
 * are in a .dwo file for each unit, or in one .dwp package for the program. An id ties the two. */
#pragma once

#include "dwarf/entry.h"
#include "objects/finder.h"

/* Set the first member and zero the rest. */
struct pd_split_files {
    const struct pd_binary *binary;

    VEC(struct pd_split_file *) files;
    size_t package_count; /* they come first */
    bool sought_packages;
    /* The first unit that was not found: the name of its file, and that of a file that was found
     * instead, if any. */
    const char *missing, *stale;
    struct pd_arena arena;
};

/* Sets `*split` to the unit that `skeleton` stands for, or to NULL if it is no skeleton or that
 * unit is not found. */
perfdata_error *pd_find_split_unit(struct pd_split_files *files, struct pd_unit *skeleton,
                                   struct pd_unit **split);

/* The file with that number, from 0, or NULL past the last. */
const struct pd_dwarf_file *pd_split_file(const struct pd_split_files *files, size_t number);

void pd_split_files_free(struct pd_split_files *files);
