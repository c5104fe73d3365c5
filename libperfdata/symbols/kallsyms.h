/* The kernel's symbols as /proc/kallsyms lists them: "ADDRESS TYPE NAME [MODULE]". */
#ifndef PD_SYMBOLS_KALLSYMS_H
#define PD_SYMBOLS_KALLSYMS_H

#include "objects/finder.h"
#include "symbols/table.h"

/* All zero is empty. */
struct pd_kallsyms {
    char *text;
    struct pd_symbol_table kernel, modules;
    struct pd_map module_starts; /* from the hash of a name to its lowest address of code */
    uint64_t anchor;             /* the address of the symbol that the recording is anchored at */
    uint64_t slide;              /* from addresses here to those in the recording */
    struct pd_finding file;
    bool restricted; /* the addresses are all zero */
    struct pd_arena arena;
};

/* Takes over `text`, which a NUL follows. */
perfdata_error *pd_kallsyms_parse(struct pd_kallsyms *kallsyms, char *text, size_t size,
                                  const char *anchor);

/* Reads the first list that is of the recorded kernel. */
perfdata_error *pd_kallsyms_find(struct pd_kallsyms *kallsyms, const struct pd_binary *kernel);

/* Whether the list has this module where the recording has it. */
bool pd_kallsyms_has_module(const struct pd_kallsyms *kallsyms, const struct pd_object *module);

void pd_kallsyms_free(struct pd_kallsyms *kallsyms);

#endif
