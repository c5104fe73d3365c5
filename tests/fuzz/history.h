/* A database of each format, with several recordings. tests/data/make-release-* made them. */
#pragma once

#include "fuzz.h"

#include "base/compress.h"

#define HISTORY(format)                                                                            \
    __asm__(".pushsection .rodata\nhistory_" #format ":\n"                                         \
            ".incbin \"" EMBED_ROOT "/../tests/data/release-" #format "/history.db.xz\"\n"         \
            "history_end_" #format ":\n.popsection");                                              \
    extern const uint8_t history_##format[], history_end_##format[]
HISTORY(1);
HISTORY(2);
HISTORY(3);

enum { FORMATS = 3, MOST_RECORDINGS = 9 };

static inline struct pd_cursor history_of_format(unsigned format)
{
    static const uint8_t *const packed[FORMATS][2] = {
        {history_1, history_end_1}, {history_2, history_end_2}, {history_3, history_end_3}};
    static uint8_t *bytes[FORMATS];
    static size_t sizes[FORMATS];
    const unsigned i = format - 1;
    if (!bytes[i])
        must(pd_unpack_bytes(pd_cursor(packed[i][0], packed[i][1] - packed[i][0], false), SIZE_MAX,
                             &bytes[i], &sizes[i]));
    return pd_cursor(bytes[i], sizes[i], false);
}
