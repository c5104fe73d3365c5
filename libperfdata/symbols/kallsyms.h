/* The kernel's symbols as /proc/kallsyms lists them: "ADDRESS TYPE NAME [MODULE]". The whole text
 * is parsed once, into a table for the kernel and one for each module. */
#pragma once

#include "symbols/symbol_cache.h"

/* BPF programs and other generated code are listed as modules too. */
struct pd_listed_module {
    const char *name;         /* in brackets */
    uint64_t lowest, highest; /* of its symbols of code */
};

/* All zero is empty. */
struct pd_kallsyms {
    char *text;
    struct pd_symbol_table kernel, modules; /* a module's symbol has its number as its file */
    VEC(struct pd_listed_module) module_list;
    struct pd_map module_numbers; /* from 1, by the hash of a name */
    uint64_t anchor;              /* the address of the symbol that the recording is anchored at */
    uint64_t slide;               /* from addresses here to those in the recording */
    struct pd_found file;
    bool restricted; /* the addresses are all zero */
    struct pd_arena arena;
};

/* Takes over `text`, which a NUL follows. */
perfdata_error *pd_kallsyms_parse(struct pd_kallsyms *kallsyms, char *text, size_t size,
                                  const char *anchor);

/* Reads the first list that is of the recorded kernel. */
perfdata_error *pd_kallsyms_find(struct pd_kallsyms *kallsyms, const struct pd_binary *kernel,
                                 struct pd_symbol_cache *cache);

/* Whether the list has this module where the recording has it. */
bool pd_kallsyms_has_module(const struct pd_kallsyms *kallsyms, const struct pd_object *module);

/* The module that had code at `address` when the list was made, or NULL. Only a list of the
 * recorded boot can tell. */
const struct pd_listed_module *pd_kallsyms_module_at(const struct pd_kallsyms *kallsyms,
                                                     uint64_t address);

/* Equal for the names of one module: "[a_b]" in a list, and that or ".../a-b.ko.xz" in a recording.
 */
uint64_t pd_module_hash(const char *path);

void pd_kallsyms_free(struct pd_kallsyms *kallsyms);
