/* What a source of names says of an address, and putting that into a profile as a frame's
 * locations. */
#pragma once

#include "base/vec.h"
#include "model/profile.h"
#include "symbols/demangle.h"

/* Tells a function from others of its name. */
struct pd_declaration {
    const char *file; /* NULL if only the address is known */
    uint32_t line;    /* or 0 */
    uint32_t
        number; /* from 1, among the closures of a function or the files of a symbol table; or 0 */
    uint64_t address;
    bool of_part; /* it is that of a part, which may be filed elsewhere than the rest */
};

/* One level of an inline chain. Any member may be unknown. */
struct pd_place {
    const char *function, *file;
    uint32_t line;
    enum pd_mangling mangling;
    const struct pd_declaration *declaration;
    const char *short_name; /* once the function is demangled; may be NULL */
    uint32_t start_line;    /* of the function */
};

typedef VEC(struct pd_place) pd_places;

/* The function that holds the code at an address. */
struct pd_symbol_at {
    const char *name; /* as the symbol table has it, or NULL */
    uint32_t offset;  /* of the address from its start */
};

/* What a source says of one frame, besides its places. */
struct pd_frame_names {
    uint32_t frame, levels, symbol_offset;
    uint64_t elf_address;
};

/* For the frames of one object. Set the first members and zero the rest. */
struct pd_name_writer {
    struct pd_profile *profile;
    struct pd_function_index *functions;
    uint32_t object;

    /* By the address of a string. Most repeat, and addresses are quicker to compare. */
    struct pd_map by_name, by_file;
};

/* `places` has one for each of the answer's levels. Their strings must outlive the writer. */
perfdata_error *pd_write_answer(struct pd_name_writer *writer, struct pd_frame_names answer,
                                const struct pd_place *places);

/* Gives a frame the names that it has in another profile. */
perfdata_error *pd_copy_names(struct pd_name_writer *writer, const struct pd_profile *from,
                              uint32_t frame);

void pd_name_writer_free(struct pd_name_writer *writer);
