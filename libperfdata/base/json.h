/* Writing JSON. The program uses this too, so it needs no other header of the library.
 *
 * A document is built in memory and then written. One that is too large for that is written piece
 * by piece, with the two functions at the end. All text must be valid UTF-8. */
#ifndef PD_BASE_JSON_H
#define PD_BASE_JSON_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

typedef struct json_object pd_json_value;

/* It remembers that memory ran out, so that building goes on without a check at each step. All zero
 * is empty. */
struct pd_json {
    bool keys_last; /* as long as the document, and so need no copy */
    bool failed;
    pd_json_value *root;
};

/* Each adds a value to the object `parent`, or with a NULL `key` to the array `parent`. With a NULL
 * `parent` it is the root. */
pd_json_value *pd_json_object(struct pd_json *json, pd_json_value *parent, const char *key);
pd_json_value *pd_json_array(struct pd_json *json, pd_json_value *parent, const char *key);
void pd_json_flag(struct pd_json *json, pd_json_value *parent, const char *key, bool flag);
void pd_json_integer(struct pd_json *json, pd_json_value *parent, const char *key, int64_t integer);
/* These two add null for NULL. A number is given as it is to be written. */
void pd_json_text(struct pd_json *json, pd_json_value *parent, const char *key, const char *text);
void pd_json_number(struct pd_json *json, pd_json_value *parent, const char *key,
                    const char *digits);

bool pd_json_has(pd_json_value *object, const char *key);

/* The document on one line, for as long as it lives; NULL if memory ran out. */
const char *pd_json_line(struct pd_json *json);

/* Hidden characters are written as \uNNNN. Returns false, having written nothing, if memory ran
 * out. */
bool pd_json_write(struct pd_json *json, bool pretty, FILE *out);

/* Leaves it empty. */
void pd_json_clear(struct pd_json *json);

/* Writes a string, or null. Returns false if memory ran out. */
bool pd_json_put_string(FILE *out, const char *text);

/* Writes a number, after a comma unless it is the first of its list. Much quicker than fprintf. */
void pd_json_put_item(FILE *out, bool first, uint64_t number);

#endif
