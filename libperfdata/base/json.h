/* The writer of all JSON. It writes as it goes, so a document takes no memory, and puts in the
 * commas.
 *
 * Each call adds a member to the object that is open, or with a NULL `key` an item to the array, or
 * the document itself. Text must be valid UTF-8. A failed write is left in the stream. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* Set the first members and zero the rest. */
struct pd_json {
    FILE *out;
    bool is_indented;
    bool is_for_page; /* hidden characters are spelled out, and it is safe in a script element */

    bool has_items; /* what is open has */
    unsigned depth;
    uint64_t arrays; /* a bit for each level that is one */
};

void pd_json_object(struct pd_json *json, const char *key);
void pd_json_array(struct pd_json *json, const char *key);
void pd_json_end(struct pd_json *json);

void pd_json_flag(struct pd_json *json, const char *key, bool flag);
void pd_json_integer(struct pd_json *json, const char *key, int64_t integer);
void pd_json_unsigned(struct pd_json *json, const char *key, uint64_t integer);

/* With twelve digits, in the current locale. It is null unless it is finite. */
void pd_json_real(struct pd_json *json, const char *key, double number);

/* These two add null for NULL. The second takes JSON, such as the digits of a number. */
void pd_json_text(struct pd_json *json, const char *key, const char *text);
void pd_json_raw(struct pd_json *json, const char *key, const char *value);

/* An array of the texts up to `count` or the first NULL. */
void pd_json_texts(struct pd_json *json, const char *key, const char *const *texts, size_t count);
