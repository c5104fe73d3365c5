/* The table of keys: what samples can be grouped by, matched on and weighed with.
 *
 * A key is a row of analysis/key_table.c, with a function that reads its value or an SQL expression
 * that is loaded as a column. `--by`, `--match`, `--weight`, the help, the completion and the
 * explorer all follow from it. The program uses this too, so it needs no other header of the
 * library.
 */
#pragma once

#include <stdint.h>

struct pd_key_input;
struct pd_value;

enum { PD_MOST_KEY_COLUMNS = 5 };

enum {
    PD_KEY_OF_CODE = 1,       /* it has a value at each level of a stack, and so a total cost */
    PD_KEY_NEEDS_SAMPLES = 2, /* single ones, which a reduced recording lacks */
    PD_KEY_IS_AMOUNT = 4,     /* it can be a weight */
    PD_KEY_IS_TIME = 8,       /* it cuts intervals, and orders rows */
    PD_KEY_NEEDS_SYMBOLS = 16,
    PD_KEY_NEEDS_SPANS = 32,
    PD_KEY_NEEDS_MEMBERS = 64,
};

#define PD_UNKNOWN_MEMBER "[unknown]"

#define PD_HOW_TO_GET_SPANS                                                                        \
    "record with `perfdata record --span FUNCTION`, or import with --spans FILE"

struct pd_key_row {
    const char
        *name; /* a part in capitals is the user's to choose; one in brackets may be left out */
    const char *help;
    unsigned traits;
    /* Sets the values of its columns, and returns a number that only equal ones share. */
    uint64_t (*read)(const struct pd_key_input *input, struct pd_value *values);
    const char *sql; /* for a column: an expression on the view `samples`, where ?2 is that part */
    const char *remedy;                       /* if a recording can lack it: how to get it */
    const char *columns[PD_MOST_KEY_COLUMNS]; /* by default one, with the key's name */
    /* Its value as text, in which a digit is a column; by default "0". The part after a ? is there
     * only if the last column is known. */
    const char *title;
};

/* It ends in a row without a name. */
extern const struct pd_key_row pd_keys[];
