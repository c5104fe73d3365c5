/* `perfdata query`: SQL in, rows out. */
#include "input.h"
#include "table.h"
#include "warnings.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <unistr.h>

enum { FORMAT = 0x100, SCHEMA };

static const char list_views[] =
    "SELECT name AS view,"
    " (SELECT group_concat(name, ', ') FROM pragma_table_info(v.name)) AS columns "
    "FROM (SELECT DISTINCT name FROM pragma_table_list WHERE type = 'view') v WHERE name NOT GLOB "
    "'_*' ORDER BY name";

struct request {
    const char *input, *sql, *file;
    enum pd_table_format format;
    struct perfdata_import_options import;
};

static const struct argp_option options[] = {
    {"file", 'f', "FILE", 0, "Read the SQL from a file"},
    {"format", FORMAT, "FORMAT", 0, "table (the default), csv or json"},
    {"schema", SCHEMA, NULL, 0, "List the views and their columns"},
    {0},
};

static void set_source(struct request *request, const char *sql, const char *file)
{
    if (request->sql || request->file)
        fail("give the SQL once: as one argument in quotes, or with --file; or use --schema");
    request->sql = sql;
    request->file = file;
}

static void finish_request(struct request *request)
{
    if (!request->sql && !request->file) {
        /* A lone argument that has a space and names no file is the SQL. */
        const char *lone = request->input;
        if (lone && strpbrk(lone, " \t\n") && access(lone, F_OK)) {
            request->sql = lone;
            request->input = NULL;
        } else if (isatty(STDIN_FILENO)) {
            fail("give some SQL to run; --schema lists the views");
        } else {
            request->file = "-";
        }
    }
    if (request->input && request->file && !strcmp(request->input, "-") &&
        !strcmp(request->file, "-"))
        fail("standard input cannot hold both the recording and the SQL");
}

static error_t parse(int key, char *arg, struct argp_state *state)
{
    struct request *request = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &request->import;
        break;
    case 'f':
        set_source(request, NULL, arg);
        break;
    case FORMAT:
        request->format = parse_table_format(arg);
        break;
    case SCHEMA:
        set_source(request, list_views, NULL);
        break;
    case ARGP_KEY_ARG:
        if (!request->input)
            request->input = arg;
        else if (strcmp(arg, "-") != 0)
            set_source(request, arg, NULL);
        else
            set_source(request, NULL, arg);
        break;
    case ARGP_KEY_END:
        finish_request(request);
        break;
    default:
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

static char *read_sql(const char *path)
{
    bool is_stdin = !strcmp(path, "-");
    FILE *file = is_stdin ? stdin : fopen(path, "re");
    const char *name = is_stdin ? "standard input" : path;
    char *text = NULL;
    size_t capacity = 0;
    ssize_t size = file ? getdelim(&text, &capacity, '\0', file) : -1;
    if (!file || (size < 0 && !feof(file)))
        fail("cannot read %s: %s", name, strerror(errno));
    if (size <= 0)
        fail("%s holds no SQL", name);
    if (!text[size - 1] || u8_check((const uint8_t *)text, size))
        fail("%s is not UTF-8 text; save the SQL as UTF-8", name);
    if (!is_stdin)
        fclose(file);
    return text;
}

static void run_statements(perfdata_db *db, const char *sql, enum pd_table_format format)
{
    size_t statements = 0, results = 0;
    for (;; statements++) {
        perfdata_rows *rows;
        check(perfdata_db_query(db, sql, &sql, &rows));
        if (!rows)
            break;
        if (perfdata_rows_columns(rows) && results++)
            putchar('\n');
        print_rows(rows, format);
        perfdata_rows_free(rows);
    }
    if (!statements)
        fail("the SQL has no statement");
}

static int run(int argc, char **argv)
{
    static const struct argp_child children[] = {
        {&unfiltered_import_flags, 0, "When INPUT is a recording:", 1}, {0}};
    static const struct argp parser = {
        options, parse, "[INPUT] SQL\n[INPUT] --file FILE\n[INPUT] --schema",
        "Run read-only SQL, which is read from standard input if it is not given.\v"
        "Besides SQLite's functions there are stack_text(stack_id [, separator]), "
        "stack_contains(stack_id, function), stack_function(stack_id, depth) and "
        "stack_depth(stack_id).",
        children};
    struct request request = {0};
    parse_arguments(&parser, argc, argv, 0, &request);
    char *text = request.file ? read_sql(request.file) : NULL;
    request.import.code = PERFDATA_CODE_NONE;
    const char *sql = text ?: request.sql;
    perfdata_db *db = open_input_for(request.input, &request.import, &(struct perfdata_filter){0},
                                     strcasestr(sql, "sample_members") ? "member" : NULL);
    warn_of_chosen(db, NULL, NULL, 0);
    run_statements(db, sql, request.format);
    perfdata_db_close(db);
    free(text);
    return EXIT_SUCCESS;
}

const struct command query_command = {"query", "Run SQL over the samples", run};
