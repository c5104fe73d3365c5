/* Files of the source tree as C strings. */
#pragma once

/* Defines `name` as the text of `file`, a path below libperfdata/. The compiler does not report the
 * dependency, so Makefile.am must. */
#define EMBED_TEXT(name, file)                                                                     \
    __asm__(".pushsection .rodata\n.global " #name "\n.hidden " #name "\n" #name ":\n"             \
            ".incbin \"" EMBED_ROOT "/" file "\"\n.byte 0\n.popsection");                          \
    extern const char name[] __attribute__((visibility("hidden")))
