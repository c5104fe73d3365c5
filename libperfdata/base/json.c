#include "base/json.h"

#include "base/escape.h"

#include <errno.h>
#include <json-c/json.h>

/* A NULL `value` is null. Returns it, or NULL if it could not be added. */
static json_object *add(struct pd_json *json, json_object *parent, const char *key,
                        json_object *value)
{
    unsigned flags = json->keys_last ? JSON_C_OBJECT_KEY_IS_CONSTANT : 0;
    if (!json->failed && !parent)
        return json->root = value;
    if (!json->failed && !(key ? json_object_object_add_ex(parent, key, value, flags)
                               : json_object_array_add(parent, value)))
        return value;
    json->failed = true;
    json_object_put(value);
    return NULL;
}

static json_object *add_made(struct pd_json *json, json_object *parent, const char *key,
                             json_object *value)
{
    json->failed |= !value;
    return add(json, parent, key, value);
}

pd_json_value *pd_json_object(struct pd_json *json, pd_json_value *parent, const char *key)
{
    return add_made(json, parent, key, json_object_new_object());
}

pd_json_value *pd_json_array(struct pd_json *json, pd_json_value *parent, const char *key)
{
    return add_made(json, parent, key, json_object_new_array());
}

void pd_json_flag(struct pd_json *json, pd_json_value *parent, const char *key, bool flag)
{
    add_made(json, parent, key, json_object_new_boolean(flag));
}

void pd_json_integer(struct pd_json *json, pd_json_value *parent, const char *key, int64_t integer)
{
    add_made(json, parent, key, json_object_new_int64(integer));
}

void pd_json_text(struct pd_json *json, pd_json_value *parent, const char *key, const char *text)
{
    if (text)
        add_made(json, parent, key, json_object_new_string(text));
    else
        add(json, parent, key, NULL);
}

void pd_json_number(struct pd_json *json, pd_json_value *parent, const char *key,
                    const char *digits)
{
    if (digits)
        add_made(json, parent, key, json_object_new_double_s(0, digits));
    else
        add(json, parent, key, NULL);
}

bool pd_json_has(pd_json_value *object, const char *key)
{
    return json_object_object_get_ex(object, key, NULL);
}

static const char *text_of(struct pd_json *json, int flags)
{
    if (json->failed)
        return NULL;
    errno = 0; /* json-c leaves out what it has no memory for, and says nothing */
    const char *text =
        json_object_to_json_string_ext(json->root, flags | JSON_C_TO_STRING_NOSLASHESCAPE);
    return errno == ENOMEM ? NULL : text;
}

const char *pd_json_line(struct pd_json *json)
{
    return text_of(json, 0);
}

bool pd_json_write(struct pd_json *json, bool pretty, FILE *out)
{
    const char *text =
        text_of(json, pretty ? JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED : 0);
    if (text)
        pd_put_json_document(out, text);
    return text;
}

void pd_json_clear(struct pd_json *json)
{
    json_object_put(json->root);
    *json = (struct pd_json){.keys_last = json->keys_last};
}

bool pd_json_put_string(FILE *out, const char *text)
{
    struct pd_json json = {0};
    pd_json_text(&json, NULL, NULL, text);
    bool written = pd_json_write(&json, false, out);
    pd_json_clear(&json);
    return written;
}

void pd_json_put_item(FILE *out, bool first, uint64_t number)
{
    char digits[20];
    size_t count = 0;
    do
        digits[count++] = (char)('0' + number % 10);
    while (number /= 10);
    if (!first)
        putc_unlocked(',', out);
    while (count)
        putc_unlocked(digits[--count], out);
}
