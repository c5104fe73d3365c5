/* The database of format 1 with five recordings, which tests/data/make-release-1 made. */
#pragma once

#include "fuzz.h"

#include "base/compress.h"

__asm__(".pushsection .rodata\nhistory:\n"
        ".incbin \"" EMBED_ROOT "/../tests/data/release-1/history.db.xz\"\n"
        "history_end:\n.popsection");
extern const uint8_t history[], history_end[];

static inline struct pd_cursor first_release_history(void)
{
    static uint8_t *bytes;
    static size_t size;
    if (!bytes)
        must(pd_unpack_bytes(pd_cursor(history, history_end - history, false), SIZE_MAX, &bytes,
                             &size));
    return pd_cursor(bytes, size, false);
}
