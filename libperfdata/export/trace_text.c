#include "export/trace_text.h"

#include "export/trace_expression.h"

#include <arpa/inet.h>
#include <ctype.h>

enum { WIDEST = 255 };

/* One % of a format. */
struct conversion {
    char flags[8];
    int width, precision; /* the second is -1 if there is none */
    unsigned bits;
    char letter;
    const char *extension; /* the letters after a p */
};

static struct pd_trace_value next_argument(struct pd_trace_reader *reader)
{
    reader->failed |= !pd_trace_accept(reader, ",");
    return pd_trace_evaluate(reader);
}

static int read_width(struct pd_trace_reader *reader, const char **at)
{
    char *end = (char *)*at + 1;
    uint64_t width = **at == '*'                    ? next_argument(reader).number
                     : isdigit((unsigned char)**at) ? strtoull(*at, &end, 10)
                                                    : (end--, 0);
    *at = end;
    return (int)MIN(width, (uint64_t)WIDEST);
}

static struct conversion read_conversion(struct pd_trace_reader *reader, const char **at)
{
    struct conversion conversion = {.precision = -1, .bits = 32};
    size_t flags = strspn(*at, "-+ #0");
    memcpy(conversion.flags, *at, MIN(flags, sizeof conversion.flags - 1));
    *at += flags;
    conversion.width = read_width(reader, at);
    if (**at == '.') {
        ++*at;
        conversion.precision = read_width(reader, at);
    }
    for (; **at && strchr("hlLzZtj", **at); ++*at)
        conversion.bits = **at != 'h' ? 64 : MAX(conversion.bits / 2, 8U);
    conversion.letter = **at;
    conversion.extension = *at += **at != '\0';
    while (conversion.letter == 'p' && isalnum((unsigned char)**at))
        ++*at;
    return conversion;
}

/* The kernel's formats for addresses of networks. Any other pointer is a number, and may need
 * a variable of the kernel's that no recording has. */
static const char *pointer_text(struct pd_trace_reader *reader, const char *extension,
                                struct pd_trace_value value)
{
    const char *text = "";
    if (!value.kind) {
        text = "?";
    } else if (value.kind == PD_TRACE_NUMBER) {
        pd_trace_append(reader, &text, value.number ? "0x%llx" : "(nil)",
                        (unsigned long long)value.number);
    } else if (pd_starts_with(extension, "I6") && value.array) {
        uint8_t bytes[16];
        char address[INET6_ADDRSTRLEN];
        for (size_t i = 0; i < sizeof bytes; i++)
            bytes[i] = json_object_get_int(json_object_array_get_idx(value.array, i));
        pd_trace_append(reader, &text, "%s", inet_ntop(AF_INET6, bytes, address, sizeof address));
    } else if (pd_starts_with(extension, "I4")) {
        text = pd_trace_join(reader, value, 4, false, ".");
    } else {
        reader->failed |= *extension != 'M';
        text = pd_trace_join(reader, value, 6, true, ":");
    }
    return text;
}

static const char *number_text(struct pd_trace_reader *reader, struct conversion conversion,
                               uint64_t number)
{
    unsigned unused = 64 - conversion.bits;
    bool is_signed = strchr("di", conversion.letter), is_hex = tolower(conversion.letter) == 'x';
    bool is_negative = is_signed && (int64_t)(number << unused) < 0;
    unsigned long long size = (is_negative ? -number : number) << unused >> unused;
    const char *text = is_negative                                           ? "-"
                       : is_signed && strchr(conversion.flags, '+')          ? "+"
                       : size && !is_signed && strchr(conversion.flags, '#') ? (is_hex ? "0x" : "0")
                                                                             : "";
    bool is_filled =
        strchr(conversion.flags, '0') && !strchr(conversion.flags, '-') && conversion.precision < 0;
    pd_trace_append(reader, &text,
                    conversion.letter == 'X'   ? "%.*llX"
                    : is_hex                   ? "%.*llx"
                    : conversion.letter == 'o' ? "%.*llo"
                                               : "%.*llu",
                    is_filled ? MAX(conversion.width - (int)strlen(text), 1) : conversion.precision,
                    size);
    return text;
}

static void put_conversion(struct pd_trace_reader *reader, struct conversion conversion,
                           const char **text)
{
    struct pd_trace_value value = next_argument(reader);
    bool is_number =
        conversion.letter && strchr("diuoxX", conversion.letter) && value.kind == PD_TRACE_NUMBER;
    char letter[] = {(char)value.number, '\0'};
    const char *string = is_number ? number_text(reader, conversion, value.number)
                         : conversion.letter == 'p'
                             ? pointer_text(reader, conversion.extension, value)
                         : conversion.letter == 'c' ? letter
                         : conversion.letter == 's' ? value.text
                                                    : NULL;
    reader->failed |= !string || (!value.kind && conversion.letter != 'p');
    pd_trace_append(reader, text, strchr(conversion.flags, '-') ? "%-*.*s" : "%*.*s",
                    conversion.width, conversion.letter == 's' ? conversion.precision : -1,
                    string ?: "");
}

static const char *by_format(struct pd_trace_reader *reader)
{
    const char *text = "", *at = pd_trace_evaluate(reader).text;
    reader->failed |= !at;
    while (at && *at && !reader->failed) {
        size_t plain = strcspn(at, "%");
        bool is_percent = at[plain] && at[plain + 1] == '%';
        pd_trace_append(reader, &text, "%.*s", (int)(plain + is_percent), at);
        at += plain + is_percent;
        if (*at && at++ && !is_percent)
            put_conversion(reader, read_conversion(reader, &at), &text);
    }
    return text;
}

static void release(json_object **json)
{
    json_object_put(*json);
}

static perfdata_error *by_name(struct pd_arena *arena, json_object *fields, const char **text)
{
    AUTO_VEC pd_bytes bytes = {0};
    struct json_object_iter field;
    json_object_object_foreachC(fields, field)
    {
        const char *value = json_object_is_type(field.val, json_type_string)
                                ? json_object_get_string(field.val)
                                : json_object_to_json_string_ext(field.val, JSON_C_TO_STRING_PLAIN);
        TRY_ALLOC(value && (*text = pd_arena_printf(arena, "%s%s=%s", bytes.count ? " " : "",
                                                    field.key, value)));
        if (field.val)
            TRY(pd_append_bytes(&bytes, *text, strlen(*text)));
    }
    TRY_ALLOC(*text =
                  pd_valid_text(arena, bytes.count ? (const char *)bytes.items : "", bytes.count));
    return NULL;
}

perfdata_error *pd_print_fields(struct pd_arena *arena, const char *format, const char *fields,
                                const char **text)
{
    AUTO(release) json_object *json = json_tokener_parse(fields);
    *text = fields;
    if (!json_object_is_type(json, json_type_object))
        return NULL;
    struct pd_trace_reader reader = {.at = format ?: "", .fields = json, .arena = arena};
    const char *printed = by_format(&reader);
    TRY_ALLOC(!reader.lacked_memory);
    if (reader.failed)
        return by_name(arena, json, text);
    TRY_ALLOC(*text = pd_valid_text(arena, printed, strlen(printed)));
    return NULL;
}

perfdata_error *pd_trace_texts_open(struct pd_trace_texts *texts, perfdata_db *db)
{
    return pd_fields_open(&texts->fields, db);
}

perfdata_error *pd_trace_text_of(struct pd_trace_texts *texts, const struct pd_scan *scan,
                                 const struct pd_sample *sample, const char **text)
{
    const struct pd_event *event =
        &scan->selection->snapshot->recording.events.items[sample->event - 1];
    const char *fields = NULL;
    *text = "";
    if (!scan->in_intervals)
        TRY(pd_fields_of(&texts->fields, scan->origin->id_base + sample->number, &fields));
    if (!fields)
        return NULL;
    pd_arena_free(&texts->arena);
    return pd_print_fields(&texts->arena, event->print_format, fields, text);
}

void pd_trace_texts_close(struct pd_trace_texts *texts)
{
    pd_fields_close(&texts->fields);
    pd_arena_free(&texts->arena);
}
