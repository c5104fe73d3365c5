#include "store/file/page_file.h"

#include "store/file/page_format.h"

/* SQLite locks the page at this byte, and keeps nothing there. */
enum { PENDING_BYTE = 1 << 30 };

/* Places in a trunk page of the list of free pages. */
enum { NEXT_TRUNK_AT = 0, LEAF_COUNT_AT = 4, LEAVES_AT = 8 };

enum { NEWEST_SCHEMA_FORMAT = 4, UTF_8 = 1 };

static uint32_t get(const uint8_t *page, size_t place)
{
    return pd_load(page + place, 4, !HOST_IS_BIG_ENDIAN);
}

static void set(uint8_t *page, size_t place, uint32_t value)
{
    pd_store(page + place, 4, value, true);
}

static perfdata_error *check_io(int status)
{
    if (status == SQLITE_IOERR_NOMEM)
        TRY_ALLOC(NULL);
    return status ? pd_error(PERFDATA_ERROR_SYSTEM,
                             "cannot write the database: %s; check that its disk has free space",
                             sqlite3_errstr(status))
                  : NULL;
}

static perfdata_error *read_at(const struct pd_page_file *file, uint32_t number, uint8_t *bytes)
{
    return check_io(file->file->pMethods->xRead(file->file, bytes, (int)file->page_size,
                                                (number - 1) * (int64_t)file->page_size));
}

static perfdata_error *check_number(const struct pd_page_file *file, uint32_t number)
{
    return number < 2 || number > get(file->first_page, PD_PAGE_COUNT_AT)
               ? pd_damaged("it has no page %u", number)
               : NULL;
}

perfdata_error *pd_read_page(const struct pd_page_file *file, uint32_t number, uint8_t *bytes)
{
    TRY(check_number(file, number));
    return read_at(file, number, bytes);
}

perfdata_error *pd_write_pages(const struct pd_page_file *file, const uint8_t *bytes,
                               const uint32_t *numbers, size_t count)
{
    for (size_t first = 0, end; first < count; first = end) {
        for (end = first + 1; end < count && numbers[end] == numbers[end - 1] + 1;)
            end++;
        TRY(check_io(file->file->pMethods->xWrite(
            file->file, bytes + first * file->page_size, (int)((end - first) * file->page_size),
            (numbers[first] - 1) * (int64_t)file->page_size)));
    }
    return NULL;
}

perfdata_error *pd_page_turn_begin(struct pd_page_file *file)
{
    TRY(pd_sql_run(file->sql, "COMMIT"));
    file->trunk_number = 0;
    return read_at(file, 1, file->first_page);
}

/* The change counter tells SQLite to forget the pages that it has cached. */
perfdata_error *pd_page_turn_end(struct pd_page_file *file)
{
    uint32_t change = get(file->first_page, PD_CHANGE_COUNTER_AT) + 1;
    set(file->first_page, PD_CHANGE_COUNTER_AT, change);
    set(file->first_page, PD_VALID_FOR_AT, change);
    TRY(pd_write_pages(file, file->trunk, &file->trunk_number, file->trunk_number != 0));
    TRY(pd_write_pages(file, file->first_page, &(uint32_t){1}, 1));
    return pd_sql_run(file->sql, "BEGIN");
}

/* A trunk is itself the last of its pages to be taken. */
static perfdata_error *take_free_page(struct pd_page_file *file, uint32_t *number)
{
    uint8_t *header = file->first_page;
    if (!file->trunk_number)
        TRY(pd_read_page(file, file->trunk_number = get(header, PD_FREELIST_AT), file->trunk));
    uint32_t leaves = get(file->trunk, LEAF_COUNT_AT);
    if (leaves > (file->page_size - LEAVES_AT) / 4)
        return pd_damaged("its list of %s is wrong", "free pages");
    set(header, PD_FREE_COUNT_AT, get(header, PD_FREE_COUNT_AT) - 1);
    if (leaves) {
        set(file->trunk, LEAF_COUNT_AT, leaves - 1);
        return check_number(file, *number = get(file->trunk, LEAVES_AT + 4 * (leaves - 1)));
    }
    set(header, PD_FREELIST_AT, get(file->trunk, NEXT_TRUNK_AT));
    *number = file->trunk_number;
    file->trunk_number = 0;
    return NULL;
}

perfdata_error *pd_allocate_page(struct pd_page_file *file, uint32_t *number)
{
    if (file->spare.count) {
        *number = file->spare.items[--file->spare.count];
        return NULL;
    }
    if (get(file->first_page, PD_FREE_COUNT_AT))
        return take_free_page(file, number);
    uint32_t last = get(file->first_page, PD_PAGE_COUNT_AT);
    if (last >= INT32_MAX - 1)
        return check_io(SQLITE_FULL);
    *number = last + 1 + (last == PENDING_BYTE / file->page_size);
    set(file->first_page, PD_PAGE_COUNT_AT, *number);
    return NULL;
}

/* The header's count of pages is sure only if a release of SQLite since 3.7 wrote it last. */
perfdata_error *pd_page_file_open(struct pd_page_file *file, sqlite3 *sql, bool *is_plain)
{
    int64_t page_size = 0, pages = 0;
    TRY(pd_sql_integer(sql, &page_size, "PRAGMA main.page_size"));
    TRY(pd_sql_integer(sql, &pages, "PRAGMA main.page_count"));
    *file = (struct pd_page_file){.sql = sql, .page_size = page_size};
    TRY_ALLOC(file->first_page = malloc(2 * page_size));
    file->trunk = file->first_page + page_size;
    TRY(check_io(sqlite3_file_control(sql, "main", SQLITE_FCNTL_FILE_POINTER, &file->file)));
    TRY(pd_page_turn_begin(file));
    const uint8_t *header = file->first_page;
    *is_plain = !header[PD_RESERVED_AT] && !get(header, PD_AUTO_VACUUM_AT) &&
                get(header, PD_ENCODING_AT) == UTF_8 && get(header, PD_PAGE_COUNT_AT) == pages &&
                get(header, PD_SCHEMA_FORMAT_AT) == NEWEST_SCHEMA_FORMAT;
    return pd_sql_run(sql, "BEGIN");
}

void pd_page_file_close(struct pd_page_file *file)
{
    free(TAKE(file->first_page));
    VEC_FREE(&file->spare);
}
