/* Rows on standard output, for people or for programs. */
#ifndef TOOLS_TABLE_H
#define TOOLS_TABLE_H

#include "cli.h"

enum table_format { TABLE_TEXT, TABLE_CSV, TABLE_JSON };

/* The value of --format. */
enum table_format parse_table_format(const char *value);

/* Prints the remaining rows. The caller frees them. */
void print_rows(perfdata_rows *rows, enum table_format format);

#endif
