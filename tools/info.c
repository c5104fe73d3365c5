/* perfdata info: what was recorded, and how far to trust it. */
#include "filter.h"
#include "input.h"
#include "screen.h"
#include "table.h"

#include <stdlib.h>

enum { TAGS_COLUMN = 3 }; /* of perfdata_list() */

struct request {
    struct perfdata_import_options options;
    struct perfdata_filter choice;
    const char *input;
};

static error_t parse(int key, char *arg, struct argp_state *state)
{
    struct request *request = state->input;
    if (key == ARGP_KEY_INIT) {
        state->child_inputs[0] = &request->choice;
        state->child_inputs[1] = &request->options;
    } else if (key == ARGP_KEY_ARG && !request->input) {
        request->input = arg;
    } else {
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

static void print_field(const char *name, const char *text)
{
    if (!text)
        return;
    printf("%-11s", name);
    put_visible(stdout, text);
    putchar('\n');
}

static void print_header(perfdata_db *db, long long id)
{
    perfdata_rows *rows = query(
        db,
        "SELECT path AS Recording, id AS Id, label AS Label, command_line AS Command, "
        "hostname AS Host, os_release || coalesce(' on ' || arch, '') AS Kernel, "
        "cpu_description || coalesce(' (' || cpus_online || ' online)', '') AS Processor, "
        "format || iif(compressed, ', compressed', '') || coalesce(', perf ' || "
        "perf_version, '') || "
        "iif(complete, '', ', incomplete') AS Format, "
        "date || ' UTC' || CASE date_source WHEN 'file' THEN ', by the time of its file' "
        "WHEN 'import' THEN ', by the time of its import' WHEN 'database' THEN ' or earlier' "
        "ELSE '' END AS Started, "
        "printf('%%,d', samples) || iif(last_time_ns IS NULL, '', "
        "printf(' over %%.3f s', (last_time_ns - first_time_ns) / 1e9)) || "
        "printf(', %%,d lost', lost_samples) AS Samples, "
        "iif(restored_stacks + joined_stacks, printf('callers are restored in %%,d stacks, and "
        "%%,d that were cut are joined', "
        "restored_stacks, joined_stacks), NULL) AS Inferred, "
        "(SELECT printf('%%,d bytes of machine code, %%,d source file%%s', "
        "sum(stored_code_bytes), sum(stored_source_files), iif(sum(stored_source_files) = 1, '', "
        "'s')) "
        "FROM objects WHERE recording_id = r.id "
        "GROUP BY recording_id HAVING sum(stored_code_bytes + stored_source_files)) AS Stores "
        "FROM recordings r WHERE id = %lld",
        id);
    for (size_t i = next_row(rows) ? 0 : SIZE_MAX; i < perfdata_rows_columns(rows); i++)
        print_field(perfdata_rows_name(rows, i), perfdata_rows_text(rows, i));
    perfdata_rows_free(rows);
}

static void print_section(perfdata_rows *rows)
{
    putchar('\n');
    print_rows(rows, PD_TABLE_TEXT);
    perfdata_rows_free(rows);
}

/* Findings that have one remedy stand together, above it. */
static void print_health(perfdata_db *db, long long id)
{
    perfdata_rows *rows =
        query(db,
              "SELECT problem || coalesce(' (' || reason || ')', '') || ': ' || detail, "
              "coalesce(remedy, ''), lead(remedy) OVER ordered IS remedy FROM ("
              "SELECT *, sum(impact) OVER (PARTITION BY remedy) AS together FROM health "
              "WHERE recording_id = %lld) "
              "WINDOW ordered AS (ORDER BY together DESC, remedy, impact DESC, detail) "
              "ORDER BY together DESC, remedy, impact DESC, detail",
              id);
    bool any = false;
    puts("\nHealth, worst first");
    while (next_row(rows)) {
        for (size_t i = 0; i < (perfdata_rows_integer(rows, 2) ? 1 : 2); i++) {
            fputs(i ? "    remedy: " : "  ", stdout);
            put_visible(stdout, perfdata_rows_text(rows, i) ? perfdata_rows_text(rows, i) : "");
            putchar('\n');
        }
        any = true;
    }
    if (!any)
        puts("  nothing is lost, cut or unnamed");
    perfdata_rows_free(rows);
}

static int run(int argc, char **argv)
{
    static const struct argp_child children[] = {
        {&choice_flags, 0, "Which recordings (default: all):", 1},
        {&unfiltered_import_flags, 0, "When INPUT is a recording:", 2},
        {0}};
    static const struct argp parser = {
        NULL, parse, "[INPUT]",
        "Show what was recorded and how far to trust it. INPUT is a recording or a database.",
        children};
    struct request request = {0};
    parse_arguments(&parser, argc, argv, 0, &request);

    request.options.code = PERFDATA_CODE_NONE;
    perfdata_db *db = open_input(request.input, &request.options);
    perfdata_rows *recordings;
    check(perfdata_list(db, request.choice.recording, request.choice.tags, &recordings));
    const char *gap = "";
    for (; next_row(recordings); gap = "\n") {
        long long id = perfdata_rows_integer(recordings, 0);
        fputs(gap, stdout);
        print_header(db, id);
        print_field("Tags", perfdata_rows_text(recordings, TAGS_COLUMN));
        print_section(query(db,
                            "SELECT name AS event, samples, period, unit, unwind FROM events "
                            "WHERE recording_id = %lld ORDER BY samples DESC",
                            id));
        print_section(query(db,
                            "SELECT path AS object, status, iif(file IS path, NULL, file) AS "
                            "names_from, iif(debug_file IS NULL, 'no', 'yes') AS debug_info "
                            "FROM objects WHERE recording_id = %lld GROUP BY 1, 2, 3, 4",
                            id));
        print_health(db, id);
    }
    if (!*gap)
        fail("%s", request.choice.recording || request.choice.tags
                       ? "no recording has that label, id or tag; `perfdata list` shows them"
                       : "the database has no recording; import one");
    pd_filter_free(&request.choice);
    perfdata_rows_free(recordings);
    perfdata_db_close(db);
    return EXIT_SUCCESS;
}

const struct command info_command = {"info", "Show what was recorded, and how far to trust it",
                                     run};
