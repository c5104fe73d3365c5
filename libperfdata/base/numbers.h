/* Numbers as a user types them, after a flag or in the explorer. The program uses this too, so it
 * needs no other header of the library. `flag` is for the message. */
#ifndef PD_BASE_NUMBERS_H
#define PD_BASE_NUMBERS_H

#include <perfdata/error.h>
#include <stdint.h>

perfdata_error *pd_parse_integer(const char *flag, const char *text, int64_t least, int64_t most,
                                 int64_t *number);
perfdata_error *pd_parse_seconds(const char *flag, const char *text, uint64_t *nanoseconds);

/* Adds numbers such as 12,40-43 to a list that ends in -1, or is NULL. The caller frees it. */
perfdata_error *pd_parse_numbers(const char *flag, const char *text, const int64_t **list);

#endif
