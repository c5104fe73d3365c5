/* The names of the kernel, of a module, or of code that the kernel generated. All of them are used
 * on one thread, since they share the kernel's kallsyms. */
#pragma once

#include "symbols/kallsyms.h"

/* Set the first members and zero the rest. */
struct pd_kernel_names {
    struct pd_binary *binary;
    struct pd_symbol_cache *cache;
    struct pd_kernel_names *kernel; /* of a module */

    struct pd_found file; /* where the names come from */
    const char *debug_path;
    struct pd_native *native; /* NULL if no file was sought */
    struct pd_kallsyms kallsyms;
    bool searched_kallsyms;
    const char *vmlinux_unused;           /* why, if one was found */
    const struct pd_symbol_table *listed; /* the part of kallsyms in use, if one is */
    uint64_t slide;                       /* from the addresses of its symbols to its offsets */
    struct pd_map declarations;           /* of those symbols, by their address */
    const char *successor; /* of a module: another that kallsyms has in its place, or NULL */

    /* Of the kernel: its memory, if that is at hand. */
    bool sought_core;
    struct pd_elf core;
    pd_segments core_segments;
    uint64_t core_slide; /* from addresses there to those in the recording */
};

perfdata_error *pd_kernel_names_load(struct pd_kernel_names *names);

/* Appends the inline chain at a frame's offset, as pd_native_places() does. */
perfdata_error *pd_kernel_places(struct pd_kernel_names *names, uint64_t offset, pd_places *places,
                                 struct pd_symbol_at *holder);

/* Whether a module that kallsyms names has a file with lines, which agrees on where the function at
 * an offset starts. */
bool pd_module_file_agrees(const struct pd_kernel_names *names, uint64_t offset);

/* Opens the copy that `perf record --kcore` made, or /proc/kcore if the names are from /proc. It
 * tries once. */
perfdata_error *pd_kernel_open_core(struct pd_kernel_names *kernel);

/* A module that is loaded during a recording leaves no record, so its code is first taken for the
 * kernel's. Sets `*module` to the one that kallsyms has at such an address, or to NULL. */
perfdata_error *pd_kernel_late_module(struct pd_kernel_names *kernel, uint64_t address,
                                      const struct pd_listed_module **module);

/* Sets `*path` to what perf would have called a module: its file, if modules.dep lists one, and
 * else its name. */
perfdata_error *pd_kernel_module_path(struct pd_kernel_names *kernel, const char *name,
                                      const char **path);

void pd_kernel_names_free(struct pd_kernel_names *names);
