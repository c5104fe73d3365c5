#include "import/span_file.h"

#include "base/file.h"
#include "base/sort.h"

#include <csv.h>
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <uniconv.h>

enum { NAME, TID, START, END, COLUMNS };
enum { MOST_LINES_ABOVE_HEADER = 100 };

static const char *const titles[COLUMNS] = {"name", "tid", "start_ns", "end_ns"};

struct parser {
    struct pd_span_file *file;
    struct csv_parser csv;
    perfdata_error *error;
    size_t line, first_line; /* that is being read, and of its row */

    bool has_header;
    size_t places[COLUMNS]; /* from 1 */
    size_t cell_count, filled_count;
    char cells[COLUMNS][PD_LONGEST_SPAN_NAME + 2];
    size_t most_found; /* of the titles in one line, */
    unsigned missing;  /* and a bit for each that this lacked */
};

/* "Start (ns)" is start_ns. */
static bool is_title(const char *cell, const char *title)
{
    for (;; cell++, title++) {
        while (*cell && !isalnum((unsigned char)*cell))
            cell++;
        title += *title == '_';
        if (tolower((unsigned char)*cell) != *title || !*title)
            return !*cell && !*title;
    }
}

static void take_cell(void *bytes, size_t size, void *context)
{
    struct parser *parser = context;
    const char *cell = size ? bytes : "";
    parser->cell_count++;
    parser->filled_count += size > 0;
    for (int column = 0; column < COLUMNS; column++) {
        if (!parser->has_header && !parser->places[column] && is_title(cell, titles[column]))
            parser->places[column] = parser->cell_count;
        if (parser->places[column] == parser->cell_count)
            *stpncpy(parser->cells[column], cell, PD_LONGEST_SPAN_NAME + 1) = '\0';
    }
}

static void look_for_header(struct parser *parser)
{
    size_t found = 0;
    unsigned missing = 0;
    for (int column = 0; column < COLUMNS; column++) {
        found += parser->places[column] > 0;
        missing |= !parser->places[column] << column;
    }
    if (found > parser->most_found) {
        parser->most_found = found;
        parser->missing = missing;
    }
    if (!(parser->has_header = !missing))
        memset(parser->places, 0, sizeof parser->places);
}

#define BAD_ROW(parser, format, ...)                                                               \
    pd_error(PERFDATA_ERROR_FORMAT, "%s, line %zu: " format, (parser)->file->path,                 \
             (parser)->first_line, __VA_ARGS__)

/* A spreadsheet may group the digits by threes, and add decimals that are zero. */
static perfdata_error *read_number(const struct parser *parser, int column, uint64_t *number)
{
    const char *text = parser->cells[column], *at = text;
    bool is_too_large = false;
    for (*number = 0; isdigit((unsigned char)*at); at++) {
        is_too_large |= *number > (INT64_MAX - 9) / 10;
        *number = *number * 10 + (*at - '0');
        at += at[1] && strchr(",. '_", at[1]) && strspn(at + 2, "0123456789") == 3;
    }
    if (at > text && (*at == '.' || *at == ','))
        at += 1 + strspn(at + 1, "0");
    if (at > text && !*at && !is_too_large)
        return NULL;
    if (!*text)
        return BAD_ROW(parser, "%s is empty; fill it in, or delete the row", titles[column]);
    return BAD_ROW(parser, "%s is '%s', %s", titles[column], text,
                   at > text && strcasestr(at, "e+")
                       ? "which a spreadsheet has rounded; use the program's own file, or open it "
                         "with that column as text"
                   : column == TID ? "and must be the thread's id, as gettid() gives it"
                                   : "and must be a whole number of nanoseconds");
}

static perfdata_error *add_span(struct parser *parser)
{
    struct pd_logged_span span = {.line = parser->first_line};
    const char *name = parser->cells[NAME];
    uint64_t tid;
    if (is_title(parser->cells[START], titles[START])) /* logs were joined */
        return NULL;
    if (!*name || strlen(name) > PD_LONGEST_SPAN_NAME)
        return BAD_ROW(parser, "a span's name must have from 1 to %d bytes", PD_LONGEST_SPAN_NAME);
    TRY(read_number(parser, TID, &tid));
    TRY(read_number(parser, START, &span.start));
    TRY(read_number(parser, END, &span.end));
    if (span.end < span.start)
        return BAD_ROW(parser,
                       "the span ends %llu ns before it starts; end_ns must be a time, and "
                       "not a duration",
                       (unsigned long long)(span.start - span.end));
    span.tid = (int32_t)MIN(tid, INT32_MAX);
    TRY(pd_strings_add_valid(&parser->file->names, name, &span.name));
    return VEC_PUSH(&parser->file->spans, span);
}

static void take_row(int ending, void *context)
{
    struct parser *parser = context;
    (void)ending;
    if (!parser->has_header)
        look_for_header(parser);
    else if (parser->filled_count && !parser->error)
        parser->error = add_span(parser);
    for (int column = 0; column < COLUMNS; column++)
        *parser->cells[column] = '\0';
    parser->cell_count = parser->filled_count = parser->first_line = 0;
}

/* Returns the text after the line. */
static const char *parse_line(struct parser *parser, const char *text)
{
    size_t length = strcspn(text, "\r\n");
    parser->line++;
    if (!parser->first_line && length)
        parser->first_line = parser->line;
    length += text[length] == '\r';
    length += text[length] == '\n';
    if (csv_parse(&parser->csv, text, length, take_cell, take_row, parser) != length)
        parser->error = parser->error ?: pd_no_memory();
    return text + length;
}

/* Each line is tried with each separator. Returns the text after the header, or NULL. */
static const char *find_header(struct parser *parser, const char *text)
{
    for (size_t line = 0; *text && line < MOST_LINES_ABOVE_HEADER; line++) {
        const char *next = text;
        for (const char *separator = ",;\t|"; *separator; separator++) {
            csv_set_delim(&parser->csv, *separator);
            parser->line = line;
            next = parse_line(parser, text);
            csv_fini(&parser->csv, take_cell, take_row, parser);
            if (parser->has_header)
                return next;
        }
        text = next;
    }
    return NULL;
}

static perfdata_error *parse(struct parser *parser, const char *text)
{
    const char *path = parser->file->path;
    if (!(text = find_header(parser, text)))
        return pd_error(PERFDATA_ERROR_FORMAT,
                        "%s has no %s%s; it needs a line name,tid,start_ns,end_ns above its rows",
                        path, parser->most_found > 1 ? "column " : "header",
                        parser->most_found > 1 ? titles[__builtin_ctz(parser->missing)] : "");
    while (*text && !parser->error)
        text = parse_line(parser, text);
    csv_fini(&parser->csv, take_cell, take_row, parser);
    if (!parser->error && !parser->file->spans.count)
        return pd_error(PERFDATA_ERROR_FORMAT, "%s has a header and no span; leave out --spans",
                        path);
    return NULL;
}

/* A byte order mark says what the text is in. */
static perfdata_error *decode(const char *path, char **text, size_t size)
{
    bool is_wide = pd_starts_with(*text, "\xff\xfe") || pd_starts_with(*text, "\xfe\xff");
    if (is_wide) {
        AUTO_FREE char *wide = TAKE(*text);
        size_t wide_size = size;
        AUTO_FREE char *narrow = (char *)u8_conv_from_encoding("UTF-16", iconveh_question_mark,
                                                               wide, wide_size, NULL, NULL, &size);
        if (!narrow)
            return pd_system_error(errno, "cannot read %s as UTF-16; save it as UTF-8", path);
        TRY_ALLOC(*text = strndup(narrow, size));
    }
    return strlen(*text) == size
               ? NULL
               : pd_error(PERFDATA_ERROR_FORMAT, "%s is not text; save it as CSV", path);
}

perfdata_error *pd_span_file_read(struct pd_span_file *file)
{
    AUTO_CLOSE int fd = open(file->path, O_RDONLY | O_CLOEXEC);
    AUTO_FREE char *text = NULL;
    size_t size;
    if (fd < 0)
        return pd_system_error(errno, "cannot use --spans %s", file->path);
    TRY(pd_read_all(fd, file->path, &text, &size));
    TRY(decode(file->path, &text, size));
    struct parser parser = {.file = file};
    csv_init(&parser.csv, CSV_APPEND_NULL);
    perfdata_error *error = parse(&parser, text + (pd_starts_with(text, "\xef\xbb\xbf") ? 3 : 0));
    csv_free(&parser.csv);
    return pd_first_error(parser.error, error) ?: VEC_SORT(&file->spans);
}

void pd_span_file_free(struct pd_span_file *file)
{
    VEC_FREE(&file->spans);
    pd_strings_free(&file->names);
}
