/* Putting what a source says of a frame into a profile, as its locations. */
#ifndef PD_SYMBOLS_NAMES_H
#define PD_SYMBOLS_NAMES_H

#include "model/profile.h"
#include "symbols/place.h"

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

#endif
