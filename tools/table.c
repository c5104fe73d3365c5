#include "table.h"

#include <math.h>
#include <stdlib.h>

enum pd_table_format parse_table_format(const char *value)
{
    static const char *const names[] = {
        [PD_TABLE_TEXT] = "table", [PD_TABLE_CSV] = "csv", [PD_TABLE_JSON] = "json", NULL};
    return parse_choice("--format", value, names);
}

static struct pd_cell cell_of(const perfdata_rows *rows, size_t column, enum pd_table_format format)
{
    enum perfdata_type type = perfdata_rows_type(rows, column);
    if (type == PERFDATA_NULL)
        return (struct pd_cell){0};
    struct pd_cell cell = {.kind = type == PERFDATA_TEXT ? PD_CELL_TEXT : PD_CELL_NUMBER,
                           .text = allocated((void *)perfdata_rows_text(rows, column))};
    double real = type == PERFDATA_REAL ? perfdata_rows_real(rows, column) : 0;
    if (format == PD_TABLE_JSON && isinf(real))
        cell.text = real < 0 ? "-9e999" : "9e999";
    return cell;
}

void print_rows(perfdata_rows *rows, enum pd_table_format format)
{
    print_rows_with_addresses(rows, format, 0);
}

void print_rows_with_addresses(perfdata_rows *rows, enum pd_table_format format, uint32_t addresses)
{
    char digits[32][sizeof "18446744073709551615"];
    /* The first step comes first, so that a statement that fails there prints nothing. */
    bool more = next_row(rows);
    size_t count = perfdata_rows_columns(rows);
    if (!count)
        return;
    const char **titles = allocated(calloc(count, sizeof *titles));
    struct pd_cell *cells = allocated(calloc(count, sizeof *cells));
    for (size_t i = 0; i < count; i++)
        titles[i] = perfdata_rows_name(rows, i);
    struct pd_tabulator table = {
        .out = stdout, .format = format, .titles = titles, .columns = count};
    for (; more; more = next_row(rows)) {
        for (size_t i = 0; i < count; i++) {
            cells[i] = cell_of(rows, i, format);
            if (i >= COUNT_OF(digits) || !(addresses >> i & 1) || !cells[i].text)
                continue;
            sprintf(digits[i], "%llu", (unsigned long long)perfdata_rows_integer(rows, i));
            cells[i].text = digits[i];
        }
        if (!pd_tabulate_row(&table, cells))
            fail("out of memory");
    }
    if (!pd_tabulate_end(&table))
        fail("out of memory");
    free(cells);
    free(titles);
}
