/* All that reads a database, on one whose rows were changed at will.
 *
 * The input's first byte chooses the recording and the filter, its second the question, and the
 * rest changes cells. To parse the schema takes far longer than a question, so both connections
 * stay open, and see each input as a change that another program made. */
#include "cells.h"
#include "lookaside.h"
#include "questions.h"

#include "store/file/page_format.h"

static struct original original;
static sqlite3 *writer;
static perfdata_db *db;
static int fd;

static void open_database(void)
{
    use_lookaside();
    read_original(&original, FORMATS);
    struct scratch_file file = scratch_file("db", original.bytes);
    writer = open_to_change(file.path);
    must(perfdata_db_open(file.path, &db));
    REQUIRE((fd = open(file.path, O_WRONLY | O_CLOEXEC)) >= 0);
}

/* SQLite keeps the pages that it has read for as long as the file's counter stays the same. */
static void undo_changes(void)
{
    static uint32_t counter = 1 << 16;
    counter += 2;
    uint8_t bytes[4];
    pd_store(bytes, sizeof bytes, counter, true);
    REQUIRE(pd_write_at(fd, original.bytes.at, pd_left(&original.bytes), 0) &&
            pd_write_at(fd, bytes, sizeof bytes, PD_CHANGE_COUNTER_AT) &&
            pd_write_at(fd, bytes, sizeof bytes, PD_VALID_FOR_AT));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!db)
        open_database();
    struct pd_cursor in = pd_cursor(data, size, false);
    unsigned choice = pd_u8(&in), question = pd_u8(&in);
    char recording[] = {(char)('1' + choice % MOST_RECORDINGS), '\0'};
    struct perfdata_filter filter = filter_of(recording, choice / MOST_RECORDINGS);
    if (filter.sum)
        filter.recording = "scene"; /* four of them; the target `change` sums all */
    undo_changes();
    change_cells(writer, &original, in);
    ask(db, &filter, question);
    return 0;
}
