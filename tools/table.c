/* Every format streams, so a result of any length takes little memory. */
#include "table.h"

#include "terminal.h"

#include <json-c/json.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MEASURED_ROWS = 1000, /* that decide the widths of a table's columns */
    WIDEST_COLUMN = 100,  /* a longer value pushes its own row's other cells aside */
};

enum table_format parse_table_format(const char *value)
{
    return parse_choice("--format", value, (const char *const[]){"table", "csv", "json", NULL});
}

struct column {
    size_t width;
    bool has_text; /* else it is aligned to the right */
};

static const char *cell_text(const perfdata_rows *rows, size_t column)
{
    const char *text = perfdata_rows_text(rows, column);
    return text ? text : "";
}

/* `*owed` counts spaces that are written only if something follows them on the line. */
static void put_cell(const struct column *column, const char *text, size_t *owed)
{
    size_t width = put_visible(NULL, text);
    size_t padding = column->width > width ? column->width - width : 0;
    if (*text) {
        printf("%*s", (int)(*owed + (column->has_text ? 0 : padding)), "");
        put_visible(stdout, text);
        *owed = column->has_text ? padding : 0;
    } else {
        *owed += padding;
    }
    *owed += 2;
}

static void put_line(const struct column *columns, size_t count, const char *const *cells)
{
    size_t owed = 0;
    for (size_t i = 0; i < count; i++)
        put_cell(&columns[i], cells[i], &owed);
    putchar('\n');
}

static char *measured_copy(struct column *column, const char *text)
{
    size_t width = put_visible(NULL, text);
    if (width > column->width)
        column->width = width < WIDEST_COLUMN ? width : WIDEST_COLUMN;
    return allocated(strdup(text));
}

static void print_text(perfdata_rows *rows, size_t count, bool more)
{
    struct column *columns = allocated(calloc(count, sizeof *columns));
    const char **cells = allocated(calloc((MEASURED_ROWS + 1) * count, sizeof *cells));
    for (size_t i = 0; i < count; i++)
        cells[i] = measured_copy(&columns[i], perfdata_rows_name(rows, i));
    size_t lines = 1;
    for (; more && lines <= MEASURED_ROWS; lines++, more = next_row(rows)) {
        for (size_t i = 0; i < count; i++) {
            cells[lines * count + i] = measured_copy(&columns[i], cell_text(rows, i));
            columns[i].has_text |= perfdata_rows_type(rows, i) == PERFDATA_TEXT;
        }
    }
    for (size_t line = 0; line < lines; line++)
        put_line(columns, count, cells + line * count);
    for (size_t i = 0; i < lines * count; i++)
        free((char *)cells[i]);
    for (; more; more = next_row(rows)) {
        for (size_t i = 0; i < count; i++)
            cells[i] = cell_text(rows, i);
        put_line(columns, count, cells);
    }
    free(cells);
    free(columns);
}

/* Whether a spreadsheet would run the text. */
static bool is_formula(const char *text)
{
    text += strspn(text, " \t\r\n");
    return *text && strchr("=+-@", *text) && text[1 + strspn(text + 1, "0123456789.")];
}

static void put_csv_text(const char *text)
{
    static const char special[] = "\",;\t\r\n";
    bool quoted = !*text || strpbrk(text, special);
    if (quoted)
        putchar('"');
    if (is_formula(text))
        putchar('\'');
    while (*text) {
        size_t length = strcspn(text, special);
        char *plain = allocated(strndup(text, length));
        put_visible(stdout, plain);
        free(plain);
        text += length;
        if (*text == '"')
            putchar('"');
        if (*text)
            putchar(*text++);
    }
    if (quoted)
        putchar('"');
}

static void print_csv(perfdata_rows *rows, size_t count, bool more)
{
    for (size_t i = 0; i < count; i++) {
        put_csv_text(perfdata_rows_name(rows, i));
        putchar(i + 1 < count ? ',' : '\n');
    }
    for (; more; more = next_row(rows)) {
        for (size_t i = 0; i < count; i++) {
            enum perfdata_type type = perfdata_rows_type(rows, i);
            if (type == PERFDATA_TEXT)
                put_csv_text(perfdata_rows_text(rows, i));
            else /* readers skip an empty line */
                fputs(type == PERFDATA_NULL && count == 1 ? "\"\"" : cell_text(rows, i), stdout);
            putchar(i + 1 < count ? ',' : '\n');
        }
    }
}

static json_object *json_value(const perfdata_rows *rows, size_t column)
{
    switch (perfdata_rows_type(rows, column)) {
    case PERFDATA_INTEGER:
        return allocated(json_object_new_int64(perfdata_rows_integer(rows, column)));
    case PERFDATA_REAL: {
        double real = perfdata_rows_real(rows, column);
        const char *infinity = real < 0 ? "-9e999" : "9e999";
        return allocated(
            json_object_new_double_s(real, isinf(real) ? infinity : cell_text(rows, column)));
    }
    case PERFDATA_TEXT:
        return allocated(json_object_new_string(cell_text(rows, column)));
    default:
        return NULL;
    }
}

/* A column whose name is taken gets its position appended, so that no value is lost. */
static void add_member(json_object *object, const char *name, size_t column, json_object *value)
{
    char *key = allocated(strdup(name));
    while (json_object_object_get_ex(object, key, NULL)) {
        char *taken = key;
        key = allocated(asprintf(&key, "%s:%zu", taken, column + 1) < 0 ? NULL : key);
        free(taken);
    }
    if (json_object_object_add(object, key, value))
        fail("out of memory");
    free(key);
}

static void print_json(perfdata_rows *rows, size_t count, bool more)
{
    fputs(more ? "[\n" : "[", stdout);
    while (more) {
        json_object *object = allocated(json_object_new_object());
        for (size_t i = 0; i < count; i++)
            add_member(object, perfdata_rows_name(rows, i), i, json_value(rows, i));
        if (!pd_put_json_value(stdout, object, false))
            fail("out of memory");
        json_object_put(object);
        more = next_row(rows);
        fputs(more ? ",\n" : "\n", stdout);
    }
    puts("]");
}

void print_rows(perfdata_rows *rows, enum table_format format)
{
    /* The first step comes first, so that a statement that fails there prints nothing. */
    bool more = next_row(rows);
    size_t count = perfdata_rows_columns(rows);
    if (!count)
        return;
    if (format == TABLE_CSV)
        print_csv(rows, count, more);
    else if (format == TABLE_JSON)
        print_json(rows, count, more);
    else
        print_text(rows, count, more);
}
