#include "base/json.h"

#include "base/escape.h"

#include <math.h>

static void start_line(const struct pd_json *json)
{
    if (json->is_indented)
        fprintf(json->out, "\n%*s", 2 * (int)json->depth, "");
}

static void start_value(struct pd_json *json, const char *key)
{
    if (json->has_items)
        putc_unlocked(',', json->out);
    if (json->depth)
        start_line(json);
    json->has_items = true;
    if (!key)
        return;
    pd_put_json_string(json->out, key, json->is_for_page);
    fputs_unlocked(json->is_indented ? ": " : ":", json->out);
}

static void begin(struct pd_json *json, const char *key, bool is_array)
{
    start_value(json, key);
    putc_unlocked(is_array ? '[' : '{', json->out);
    json->arrays = json->arrays << 1 | is_array;
    json->has_items = false;
    json->depth++;
}

void pd_json_object(struct pd_json *json, const char *key)
{
    begin(json, key, false);
}

void pd_json_array(struct pd_json *json, const char *key)
{
    begin(json, key, true);
}

void pd_json_end(struct pd_json *json)
{
    json->depth--;
    if (json->has_items)
        start_line(json);
    putc_unlocked(json->arrays & 1 ? ']' : '}', json->out);
    json->arrays >>= 1;
    json->has_items = true;
}

void pd_json_raw(struct pd_json *json, const char *key, const char *value)
{
    start_value(json, key);
    fputs_unlocked(value ? value : "null", json->out);
}

void pd_json_flag(struct pd_json *json, const char *key, bool flag)
{
    pd_json_raw(json, key, flag ? "true" : "false");
}

/* Exports have millions of these, for which fprintf is several times slower. */
static void put_digits(FILE *out, uint64_t number)
{
    char digits[20];
    size_t count = 0;
    do
        digits[count++] = (char)('0' + number % 10);
    while (number /= 10);
    while (count)
        putc_unlocked(digits[--count], out);
}

void pd_json_unsigned(struct pd_json *json, const char *key, uint64_t integer)
{
    start_value(json, key);
    put_digits(json->out, integer);
}

void pd_json_integer(struct pd_json *json, const char *key, int64_t integer)
{
    start_value(json, key);
    if (integer < 0)
        putc_unlocked('-', json->out);
    put_digits(json->out, integer < 0 ? -(uint64_t)integer : (uint64_t)integer);
}

void pd_json_real(struct pd_json *json, const char *key, double number)
{
    char digits[32];
    snprintf(digits, sizeof digits, "%.12g", number);
    pd_json_raw(json, key, isfinite(number) ? digits : NULL);
}

void pd_json_text(struct pd_json *json, const char *key, const char *text)
{
    pd_json_raw(json, key, text ? "" : NULL);
    if (text)
        pd_put_json_string(json->out, text, json->is_for_page);
}

void pd_json_texts(struct pd_json *json, const char *key, const char *const *texts, size_t count)
{
    pd_json_array(json, key);
    for (size_t i = 0; i < count && texts[i]; i++)
        pd_json_text(json, NULL, texts[i]);
    pd_json_end(json);
}
