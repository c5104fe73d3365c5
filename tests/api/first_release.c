/* A program for the first release, which calls each of its functions. The test builds it with that
 * release's headers and symbol versions, and runs it with this library. Usage: first_release DATA
 *
 * Each struct of options lies in memory that is otherwise dirty, padding included. */
#include <perfdata.h>
#include <stdlib.h>
#include <string.h>

static void must(perfdata_error *error)
{
    if (!error)
        return;
    fprintf(stderr, "%s\n", perfdata_error_message(error));
    exit(2);
}

/* Zero up to `used`, and dirty from there to well past `size`. */
static void *dirty_struct(size_t size, size_t used)
{
    static size_t room[4][64], taken;
    size_t *memory = room[taken++];
    memset(memory, 0xa5, sizeof *room);
    memset(memory, 0, used);
    *memory = size;
    return memory;
}

#define DIRTY(type, last)                                                                          \
    dirty_struct(sizeof(type), offsetof(type, last) + sizeof(__typeof__(((type *)NULL)->last)))

static void count_field(void *count, const char *name, const char *value)
{
    *(int *)count += name && value;
}

static void read_records(const char *path)
{
    perfdata_reader *reader = NULL;
    const struct perfdata_record *record = NULL;
    int samples = 0, fields = 0;
    must(perfdata_reader_open(path, &reader));
    for (must(perfdata_reader_next(reader, &record)); record;
         must(perfdata_reader_next(reader, &record))) {
        samples += record->type == PERFDATA_RECORD_SAMPLE && record->callchain_length;
        must(perfdata_reader_record_fields(reader, count_field, &fields));
    }
    must(perfdata_reader_header_fields(reader, count_field, &fields));
    printf("records: %d samples, %s fields, %s warning\n", samples,
           fields > samples ? "many" : "few", perfdata_reader_warning(reader, 0) ? "a" : "no");
    perfdata_reader_close(reader);
}

static void print_rows(perfdata_rows *rows)
{
    int found = 0;
    for (must(perfdata_rows_next(rows, &found)); found; must(perfdata_rows_next(rows, &found))) {
        for (size_t i = 0; i < perfdata_rows_columns(rows); i++) {
            printf("%s%s=", i ? " " : "", perfdata_rows_name(rows, i));
            if (perfdata_rows_type(rows, i) == PERFDATA_INTEGER)
                printf("%lld", (long long)perfdata_rows_integer(rows, i));
            else if (perfdata_rows_type(rows, i) == PERFDATA_REAL)
                printf("%.1f", perfdata_rows_real(rows, i));
            else
                printf("%s", perfdata_rows_text(rows, i) ?: "NULL");
        }
        putchar('\n');
    }
    perfdata_rows_free(rows);
}

static void ask_questions(perfdata_db *db, const struct perfdata_filter *filter)
{
    perfdata_selection *selection = NULL;
    perfdata_rows *rows = NULL;
    must(perfdata_select(db, filter, &selection));
    const struct perfdata_summary *summary = perfdata_selection_summary(selection);
    printf("recording %lld of %zu, %s: %llu of %llu samples of %s\n",
           (long long)summary->recording_id, summary->other_recordings + 1, summary->label,
           (unsigned long long)summary->samples, (unsigned long long)summary->event_samples,
           summary->event);
    struct perfdata_report_options options = {.size = sizeof options,
                                              .kind = PERFDATA_REPORT_TOP_DOWN};
    must(perfdata_report(selection, &options, &rows));
    must(perfdata_export(selection, PERFDATA_EXPORT_FOLDED, stdout));
    perfdata_selection_free(selection);
    print_rows(rows);
    must(perfdata_db_query(
        db, "SELECT function, max(stack_depth(stack_id)) AS depth FROM samples GROUP BY 1", NULL,
        &rows));
    print_rows(rows);
    perfdata_error *error = perfdata_db_query(db, "SELECT nothing", NULL, &rows);
    printf("error of kind %d\n", perfdata_error_kind(error));
    perfdata_error_free(error);
}

static void compare(perfdata_db *base, perfdata_db *head, const struct perfdata_filter *filter)
{
    struct perfdata_diff_options *options = DIRTY(struct perfdata_diff_options, assertions);
    perfdata_diff *diff = NULL;
    options->filter = filter;
    must(perfdata_diff_run(&base, 1, &head, 1, options, &diff));
    const struct perfdata_diff_event *event = perfdata_diff_result(diff)->events[0];
    printf("diff: failed %d, %zu and %zu runs, change %.1f\n", perfdata_diff_result(diff)->failed,
           event->base_runs, event->head_runs, event->changes[0]->change);
    must(perfdata_diff_write(diff, PERFDATA_DIFF_JSON, stderr));
    perfdata_diff_free(diff);
}

static int keep_id(void *id, const struct perfdata_progress *progress)
{
    *(int64_t *)id = progress->recording_id;
    return 0;
}

int main(int argc, char **argv)
{
    char demo[4096], old_path[4096];
    if (argc != 2 || !*perfdata_version())
        return 2;
    snprintf(demo, sizeof demo, "%s/demo.data", argv[1]);
    snprintf(old_path, sizeof old_path, "%s/format-1.db", argv[1]);
    read_records(demo);

    const char *const recordings[] = {demo, demo}, *const folders[] = {argv[1], NULL};
    struct perfdata_import_options *options = DIRTY(struct perfdata_import_options, context);
    int64_t last_id = 0;
    perfdata_db *fresh = NULL, *old = NULL;
    options->label = "fresh";
    options->debug_dirs = folders;
    options->progress = keep_id;
    options->context = &last_id;
    must(perfdata_import(recordings, 2, NULL, options, &fresh));
    printf("imported up to %lld; databases: %d %d\n", (long long)last_id,
           !!perfdata_is_database(old_path), !!perfdata_is_database(demo));
    must(perfdata_db_open(old_path, &old));

    struct perfdata_filter *filter = DIRTY(struct perfdata_filter, no_inline);
    filter->below = "sort";
    ask_questions(fresh, filter);
    ask_questions(old, filter);
    compare(old, fresh, filter);
    perfdata_db_close(old);
    perfdata_db_close(fresh);
    return 0;
}
