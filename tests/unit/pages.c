/* Tables that are written as pages, against twins that SQLite fills with the same rows. The pages
 * are as small as they can be, so that few rows make a deep tree. */
#include "store/write/pages.h"

#include "base/file.h"
#include "random.h"
#include "store/file/descriptor_vfs.h"

#include <endian.h>

enum { PAGE = 512, WIDTH = 4, PAGE_COUNT_AT = 28, LOCKED_AT = 1 << 30 };

struct file {
    int fd;
    struct pd_descriptor_vfs *vfs;
    sqlite3 *sql;
};

static void must(perfdata_error *error)
{
    if (error)
        fail_msg("%s", perfdata_error_message(error));
}

static struct file create_file(void)
{
    struct file file = {0};
    must(pd_scratch_file(&file.fd));
    must(pd_descriptor_vfs_open(file.fd, false, &file.vfs, &file.sql));
    must(pd_sql_run(file.sql,
                    "PRAGMA page_size = %d; PRAGMA journal_mode = OFF;"
                    "CREATE TABLE numbered (a INTEGER PRIMARY KEY, b, c, d);"
                    "CREATE TABLE keyed (a, b, c, d, PRIMARY KEY (a, b)) WITHOUT ROWID;"
                    "CREATE TABLE sorted (a, b, c, d); CREATE INDEX by_a ON sorted (a);"
                    "CREATE TABLE twin (a, b, c, d)",
                    PAGE));
    return file;
}

static void close_file(struct file file)
{
    assert_int_equal(sqlite3_close(file.sql), SQLITE_OK);
    pd_descriptor_vfs_free(file.vfs);
    close(file.fd);
}

/* Of every length, and often at the edge of one. */
static struct pd_value draw_integer(void)
{
    uint64_t bits = draw(2) ? draw(UINT64_MAX) >> draw(64) : (UINT64_C(1) << draw(64)) - draw(2);
    return pd_integer(draw(2) ? bits : -bits);
}

static struct pd_value draw_value(void)
{
    static const char text[] = "twelve bytes";
    static const uint8_t longest[3 * PAGE] = {1, [PAGE] = 2, [2 * PAGE] = 3};
    if (!draw(200))
        return draw(4) ? pd_blob(longest, draw(sizeof longest)) : pd_real(0.1);
    switch (draw(5)) {
    case 0:
        return (struct pd_value){0};
    case 1:
        return pd_string(text + draw(sizeof text));
    case 2:
        return pd_blob(text, draw(sizeof text));
    default:
        return draw_integer();
    }
}

static int64_t ask(struct file file, const char *question, const char *table)
{
    int64_t answer = -1;
    must(pd_sql_integer(file.sql, &answer, question, table));
    return answer;
}

static void fill(struct file file, size_t rows)
{
    struct pd_pages *pages = NULL;
    struct pd_btree *numbered = NULL, *keyed = NULL, *sorted = NULL;
    AUTO_FINALIZE sqlite3_stmt *insert = NULL;
    must(pd_sql_run(file.sql, "BEGIN"));
    must(pd_sql_prepare(file.sql, &insert, "INSERT INTO twin VALUES (?, ?, ?, ?)"));
    must(pd_pages_create(file.sql, &pages));
    must(pd_pages_open_table(pages, "numbered", NULL, &numbered));
    must(pd_pages_open_table(pages, "keyed", NULL, &keyed));
    must(pd_pages_open_table(pages, "sorted", "by_a", &sorted));
    for (uint64_t key = ask(file, "SELECT max(a) + 1 FROM %s", "twin"); rows--;) {
        key += 1 + (draw(50) ? 0 : draw(UINT64_C(1) << draw(36)));
        struct pd_value row[WIDTH] = {pd_integer(key), draw_integer(), draw_value(), draw_value()};
        must(pd_btree_add(numbered, row, WIDTH));
        must(pd_btree_add(keyed, row, WIDTH));
        must(pd_btree_add(sorted, row, WIDTH));
        for (int i = 0; i < WIDTH; i++)
            pd_sql_bind(insert, i + 1, row[i]);
        assert_int_equal(sqlite3_step(insert), SQLITE_DONE);
        sqlite3_reset(insert);
    }
    must(pd_pages_finish(pages));
    pd_pages_free(pages);
    must(pd_sql_run(file.sql, "COMMIT"));
}

/* The join looks up each row by its key, so it goes through the interior pages. */
static void assert_twins(struct file file, size_t rows)
{
    for (const char *const *table = (const char *const[]){"numbered", "keyed", "sorted", NULL};
         *table; table++) {
        assert_int_equal(ask(file, "SELECT count(*) FROM %s", *table), rows);
        assert_int_equal(ask(file,
                             "SELECT count(*) FROM twin t CROSS JOIN %s p "
                             "ON p.a = t.a AND p.b = t.b AND p.c IS t.c AND p.d IS t.d",
                             *table),
                         rows);
    }
}

static void check(size_t rows)
{
    struct file file = create_file();
    fill(file, rows);
    assert_twins(file, rows);
    must(pd_sql_run(file.sql,
                    "DELETE FROM numbered WHERE a %% 3; DELETE FROM keyed WHERE a %% 3;"
                    "INSERT INTO keyed SELECT a + 1, b, c, d FROM twin WHERE a %% 9 = 0"));
    assert_true(ask(file, "SELECT integrity_check = %Q FROM pragma_integrity_check", "ok"));
    close_file(file);
}

static void trees_of_one_to_three_levels(void **unused)
{
    (void)unused;
    for (size_t rows = 0; rows < 1500; rows += 1 + rows / 60)
        check(rows);
}

/* Deleting leaves gaps in the pages, and free pages, which must be used before the file grows. */
static void trees_that_are_added_to(void **unused)
{
    (void)unused;
    for (size_t trial = 0; trial < 12; trial++) {
        struct file file = create_file();
        for (size_t turn = 0; turn < 10; turn++) {
            fill(file, draw(2 << draw(11)));
            assert_twins(file, ask(file, "SELECT count(*) FROM %s", "twin"));
            assert_true(ask(file, "SELECT integrity_check = %Q FROM pragma_integrity_check", "ok"));
            long long limit = draw(1 + ask(file, "SELECT max(a) FROM %s", "twin"));
            const char *test = (const char *const[]){"< 0 *", "<", ">", "% 7 > 0 *"}[draw(4)];
            for (const char *const *table =
                     (const char *const[]){"numbered", "keyed", "sorted", "twin", NULL};
                 *table; table++)
                must(pd_sql_run(file.sql, "DELETE FROM %s WHERE a %s %lld", *table, test, limit));
        }
        close_file(file);
    }
}

static void free_pages_are_used_first(void **unused)
{
    (void)unused;
    struct file file = create_file();
    fill(file, 4000);
    int64_t pages = ask(file, "PRAGMA %s", "page_count");
    must(pd_sql_run(
        file.sql, "DELETE FROM numbered; DELETE FROM keyed; DELETE FROM sorted; DELETE FROM twin"));
    fill(file, 3000);
    assert_twins(file, 3000);
    assert_int_equal(ask(file, "PRAGMA %s", "page_count"), pages);
    assert_true(ask(file, "SELECT integrity_check = %Q FROM pragma_integrity_check", "ok"));
    close_file(file);
}

static void a_tree_that_takes_several_turns(void **unused)
{
    (void)unused;
    check(80000);
}

/* The file is made to end just short of that page, with a hole. */
static void the_page_that_sqlite_locks_stays_empty(void **unused)
{
    (void)unused;
    struct file file = create_file();
    must(pd_sql_run(file.sql, "DROP TABLE twin; CREATE TEMP TABLE twin (a, b, c, d)"));
    uint32_t count = LOCKED_AT / PAGE - 3, stored = htobe32(count);
    assert_int_equal(ftruncate(file.fd, (off_t)count * PAGE), 0);
    assert_int_equal(pwrite(file.fd, &stored, sizeof stored, PAGE_COUNT_AT), sizeof stored);
    sqlite3_db_release_memory(file.sql);
    fill(file, 3000);
    assert_twins(file, 3000);
    uint8_t found[PAGE], zeros[PAGE] = {0};
    assert_int_equal(pread(file.fd, found, PAGE, LOCKED_AT), PAGE);
    assert_memory_equal(found, zeros, PAGE);
    close_file(file);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(trees_of_one_to_three_levels),
        cmocka_unit_test(trees_that_are_added_to),
        cmocka_unit_test(free_pages_are_used_first),
        cmocka_unit_test(a_tree_that_takes_several_turns),
        cmocka_unit_test(the_page_that_sqlite_locks_stays_empty),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
