/* All that changes or copies a database, on a damaged one of any format.
 *
 * The input's first byte chooses the format, what to do and the filter, and its second the
 * recording and the question. The rest changes cells; or, where the kind of change says so, a byte
 * of one of SQLite's pages, since we extend and erase those ourselves. */
#include "cells.h"
#include "questions.h"

enum action { READ, COPY, RELABEL, REMOVE, REDUCE, SYMBOLIZE, APPEND, ACTIONS };

static void change_bytes(const char *path, size_t pages, struct pd_cursor in)
{
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CLOEXEC);
    for (int i = 0; i < MOST_CHANGES && pd_left(&in) >= CHANGE_SIZE; i++) {
        const uint8_t *change = pd_take(&in, CHANGE_SIZE);
        uint64_t place = pd_load(&change[2], 2, false) % pages * PAGE_SIZE +
                         pd_load(&change[5], 2, false) % PAGE_SIZE;
        REQUIRE(change[4] != CHANGE_BYTE || pd_write_at(fd, &change[7], 1, place));
    }
}

static perfdata_error *act(enum action action, const char *path, const char *recording)
{
    static const char stacks[] = "main;parse 3\nmain;new 6\n";
    struct perfdata_import_options import = {.size = sizeof import,
                                             .jobs = 1,
                                             .symfs = scratch_folder(),
                                             .existing = PERFDATA_EXISTING_APPEND};
    struct perfdata_symbolize_options naming = {
        .size = sizeof naming, .recording = recording, .search = &import};
    struct perfdata_edit_options edit = {.size = sizeof edit,
                                         .recording = recording,
                                         .remove = action == REMOVE,
                                         .reduce = action == REDUCE,
                                         .label = action == RELABEL ? "new" : NULL};
    switch (action) {
    case READ:
        return NULL;
    case COPY:
        return perfdata_import(&path, 1, NULL, &import, NULL);
    case SYMBOLIZE:
        return perfdata_symbolize(path, &naming, NULL);
    case APPEND: {
        struct scratch_file input =
            scratch_file("stacks", pd_cursor(stacks, strlen(stacks), false));
        return perfdata_import(&(const char *){input.path}, 1, path, &import, NULL);
    }
    default:
        return perfdata_edit(path, &edit, NULL);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct original originals[FORMATS];
    struct pd_cursor in = pd_cursor(data, size, false);
    unsigned choice = pd_u8(&in), which = pd_u8(&in);
    enum action action = choice / FORMATS % ACTIONS;
    char recording[] = {(char)('1' + which % MOST_RECORDINGS), '\0'};
    struct original *original = &originals[choice % FORMATS];
    if (!original->tables.count)
        read_original(original, choice % FORMATS + 1);

    struct scratch_file file = scratch_file("db", original->bytes);
    sqlite3 *sql = open_to_change(file.path);
    change_cells(sql, original, in);
    sqlite3_close(sql);
    change_bytes(file.path, pd_left(&original->bytes) / PAGE_SIZE, in);

    perfdata_db *db = NULL;
    struct perfdata_filter filter = filter_of(recording, choice / FORMATS / ACTIONS);
    if (accepted(act(action, file.path, recording)) && action == READ &&
        accepted(perfdata_db_open(file.path, &db)))
        ask(db, &filter, which / MOST_RECORDINGS);
    perfdata_db_close(db);
    return 0;
}
