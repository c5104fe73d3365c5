/* Commands as a person is shown them on one page. The program uses this too, so it needs no other
 * header of the library. */
#pragma once

#include <perfdata/error.h>
#include <stddef.h>

/* Rewrites in place each command that is longer than `room` bytes, to its program's name and the
 * words that tell it from the others best: `cc1 ... parser.c ...`. */
perfdata_error *pd_shorten_commands(char *const *commands, size_t count, size_t room);
