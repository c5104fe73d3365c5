/* The public interface, called directly. Usage: calls DATA, in an empty folder that has old.db, a
 * copy of DATA/format-1.db. */
#include <fcntl.h>
#include <limits.h>
#include <perfdata.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

enum { DEMO_SAMPLES = 133, THREADS = 4, ROUNDS = 12 };

static const char *data;
static char demo[PATH_MAX];

static void must(perfdata_error *error)
{
    if (error)
        fail_msg("%s", perfdata_error_message(error));
}

static void expect(enum perfdata_error_kind kind, const char *words, perfdata_error *error)
{
    assert_non_null(error);
    if (perfdata_error_kind(error) != kind || !strstr(perfdata_error_message(error), words))
        fail_msg("kind %d: %s", perfdata_error_kind(error), perfdata_error_message(error));
    perfdata_error_free(error);
}

static perfdata_db *import_demo(const char *path, size_t copies,
                                struct perfdata_import_options options)
{
    const char *const recordings[] = {demo, demo, demo}, *const folders[] = {data, NULL};
    perfdata_db *db = NULL;
    options.size = sizeof options;
    options.debug_dirs = folders;
    options.existing = PERFDATA_EXISTING_APPEND;
    must(perfdata_import(recordings, copies, path, &options, &db));
    return db;
}

static int64_t ask(perfdata_db *db, const char *sql)
{
    perfdata_rows *rows = NULL;
    int found = 0;
    must(perfdata_db_query(db, sql, NULL, &rows));
    must(perfdata_rows_next(rows, &found));
    int64_t value = found ? perfdata_rows_integer(rows, 0) : -1;
    perfdata_rows_free(rows);
    return value;
}

/* Returns the text, which the caller frees. */
static char *exported(perfdata_selection *selection, struct perfdata_export_options options)
{
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    options.size = sizeof options;
    must(perfdata_export_with_options(selection, &options, out));
    fclose(out);
    return text;
}

static char *folded(perfdata_db *db, struct perfdata_filter filter)
{
    perfdata_selection *selection = NULL;
    filter.size = sizeof filter;
    must(perfdata_select(db, &filter, &selection));
    char *text =
        exported(selection, (struct perfdata_export_options){.format = PERFDATA_EXPORT_FOLDED});
    perfdata_selection_free(selection);
    return text;
}

static void an_import_tells_its_new_ids(void **state)
{
    (void)state;
    perfdata_db *db = import_demo("ids.db", 2, (struct perfdata_import_options){0});
    assert_memory_equal(perfdata_db_new_recordings(db), ((int64_t[]){1, 2, 0}),
                        3 * sizeof(int64_t));
    perfdata_db_close(db);
    size_t count = 0;
    must(perfdata_edit(
        "ids.db",
        &(struct perfdata_edit_options){sizeof(struct perfdata_edit_options), "2", .remove = 1},
        &count));
    assert_int_equal(count, 1);
    db = import_demo("ids.db", 1, (struct perfdata_import_options){0});
    assert_memory_equal(perfdata_db_new_recordings(db), ((int64_t[]){3, 0}), 2 * sizeof(int64_t));
    perfdata_db_close(db);
    must(perfdata_db_open("ids.db", &db));
    assert_int_equal(*perfdata_db_new_recordings(db), 0);
    perfdata_db_close(db);
}

/* Cancels on the call that counts `*left` down to 0, and on no other. */
static int count_down(void *left)
{
    return --*(long *)left == 0;
}

static perfdata_error *ask_in_way(perfdata_selection *selection, int way, FILE *out)
{
    if (way > PERFDATA_REPORT_CALLS)
        return perfdata_export(selection, way - PERFDATA_REPORT_CALLS - 1, out);
    struct perfdata_report_options options = {
        .size = sizeof options, .kind = way, .function = "main"};
    perfdata_rows *rows = NULL;
    perfdata_error *error = perfdata_report(selection, &options, &rows);
    perfdata_rows_free(rows);
    return error;
}

/* Each is cancelled at every point at which it asks, and then asked again. */
static void a_question_can_be_cancelled_and_asked_again(void **state)
{
    (void)state;
    perfdata_db *db = import_demo(NULL, 1, (struct perfdata_import_options){0});
    char *whole = folded(db, (struct perfdata_filter){.no_inline = 1});
    FILE *sink = fopen("/dev/null", "we");
    for (int way = 0; way <= PERFDATA_REPORT_CALLS + 1 + PERFDATA_EXPORT_FLAME_SVG; way++) {
        long calls = 0;
        for (perfdata_error *error = NULL; !calls || error;) {
            long left = ++calls;
            struct perfdata_filter filter = {
                .size = sizeof filter, .no_inline = 1, .stop = count_down, .stop_context = &left};
            perfdata_selection *selection = NULL;
            must(perfdata_select(db, &filter, &selection));
            if ((error = ask_in_way(selection, way, sink)))
                expect(PERFDATA_ERROR_CANCELLED, "cancelled", error);
            left = -1;
            char *again = exported(selection, (struct perfdata_export_options){0});
            assert_string_equal(again, whole);
            free(again);
            perfdata_selection_free(selection);
        }
        assert_true(calls > 1);
    }
    fclose(sink);
    free(whole);
    perfdata_db_close(db);
}

static void endless_sql_can_be_cancelled(void **state)
{
    (void)state;
    static const char endless[] =
        "(WITH RECURSIVE n(i) AS (VALUES (1) UNION ALL SELECT i FROM n) SELECT count(*) FROM n)";
    perfdata_db *db = import_demo(NULL, 2, (struct perfdata_import_options){0});
    long left = 20;
    struct perfdata_filter filter = {
        .size = sizeof filter, .where = endless, .stop = count_down, .stop_context = &left};
    perfdata_selection *selection = NULL;
    expect(PERFDATA_ERROR_CANCELLED, "cancelled", perfdata_select(db, &filter, &selection));
    perfdata_diff *diff = NULL;
    left = 20;
    expect(PERFDATA_ERROR_CANCELLED, "cancelled",
           perfdata_diff_run(
               &db, 1, &db, 1,
               &(struct perfdata_diff_options){sizeof(struct perfdata_diff_options), &filter},
               &diff));
    char sql[256];
    snprintf(sql, sizeof sql, "SELECT %s", endless);
    perfdata_rows *rows = NULL;
    int found;
    left = 20;
    must(perfdata_db_query(db, sql, NULL, &rows));
    perfdata_rows_set_stop(rows, count_down, &left);
    expect(PERFDATA_ERROR_CANCELLED, "cancelled", perfdata_rows_next(rows, &found));
    perfdata_rows_free(rows);
    left = 1;
    assert_int_equal(ask(db, "SELECT count(*) FROM samples a, samples b"),
                     4 * DEMO_SAMPLES * DEMO_SAMPLES);
    perfdata_db_close(db);
}

struct worker {
    pthread_t thread;
    perfdata_db *db;
    struct perfdata_filter filter;
    char *expected;
    int wrong;
};

static void *work(void *context)
{
    struct worker *worker = context;
    for (int round = 0; round < ROUNDS; round++) {
        char *text = folded(worker->db, worker->filter);
        worker->wrong += strcmp(text, worker->expected) != 0;
        free(text);
        perfdata_selection *selection = NULL;
        perfdata_rows *rows = NULL;
        must(perfdata_select(worker->db, NULL, &selection));
        must(perfdata_report(selection, NULL, &rows));
        int found = 1;
        int64_t samples = 0;
        for (must(perfdata_rows_next(rows, &found)); found; must(perfdata_rows_next(rows, &found)))
            samples += perfdata_rows_integer(rows, 2);
        worker->wrong += samples != DEMO_SAMPLES;
        perfdata_rows_free(rows);
        perfdata_selection_free(selection);
        worker->wrong +=
            ask(worker->db,
                "SELECT count(*) FROM samples WHERE stack_contains(stack_id, 'main')") !=
            3L * DEMO_SAMPLES;
    }
    return NULL;
}

static void threads_share_a_database(void **state)
{
    (void)state;
    perfdata_db_close(import_demo("threads.db", 3, (struct perfdata_import_options){0}));
    struct worker workers[THREADS] = {
        {.filter.below = "sort"},
        {.filter.no_inline = 1},
        {.filter.sum = 1},
        {.filter = {.recording = "1", .where = "function = 'insert'"}}};
    perfdata_db *db = NULL, *alone = NULL;
    must(perfdata_db_open("threads.db", &db));
    must(perfdata_db_open("threads.db", &alone));
    for (struct worker *worker = workers; worker < workers + THREADS; worker++) {
        worker->db = db;
        worker->expected = folded(alone, worker->filter);
        assert_non_null(strstr(worker->expected, "insert"));
    }
    for (struct worker *worker = workers; worker < workers + THREADS; worker++)
        assert_int_equal(pthread_create(&worker->thread, NULL, work, worker), 0);
    for (struct worker *worker = workers; worker < workers + THREADS; worker++) {
        pthread_join(worker->thread, NULL);
        assert_int_equal(worker->wrong, 0);
        free(worker->expected);
    }
    perfdata_db_close(alone);
    perfdata_db_close(db);
}

static void a_handle_outlives_an_upgrade_and_a_removal(void **state)
{
    (void)state;
    static const char under_sort[] =
        "SELECT count(*) FROM samples WHERE stack_contains(stack_id, 'sort') "
        "AND stack_id IN (SELECT stack_id FROM stack_functions WHERE function = 'sort')";
    perfdata_db *db = NULL;
    perfdata_selection *selection = NULL;
    must(perfdata_db_open("old.db", &db));
    char *before = folded(db, (struct perfdata_filter){0});
    int64_t count = ask(db, under_sort);
    assert_true(count > 0);
    perfdata_db_close(import_demo("old.db", 1, (struct perfdata_import_options){.label = "new"}));
    char *after = folded(db, (struct perfdata_filter){.recording = "demo"});
    assert_string_equal(after, before);
    assert_int_equal(ask(db, under_sort), 2 * count);

    must(perfdata_select(db, NULL, &selection));
    must(perfdata_edit(
        "old.db",
        &(struct perfdata_edit_options){sizeof(struct perfdata_edit_options), "new", .remove = 1},
        NULL));
    expect(PERFDATA_ERROR_ARGUMENT, "was removed meanwhile",
           perfdata_export(selection, PERFDATA_EXPORT_FOLDED, stdout));
    assert_int_equal(ask(db, under_sort), count);
    perfdata_selection_free(selection);
    free(before);
    free(after);
    perfdata_db_close(db);
}

static void a_handle_sees_new_names(void **state)
{
    (void)state;
    const char *const recordings[] = {demo}, *const folders[] = {data, NULL};
    perfdata_db *db = NULL;
    must(perfdata_import(recordings, 1, "names.db",
                         &(struct perfdata_import_options){sizeof(struct perfdata_import_options),
                                                           .buildid_dir = "."},
                         &db));
    char *before = folded(db, (struct perfdata_filter){0});
    struct perfdata_import_options search = {.size = sizeof search, .debug_dirs = folders};
    struct perfdata_symbolize_options options = {.size = sizeof options, .search = &search};
    struct perfdata_symbolize_result result = {
        .size = offsetof(struct perfdata_symbolize_result, unnamed_frames), .unnamed_frames = 77};
    must(perfdata_symbolize("names.db", &options, &result));
    assert_true(result.recordings == 1 && result.improved_frames > 10 &&
                result.unnamed_frames == 77);
    char *after = folded(db, (struct perfdata_filter){0});
    assert_true(!strstr(before, "fibonacci") && strstr(after, "fibonacci"));
    free(before);
    free(after);
    perfdata_db_close(db);
}

static int stop_at_ten(void *count, const struct perfdata_sample *sample)
{
    return (*(int64_t *)count = sample->id) == 10;
}

static void a_stream_can_be_cancelled(void **state)
{
    (void)state;
    int64_t count = 0;
    expect(PERFDATA_ERROR_CANCELLED, "stopped", perfdata_stream(demo, NULL, stop_at_ten, &count));
    assert_int_equal(count, 10);
}

static void wrong_options_are_refused(void **state)
{
    (void)state;
    const char *const recordings[] = {demo}, *const bad_tags[] = {"=x", NULL};
    struct perfdata_import_options import = {.size = sizeof import, .tags = bad_tags};
    expect(PERFDATA_ERROR_ARGUMENT, "KEY=VALUE",
           perfdata_import(recordings, 1, NULL, &import, NULL));
    expect(PERFDATA_ERROR_ARGUMENT, "no database",
           perfdata_stream(demo, &import, stop_at_ten, NULL));
    expect(PERFDATA_ERROR_ARGUMENT, "where to search",
           perfdata_symbolize("none.db",
                              &(struct perfdata_symbolize_options){
                                  sizeof(struct perfdata_symbolize_options), .search = &import},
                              NULL));
    expect(PERFDATA_ERROR_SYSTEM, "none.db", perfdata_symbolize("none.db", NULL, NULL));
    expect(PERFDATA_ERROR_ARGUMENT, "which recordings", perfdata_edit("none.db", NULL, NULL));
    struct perfdata_edit_options edit = {
        .size = sizeof edit, .recording = "1", .remove = 1, .label = "x"};
    expect(PERFDATA_ERROR_ARGUMENT, "ask for one", perfdata_edit("none.db", &edit, NULL));

    perfdata_db *db = import_demo(NULL, 1, (struct perfdata_import_options){0});
    perfdata_selection *selection = NULL;
    must(perfdata_select(db, NULL, &selection));
    struct {
        struct perfdata_export_options options;
        int64_t later;
    } export = {.options = {.size = sizeof export}, .later = 1};
    expect(PERFDATA_ERROR_UNSUPPORTED, "newer",
           perfdata_export_with_options(selection, &export.options, stdout));
    export.later = 0;
    export.options.min_percent = 101;
    expect(PERFDATA_ERROR_ARGUMENT, "percentage",
           perfdata_export_with_options(selection, &export.options, stdout));
    perfdata_selection_free(selection);
    perfdata_db_close(db);
}

static void an_export_takes_a_title_and_a_least_share(void **state)
{
    (void)state;
    perfdata_db *db = import_demo(NULL, 1, (struct perfdata_import_options){0});
    perfdata_selection *selection = NULL;
    must(perfdata_select(db, NULL, &selection));
    char *all =
        exported(selection, (struct perfdata_export_options){.format = PERFDATA_EXPORT_FLAME_SVG});
    char *some = exported(
        selection, (struct perfdata_export_options){
                       .format = PERFDATA_EXPORT_FLAME_SVG, .title = "<a>\xff", .min_percent = 50});
    char *json = exported(selection, (struct perfdata_export_options){
                                         .format = PERFDATA_EXPORT_SPEEDSCOPE, .title = "mine"});
    assert_true(strstr(all, ">demo.data<") && strstr(all, "fibonacci"));
    assert_true(strstr(some, ">&#60;a&#62;\\xff<") && strstr(some, "insert") &&
                !strstr(some, "fibonacci"));
    assert_non_null(strstr(json, "\"name\":\"mine\""));
    free(all);
    free(some);
    free(json);
    perfdata_selection_free(selection);
    perfdata_db_close(db);
}

static void a_second_handle_leaves_the_first_its_lock(void **state)
{
    (void)state;
    perfdata_db *db = import_demo("locked.db", 1, (struct perfdata_import_options){0}),
                *other = NULL;
    perfdata_rows *rows = NULL;
    int found = 0, fd = open("locked.db", O_RDWR | O_CLOEXEC);
    perfdata_db_close(db);
    must(perfdata_db_open("locked.db", &db));
    must(perfdata_db_query(db, "SELECT id FROM samples", NULL, &rows));
    must(perfdata_rows_next(rows, &found));
    must(perfdata_db_open("locked.db", &other));
    struct flock lock = {.l_type = F_WRLCK};
    assert_true(!fcntl(fd, F_OFD_GETLK, &lock) && lock.l_type == F_RDLCK);
    perfdata_rows_free(rows);
    perfdata_db_close(other);
    perfdata_db_close(db);
    close(fd);
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    data = argv[1];
    snprintf(demo, sizeof demo, "%s/demo.data", data);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_import_tells_its_new_ids),
        cmocka_unit_test(a_question_can_be_cancelled_and_asked_again),
        cmocka_unit_test(endless_sql_can_be_cancelled),
        cmocka_unit_test(threads_share_a_database),
        cmocka_unit_test(a_handle_outlives_an_upgrade_and_a_removal),
        cmocka_unit_test(a_handle_sees_new_names),
        cmocka_unit_test(a_second_handle_leaves_the_first_its_lock),
        cmocka_unit_test(a_stream_can_be_cancelled),
        cmocka_unit_test(wrong_options_are_refused),
        cmocka_unit_test(an_export_takes_a_title_and_a_least_share),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
