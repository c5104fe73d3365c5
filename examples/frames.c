/* Imports a recording into a temporary database, and prints the frames of its first sample.
 *
 *     cc frames.c $(pkg-config --cflags --libs libperfdata) -o frames && ./frames perf.data [DIR]
 *
 * DIR is a further folder to look for binaries in.
 */
#include <perfdata.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    const char *recording = argc > 1 ? argv[1] : "perf.data";
    const char *folders[] = {argc > 2 ? argv[2] : NULL, NULL};
    struct perfdata_import_options options = {.size = sizeof options, .debug_dirs = folders};
    perfdata_db *db = NULL;
    perfdata_rows *rows = NULL;
    int found;

    perfdata_error *error = perfdata_import(&recording, 1, NULL, &options, &db);
    if (!error)
        error = perfdata_db_query(db,
                                  "SELECT coalesce(function, '?'), coalesce(file, '?'), line "
                                  "FROM sample_frames WHERE sample_id = 1 ORDER BY depth",
                                  NULL, &rows);
    while (!error && !(error = perfdata_rows_next(rows, &found)) && found)
        printf("%s at %s:%d\n", perfdata_rows_text(rows, 0), perfdata_rows_text(rows, 1),
               (int)perfdata_rows_integer(rows, 2));
    perfdata_rows_free(rows);
    perfdata_db_close(db);
    if (error) {
        fprintf(stderr, "%s\n", perfdata_error_message(error));
        perfdata_error_free(error);
        return 2;
    }
    return 0;
}
