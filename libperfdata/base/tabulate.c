#include "base/tabulate.h"

#include "base/base.h"
#include "base/escape.h"
#include "base/json.h"

enum {
    MEASURED_ROWS = 1000, /* that decide the widths of the columns */
    WIDEST_COLUMN = 100,  /* a longer value pushes its own row's other cells aside */
};

struct pd_column_layout {
    size_t width;
    bool has_text; /* else it is aligned to the right */
    char *key;     /* in JSON */
};

/* `*owed` counts spaces that are written only if something follows them on the line. */
static void put_text_cell(FILE *out, const struct pd_column_layout *layout, const char *text,
                          size_t *owed)
{
    size_t width = pd_put_plain(NULL, text, "");
    size_t padding = layout->width > width ? layout->width - width : 0;
    if (*text) {
        fprintf(out, "%*s", (int)(*owed + (layout->has_text ? 0 : padding)), "");
        pd_put_plain(out, text, "");
        *owed = layout->has_text ? padding : 0;
    } else {
        *owed += padding;
    }
    *owed += 2;
}

static void put_markup_cell(const struct pd_tabulator *table, size_t column, struct pd_cell cell,
                            bool is_title)
{
    const char *text = cell.text ?: "";
    bool is_html = table->format == PD_TABLE_HTML;
    if (is_html)
        fprintf(table->out, "<%s%s>", is_title ? "th" : "td",
                table->layouts[column].has_text ? "" : " class=\"number\"");
    else
        fputs(column ? " | " : "| ", table->out);
    if (cell.kind == PD_CELL_MARKUP)
        fputs(text, table->out);
    else if (is_html)
        pd_put_markup(table->out, text);
    else
        pd_put_plain(table->out, text, "|<[@&`");
}

/* Without `cells`, the titles. */
static void put_line(const struct pd_tabulator *table, const struct pd_cell *cells)
{
    size_t owed = table->indent;
    fputs(table->format == PD_TABLE_HTML ? "<tr>" : "", table->out);
    for (size_t i = 0; i < table->columns; i++) {
        struct pd_cell cell = cells ? cells[i] : (struct pd_cell){.text = table->titles[i]};
        if (table->format == PD_TABLE_TEXT)
            put_text_cell(table->out, &table->layouts[i], cell.text ?: "", &owed);
        else
            put_markup_cell(table, i, cell, !cells);
    }
    fputs(table->format == PD_TABLE_HTML       ? "</tr>\n"
          : table->format == PD_TABLE_MARKDOWN ? " |\n"
                                               : "\n",
          table->out);
}

static void measure(struct pd_column_layout *layout, const char *text)
{
    layout->width = MAX(layout->width, MIN(pd_put_plain(NULL, text, ""), (size_t)WIDEST_COLUMN));
}

static bool make_room(struct pd_tabulator *table)
{
    table->layouts = table->layouts ?: calloc(table->columns, sizeof *table->layouts);
    table->held = table->held ?: calloc(MEASURED_ROWS * table->columns, sizeof *table->held);
    return table->layouts && table->held;
}

static bool hold(struct pd_tabulator *table, const struct pd_cell *cells)
{
    for (size_t i = 0; i < table->columns; i++) {
        struct pd_cell *copy = &table->held[table->rows * table->columns + i];
        if (!cells[i].text)
            continue;
        *copy = (struct pd_cell){.kind = cells[i].kind, .text = strdup(cells[i].text)};
        if (!copy->text)
            return false;
        measure(&table->layouts[i], copy->text);
        table->layouts[i].has_text |= copy->kind != PD_CELL_NUMBER;
    }
    return true;
}

static void put_held(struct pd_tabulator *table)
{
    for (size_t i = 0; i < table->columns; i++)
        measure(&table->layouts[i], table->titles[i]);
    fputs(table->format == PD_TABLE_HTML ? "<table>\n" : "", table->out);
    put_line(table, NULL);
    for (size_t i = 0; table->format == PD_TABLE_MARKDOWN && i < table->columns; i++)
        fprintf(table->out, "| ---%s %s", table->layouts[i].has_text ? "" : ":",
                i + 1 < table->columns ? "" : "|\n");
    for (size_t row = 0; row < table->rows; row++)
        put_line(table, &table->held[row * table->columns]);
}

/* Whether a spreadsheet would run the text. */
static bool is_formula(const char *text)
{
    text += strspn(text, " \t\r\n");
    return *text && strchr("=+-@", *text) && text[1 + strspn(text + 1, "0123456789.")];
}

static bool put_csv_text(FILE *out, const char *text)
{
    static const char special[] = "\",;\t\r\n";
    bool quoted = !*text || strpbrk(text, special);
    fputs(quoted ? "\"" : "", out);
    fputs(is_formula(text) ? "'" : "", out);
    while (*text) {
        size_t length = strcspn(text, special);
        AUTO_FREE char *plain = strndup(text, length);
        if (!plain)
            return false;
        pd_put_plain(out, plain, "");
        text += length;
        if (*text == '"')
            fputc('"', out);
        if (*text)
            fputc(*text++, out);
    }
    fputs(quoted ? "\"" : "", out);
    return true;
}

/* Without `cells`, the titles. Readers skip an empty line, so a lone NULL is quoted. */
static bool put_csv_line(const struct pd_tabulator *table, const struct pd_cell *cells)
{
    for (size_t i = 0; i < table->columns; i++) {
        struct pd_cell cell = cells ? cells[i] : (struct pd_cell){.text = table->titles[i]};
        if (!cell.text || cell.kind == PD_CELL_NUMBER)
            fputs(cell.text ?: table->columns == 1 ? "\"\"" : "", table->out);
        else if (!put_csv_text(table->out, cell.text))
            return false;
        fputc(i + 1 < table->columns ? ',' : '\n', table->out);
    }
    return true;
}

/* A column whose name is taken gets its position appended, so that no value is lost. */
static bool choose_keys(struct pd_tabulator *table)
{
    if (!(table->layouts = calloc(table->columns + 1, sizeof *table->layouts)))
        return false;
    for (size_t i = 0; i < table->columns; i++) {
        char **key = &table->layouts[i].key;
        *key = strdup(table->titles[i]);
        for (size_t other = 0; *key && other < i; other++) {
            AUTO_FREE char *twin = strcmp(*key, table->layouts[other].key) ? NULL : TAKE(*key);
            if (twin && asprintf(key, "%s:%zu", twin, i + 1) < 0)
                *key = NULL;
            other = twin ? SIZE_MAX : other;
        }
        if (!*key)
            return false;
    }
    return true;
}

static bool put_json_line(const struct pd_tabulator *table, const struct pd_cell *cells)
{
    struct pd_json json = {.out = table->out};
    fputs(table->rows ? ",\n" : "\n", table->out);
    pd_json_object(&json, NULL);
    for (size_t i = 0; i < table->columns; i++)
        (cells[i].kind == PD_CELL_NUMBER ? pd_json_raw : pd_json_text)(&json, table->layouts[i].key,
                                                                       cells[i].text);
    pd_json_end(&json);
    return true;
}

static bool is_for_people(const struct pd_tabulator *table)
{
    return table->format != PD_TABLE_CSV && table->format != PD_TABLE_JSON;
}

static bool begin(struct pd_tabulator *table)
{
    if (table->has_begun)
        return true;
    table->has_begun = true;
    if (table->format == PD_TABLE_CSV)
        return put_csv_line(table, NULL);
    if (table->format == PD_TABLE_JSON)
        fputc('[', table->out);
    else
        put_held(table);
    return table->format != PD_TABLE_JSON || choose_keys(table);
}

bool pd_tabulate_row(struct pd_tabulator *table, const struct pd_cell *cells)
{
    bool done = true;
    if (is_for_people(table) && table->rows < MEASURED_ROWS)
        done = make_room(table) && hold(table, cells);
    else if (!begin(table))
        done = false;
    else if (is_for_people(table))
        put_line(table, cells);
    else
        done = (table->format == PD_TABLE_CSV ? put_csv_line : put_json_line)(table, cells);
    table->rows += done;
    return done;
}

bool pd_tabulate_end(struct pd_tabulator *table)
{
    bool done = (!is_for_people(table) || make_room(table)) && begin(table);
    if (table->format == PD_TABLE_JSON)
        fputs(table->rows ? "\n]\n" : "]\n", table->out);
    fputs(table->format == PD_TABLE_HTML ? "</table>\n" : "", table->out);
    for (size_t i = 0;
         table->held && i < MIN(table->rows + 1, (size_t)MEASURED_ROWS) * table->columns; i++)
        free((char *)table->held[i].text);
    for (size_t i = 0; table->layouts && i < table->columns; i++)
        free(table->layouts[i].key);
    free(TAKE(table->held));
    free(TAKE(table->layouts));
    return done;
}
