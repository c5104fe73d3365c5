/* libtraceevent parses each format; the payloads are read here, through a bounded cursor. */
#include "format/tracing.h"

#include "base/file.h"
#include "base/json.h"

#include <libdeflate.h>
#include <pthread.h>
#include <stdio.h>
#include <traceevent/event-parse.h>

#define WORD "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"
enum { LONGEST_DECLARATIONS = 1 << 14, LONGEST_PRINT_FORMAT = 1 << 16, LONGEST_SYSTEM = 255 };

struct field {
    const char *name;
    uint32_t offset, size, element_size;
    unsigned long flags;
    size_t name_length;
    bool holds_char; /* an array of it is text; one of u8, such as a network address, is not */
};

struct pd_tracepoint {
    const char *print_format; /* may be NULL */
    size_t count;
    struct field fields[];
};

struct pd_tracing {
    struct pd_map by_id;
    uint32_t page_size;
};

static struct pd_tracepoint *copy_fields(struct pd_arena *arena, const struct tep_event *event)
{
    size_t count = 0;
    for (const struct tep_format_field *field = event->format.fields; field; field = field->next)
        count++;
    struct pd_tracepoint *copy = pd_arena_alloc(arena, sizeof *copy + count * sizeof *copy->fields);
    for (const struct tep_format_field *field = event->format.fields; copy && field;
         field = field->next) {
        const char *name = field->name ? field->name : "";
        if (!(name = pd_valid_text(arena, name, strlen(name))))
            return NULL;
        bool holds_char = field->type && strstr(field->type, "char") &&
                          !strstr(field->type, "unsigned") && !strchr(field->type, '*');
        copy->fields[copy->count++] =
            (struct field){name,         field->offset, field->size, field->elementsize,
                           field->flags, strlen(name),  holds_char};
    }
    return copy;
}

static perfdata_error *keep_event(struct pd_header *header, const struct tep_event *event,
                                  struct pd_cursor format)
{
    static const char mark[] = "\nprint fmt: ";
    if (pd_map_get(&header->tracing->by_id, event->id))
        return NULL;
    struct pd_tracepoint *tracepoint = copy_fields(&header->arena, event);
    const char *name = pd_arena_printf(&header->arena, "%s:%s", event->system, event->name);
    TRY_ALLOC(tracepoint && name);
    const char *print = memmem(format.at, pd_left(&format), mark, strlen(mark));
    size_t length =
        print ? (const char *)format.at + pd_left(&format) - (print += strlen(mark)) : 0;
    if (length && length <= LONGEST_PRINT_FORMAT)
        TRY_ALLOC(tracepoint->print_format = pd_valid_text(&header->arena, print, length));
    struct pd_attr *attr = pd_map_get_pointer(&header->attr_by_tracepoint, event->id);
    for (; attr; attr = attr->same_tracepoint)
        TRY(pd_header_name_attr(header, attr, name, false));
    return pd_map_add_pointer(&header->tracing->by_id, event->id, tracepoint);
}

/* Whether this is "TYPE NAME", "TYPE NAME[LENGTH]" or "__data_loc TYPE[] NAME". */
static bool is_plain_declaration(const char *text)
{
    bool is_dynamic = pd_starts_with(text, "__data_loc ") || pd_starts_with(text, "__rel_loc ");
    const char *at = text;
    size_t words = 0;
    for (; strspn(at, WORD); words++) {
        at += strspn(at, WORD);
        at += strspn(at, " *");
    }
    if (words < 2 || *at != '[')
        return words >= 2 && !*at;
    if (pd_starts_with(at, "[] "))
        return is_dynamic && at[3] && !at[3 + strspn(at + 3, WORD)];
    return !strcmp(at + 1 + strcspn(at + 1, "[]"), "]");
}

/* Whether a line is one that the kernel writes. libtraceevent trusts its input, so it is given
 * nothing else. */
static bool is_plain_field(const char *line)
{
    int end = 0;
    char declaration[256];
    if (sscanf(line,
               "\tfield:%255[][A-Za-z0-9_ *()+/<>.-];\toffset:%*5[0-9];\tsize:%*5[0-9];%n"
               "\tsigned:%*1[01];%n",
               declaration, &end, &end) != 1 ||
        !end || line[end] != '\n')
        return false;
    return is_plain_declaration(declaration);
}

/* Attributes say nothing of a field's layout, and libtraceevent leaks memory on them. */
static void blank_attributes(char *text)
{
    for (char *end; (text = strstr(text, "__attribute__((")) && (end = strstr(text, ")) "));)
        memset(text, ' ', MIN((size_t)(end + 2 - text), strcspn(text, ";\n")));
}

/* The part of a format that declares fields, with an empty "print fmt": libtraceevent is not safe
 * with that expression language. Sets `*plain` to NULL if the text is not a format. */
static perfdata_error *declarations(struct pd_cursor format, char **plain)
{
    static const char tail[] = "print fmt: \"\"\n";
    size_t size = MIN(pd_left(&format), LONGEST_DECLARATIONS);
    AUTO_FREE char *text = calloc(1, size + sizeof tail);
    TRY_ALLOC(text);
    memcpy(text, format.at, size);
    blank_attributes(text);
    int start = 0;
    *plain = NULL;
    if (sscanf(text, "name: %*[A-Za-z0-9_-]\nID: %*9[0-9]\nformat:%n", &start) || !start ||
        text[start] != '\n')
        return NULL;
    char *line = text + start + 1;
    while (*line == '\n' || is_plain_field(line))
        line = strchr(line, '\n') + 1;
    if (!pd_starts_with(line, "print fmt:"))
        return NULL;
    memcpy(line, tail, sizeof tail);
    /* libtraceevent turns words such as LOCAL_PR_FMT into strings, and then leaks memory. They
     * belong in a print format only. */
    if (!strstr(text, "_PR_FMT"))
        *plain = TAKE(text);
    return NULL;
}

static perfdata_error *warn_unreadable(struct pd_header *header, const char *system)
{
    return pd_header_warn(header, "damaged-header", "its samples have no fields",
                          "the format of a %s tracepoint is unreadable", system);
}

static perfdata_error *read_format(struct pd_header *header, const char *system, int long_size,
                                   struct pd_cursor *in)
{
    /* libtraceevent's tokenizer keeps its state in globals. */
    static pthread_mutex_t parser_lock = PTHREAD_MUTEX_INITIALIZER;
    AUTO_FREE char *text = NULL;
    struct pd_cursor format = pd_take_cursor(in, pd_u64(in));
    TRY(declarations(format, &text));
    if (!text)
        return in->failed ? NULL : warn_unreadable(header, system);
    struct tep_handle *parser = tep_alloc();
    TRY_ALLOC(parser);
    tep_set_long_size(parser, long_size);
    struct tep_event *event = NULL;
    pthread_mutex_lock(&parser_lock);
    bool parsed = !tep_parse_format(parser, &event, text, strlen(text), system);
    pthread_mutex_unlock(&parser_lock);
    perfdata_error *error =
        parsed ? keep_event(header, event, format) : warn_unreadable(header, system);
    tep_free(parser);
    return error;
}

perfdata_error *pd_tracing_read(struct pd_header *header, struct pd_cursor *in)
{
    static const char magic[] = "\027\010\104tracing";
    const uint8_t *start = pd_take(in, strlen(magic));
    if (!start || memcmp(start, magic, strlen(magic)) != 0) {
        in->failed = true;
        return NULL;
    }
    if (!header->tracing)
        TRY_ALLOC(header->tracing = calloc(1, sizeof *header->tracing));
    pd_text(in); /* version */
    in->swap = (pd_u8(in) != 0) != HOST_IS_BIG_ENDIAN;
    int long_size = pd_u8(in) == 4 ? 4 : 8;
    header->tracing->page_size = pd_u32(in);
    for (int i = 0; i < 2; i++) { /* header_page and header_event */
        pd_text(in);
        pd_take(in, pd_u64(in));
    }
    for (uint32_t formats = pd_u32(in); formats && !in->failed; formats--)
        TRY(read_format(header, "ftrace", long_size, in));
    for (uint32_t systems = pd_u32(in); systems && !in->failed; systems--) {
        const char *system = pd_text(in);
        in->failed |= strlen(system) > LONGEST_SYSTEM;
        for (uint32_t formats = pd_u32(in); formats && !in->failed; formats--)
            TRY(read_format(header, system, long_size, in));
    }
    return NULL;
}

void pd_tracing_free(struct pd_tracing *tracing)
{
    if (!tracing)
        return;
    pd_map_free(&tracing->by_id);
    free(tracing);
}

const struct pd_tracepoint *pd_tracepoint(const struct pd_header *header,
                                          const struct pd_attr *attr)
{
    if (!header->tracing || attr->type != EVENT_TRACEPOINT)
        return NULL;
    return pd_map_get_pointer(&header->tracing->by_id, attr->config);
}

const char *pd_tracepoint_print_format(const struct pd_tracepoint *tracepoint)
{
    return tracepoint ? tracepoint->print_format : NULL;
}

static bool is_integer_size(size_t size)
{
    return size == 1 || size == 2 || size == 4 || size == 8;
}

static int64_t read_integer(struct pd_cursor *in, size_t size, bool is_signed)
{
    unsigned unused_bits = 64 - 8 * size;
    uint64_t value = pd_unsigned(in, size);
    return is_signed ? (int64_t)(value << unused_bits) >> unused_bits : (int64_t)value;
}

/* A dynamic field holds the place and length of its bytes, and one of size 0 runs to the end. */
static struct pd_cursor bytes_of(const struct field *field, struct pd_cursor payload)
{
    struct pd_cursor at = payload;
    pd_take(&at, field->offset);
    if (!(field->flags & TEP_FIELD_IS_DYNAMIC))
        return field->size ? pd_take_cursor(&at, field->size) : at;
    uint32_t place = pd_u32(&at);
    if (at.failed)
        return at;
    if (!(field->flags & TEP_FIELD_IS_RELATIVE))
        at = payload;
    pd_take(&at, place & 0xffff);
    return pd_take_cursor(&at, place >> 16);
}

static perfdata_error *put_field(struct pd_json *json, const struct field *field,
                                 struct pd_cursor bytes, struct pd_arena *arena)
{
    bool is_signed = field->flags & TEP_FIELD_IS_SIGNED;
    bool is_array = field->flags & (TEP_FIELD_IS_ARRAY | TEP_FIELD_IS_DYNAMIC) || !field->size;
    if (is_array && field->holds_char) {
        const char *text = (const char *)bytes.at;
        /* NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): a cursor is never at NULL */
        TRY_ALLOC(text = pd_valid_text(arena, text, strnlen(text, pd_left(&bytes))));
        pd_json_text(json, field->name, text);
    } else if (!is_array && is_integer_size(field->size)) {
        pd_json_integer(json, field->name, read_integer(&bytes, field->size, is_signed));
    } else {
        size_t size = is_array && is_integer_size(field->element_size) ? field->element_size : 1;
        pd_json_array(json, field->name);
        while (pd_left(&bytes) >= size)
            pd_json_integer(json, NULL, read_integer(&bytes, size, is_signed));
        pd_json_end(json);
    }
    return NULL;
}

static perfdata_error *put_fields(struct pd_json *json, const struct pd_tracepoint *tracepoint,
                                  struct pd_cursor payload, struct pd_arena *arena)
{
    /* Real fields hardly overlap. Those of a damaged format could each repeat the whole payload. */
    size_t allowance = 2 * pd_left(&payload);
    pd_json_object(json, NULL);
    for (size_t i = 0; i < tracepoint->count; i++) {
        const struct field *field = &tracepoint->fields[i];
        struct pd_cursor bytes = bytes_of(field, payload);
        if (bytes.failed || pd_left(&bytes) > allowance) {
            pd_json_text(json, field->name, NULL);
        } else {
            allowance -= pd_left(&bytes);
            TRY(put_field(json, field, bytes, arena));
        }
    }
    pd_json_end(json);
    return NULL;
}

/* A payload that was described. */
struct known_payload {
    const struct pd_tracepoint *tracepoint;
    struct pd_cursor payload;
    const char *json;
};

static perfdata_error *describe(struct pd_payload_texts *texts, struct known_payload *known)
{
    if (!texts->out)
        TRY_ALLOC(texts->out = open_memstream(&texts->line, &texts->size));
    struct pd_json json = {.out = texts->out};
    rewind(json.out);
    TRY(put_fields(&json, known->tracepoint, known->payload, &texts->arena));
    TRY_ALLOC(!fflush(json.out) && !ferror(json.out) && texts->size &&
              texts->line[texts->size - 1] == '}');
    TRY_ALLOC(known->json = pd_arena_copy(&texts->arena, texts->line, texts->size));
    return NULL;
}

perfdata_error *pd_tracepoint_json(struct pd_payload_texts *texts,
                                   const struct pd_tracepoint *tracepoint, struct pd_cursor payload,
                                   const char **text)
{
    size_t size = pd_left(&payload);
    uint64_t hash = libdeflate_crc32(0, payload.at, size);
    struct known_payload *known = pd_map_get_pointer(&texts->known, hash);
    if (!known || known->tracepoint != tracepoint || pd_left(&known->payload) != size ||
        memcmp(known->payload.at, payload.at, size) != 0) {
        bool is_new = !known;
        TRY_ALLOC(known = pd_arena_alloc(&texts->arena, sizeof *known));
        *known = (struct known_payload){tracepoint, payload};
        TRY(describe(texts, known));
        if (is_new)
            TRY(pd_map_add_pointer(&texts->known, hash, known));
    }
    *text = known->json;
    return NULL;
}

void pd_payload_texts_free(struct pd_payload_texts *texts)
{
    if (texts->out)
        fclose(texts->out);
    free(texts->line);
    pd_map_free(&texts->known);
    pd_arena_free(&texts->arena);
    *texts = (struct pd_payload_texts){0};
}

uint32_t pd_tracing_page_size(const struct pd_header *header)
{
    return header->tracing ? header->tracing->page_size : 0;
}

bool pd_tracepoint_integer(const struct pd_tracepoint *tracepoint, struct pd_cursor payload,
                           const char *name, int64_t *value)
{
    size_t length = strlen(name);
    for (size_t i = 0; tracepoint && i < tracepoint->count; i++) {
        const struct field *field = &tracepoint->fields[i];
        if (field->name_length == length && !memcmp(field->name, name, length) &&
            is_integer_size(field->size)) {
            struct pd_cursor bytes = bytes_of(field, payload);
            *value = read_integer(&bytes, field->size, field->flags & TEP_FIELD_IS_SIGNED);
            return !bytes.failed;
        }
    }
    return false;
}
