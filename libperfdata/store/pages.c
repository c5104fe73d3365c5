#include "store/pages.h"

#include "base/bytes.h"
#include "base/cursor.h"

#include <assert.h>
#include <endian.h>

enum { BYTES_IN_TURN = 2 << 20, LONGEST_VARINT = 9, MOST_VALUES = 32 };

/* Places in the file's header. SQLite locks the page at PENDING_BYTE, and keeps nothing there. */
enum { CHANGE_COUNTER = 24, PAGE_COUNT = 28, VALID_FOR = 92, HEADER_SIZE = 100 };
enum { PENDING_BYTE = 1 << 30 };

/* The first byte of a page: a kind of tree, and a flag. Places in a page's header. */
enum { INDEX_TREE = 2, TABLE_TREE = 5, LEAF = 8 };
enum { CELL_COUNT = 3, CONTENT_START = 5, RIGHT_CHILD = 8, LEAF_HEADER = 8, INTERIOR_HEADER = 12 };

/* A page that is being filled. Pointers to its cells grow up, and the cells down from its end. */
struct page {
    uint8_t *bytes;
    size_t pointers_end, content_start;
    size_t last_size; /* of the last cell */
};

/* The pages of one level of a tree, and the key that stands between each and the next. */
struct level {
    VEC(uint32_t) pages;
    VEC(size_t) key_ends; /* in `keys` */
    pd_bytes keys;
};

struct pd_btree {
    struct pd_pages *owner;
    uint32_t root;
    int rowid_column;
    int64_t last_rowid;
    struct page page;
    struct level level; /* the highest so far */
};

struct pd_pages {
    sqlite3 *sql;
    sqlite3_file *file;
    size_t page_size;
    VEC(struct pd_btree *) trees;
    pd_bytes waiting;              /* whole pages, which have no number yet */
    VEC(struct level *) levels_of; /* each of those */
};

static void free_level(struct level *level)
{
    VEC_FREE(&level->pages);
    VEC_FREE(&level->key_ends);
    VEC_FREE(&level->keys);
}

static perfdata_error *check_io(int status)
{
    return status ? pd_error(PERFDATA_ERROR_SYSTEM,
                             "cannot write the database: %s; check that its disk has free space",
                             sqlite3_errstr(status))
                  : NULL;
}

static perfdata_error *write_at(const struct pd_pages *pages, const uint8_t *bytes, size_t size,
                                int64_t offset)
{
    return check_io(pages->file->pMethods->xWrite(pages->file, bytes, (int)size, offset));
}

static int64_t offset_of(const struct pd_pages *pages, uint32_t page)
{
    return ((int64_t)page - 1) * (int64_t)pages->page_size;
}

static perfdata_error *append_waiting(struct pd_pages *pages, uint32_t *last_page)
{
    size_t size = pages->page_size, count = pages->levels_of.count;
    uint32_t locked = PENDING_BYTE / size + 1;
    if (*last_page > INT32_MAX - count)
        return check_io(SQLITE_FULL);
    for (size_t done = 0, run; done < count; done += run) {
        *last_page += *last_page + 1 == locked;
        run = *last_page < locked ? MIN(count - done, locked - 1 - *last_page) : count - done;
        TRY(write_at(pages, pages->waiting.items + done * size, run * size,
                     offset_of(pages, *last_page + 1)));
        for (size_t i = 0; i < run; i++)
            TRY(VEC_PUSH(&pages->levels_of.items[done + i]->pages, ++*last_page));
    }
    pages->waiting.count = pages->levels_of.count = 0;
    return NULL;
}

/* Writes the waiting pages, and the root of a tree unless that is NULL. The change counter tells
 * SQLite to forget the pages that it has cached. */
static perfdata_error *take_turn(struct pd_pages *pages, const struct pd_btree *rooted)
{
    uint8_t header[HEADER_SIZE];
    TRY(pd_sql_run(pages->sql, "COMMIT"));
    TRY(check_io(pages->file->pMethods->xRead(pages->file, header, sizeof header, 0)));
    uint32_t last_page = pd_load(&header[PAGE_COUNT], 4, !HOST_IS_BIG_ENDIAN);
    uint32_t change = pd_load(&header[CHANGE_COUNTER], 4, !HOST_IS_BIG_ENDIAN) + 1;
    TRY(append_waiting(pages, &last_page));
    if (rooted)
        TRY(write_at(pages, rooted->page.bytes, pages->page_size, offset_of(pages, rooted->root)));
    pd_store(&header[PAGE_COUNT], 4, last_page, true);
    pd_store(&header[CHANGE_COUNTER], 4, change, true);
    pd_store(&header[VALID_FOR], 4, change, true);
    TRY(write_at(pages, header, sizeof header, 0));
    return pd_sql_run(pages->sql, "BEGIN");
}

static void clear_page(struct pd_btree *tree, bool is_leaf)
{
    struct page *page = &tree->page;
    memset(page->bytes, 0, INTERIOR_HEADER);
    page->bytes[0] = (tree->rowid_column < 0 ? INDEX_TREE : TABLE_TREE) | (is_leaf ? LEAF : 0);
    page->pointers_end = is_leaf ? LEAF_HEADER : INTERIOR_HEADER;
    page->content_start = tree->owner->page_size;
}

static bool has_room(const struct page *page, size_t size)
{
    return page->pointers_end + 2 + size <= page->content_start;
}

/* Returns where to put it. */
static uint8_t *add_cell(struct page *page, size_t size)
{
    page->content_start -= page->last_size = size;
    pd_store(&page->bytes[page->pointers_end], 2, page->content_start, true);
    page->pointers_end += 2;
    return &page->bytes[page->content_start];
}

/* The cell stays readable until the page is sealed. */
static const uint8_t *remove_last_cell(struct page *page)
{
    page->pointers_end -= 2;
    page->content_start += page->last_size;
    return &page->bytes[page->content_start - page->last_size];
}

static void seal_page(struct page *page)
{
    size_t header = page->bytes[0] & LEAF ? LEAF_HEADER : INTERIOR_HEADER;
    pd_store(&page->bytes[CELL_COUNT], 2, (page->pointers_end - header) / 2, true);
    pd_store(&page->bytes[CONTENT_START], 2, page->content_start, true);
    memset(&page->bytes[page->pointers_end], 0, page->content_start - page->pointers_end);
}

static perfdata_error *add_key(struct level *level, const uint8_t *key, size_t size)
{
    TRY(pd_append_bytes(&level->keys, key, size));
    return VEC_PUSH(&level->key_ends, level->keys.count);
}

/* Adds the page to the tree's highest level, and clears it for the next. */
static perfdata_error *close_page(struct pd_btree *tree)
{
    struct pd_pages *pages = tree->owner;
    seal_page(&tree->page);
    TRY(pd_append_bytes(&pages->waiting, tree->page.bytes, pages->page_size));
    TRY(VEC_PUSH(&pages->levels_of, &tree->level));
    clear_page(tree, tree->page.bytes[0] & LEAF);
    return pages->waiting.count < BYTES_IN_TURN ? NULL : take_turn(pages, NULL);
}

/* SQLite's own kind of varint, highest bits first. The number is below 2^56, as sizes and ids are.
 */
static inline size_t put_varint(uint8_t *to, uint64_t number)
{
    size_t size = howmany(64 - __builtin_clzll(number | 1), 7);
    to[size - 1] = number & 0x7f;
    for (size_t i = size - 1; i--;)
        to[i] = (number >>= 7) | 0x80;
    return size;
}

/* Puts an integer in as few bytes as a record allows, and returns its serial type. It may write to
 * all of the next eight. */
static inline unsigned put_integer(uint8_t **at, int64_t number)
{
    static const uint8_t sizes[] = {1, 2, 3, 4, 6, 6, 8, 8}, types[] = {1, 2, 3, 4, 5, 5, 6, 6};
    if (number == 0 || number == 1)
        return 8 + (unsigned)number;
    unsigned extra_bytes = (63 - __builtin_clrsbll(number)) / 8;
    uint64_t bytes = htobe64((uint64_t)number << 8 * (8 - sizes[extra_bytes]));
    memcpy(*at, &bytes, sizeof bytes);
    *at += sizes[extra_bytes];
    return types[extra_bytes];
}

/* A record is its header, which has its own size and a type for each value, and then the values. */
struct record {
    uint8_t header[1 + 3 * MOST_VALUES], body[(1 << 13) + 8 * MOST_VALUES];
    size_t header_size, body_size;
};

static void encode(struct record *record, const struct pd_value *row, size_t width,
                   int rowid_column)
{
    uint8_t *type = &record->header[1], *at = record->body;
    for (size_t i = 0; i < width; i++) {
        struct pd_value value = row[i];
        if (!value.type || (int)i == rowid_column) {
            *type++ = 0;
        } else if (value.type == PD_INTEGER) {
            *type++ = put_integer(&at, value.integer);
        } else {
            bool is_text = value.type == PD_TEXT;
            size_t size = is_text ? strlen(value.text) : value.size;
            assert(value.type != PD_REAL && at - record->body + size <= 1 << 13);
            type += put_varint(type, 12 + 2 * size + is_text);
            at = mempcpy(at, is_text ? (const void *)value.text : value.bytes, size);
        }
    }
    record->header[0] = record->header_size = type - record->header;
    record->body_size = at - record->body;
}

/* A table's leaves keep all its rows, and the last rowid stands for a leaf. Without rowids, the row
 * between two leaves moves up itself. */
static perfdata_error *close_leaf(struct pd_btree *tree)
{
    uint8_t rowid[LONGEST_VARINT];
    TRY(tree->rowid_column < 0
            ? add_key(&tree->level, remove_last_cell(&tree->page), tree->page.last_size)
            : add_key(&tree->level, rowid, put_varint(rowid, tree->last_rowid)));
    return close_page(tree);
}

perfdata_error *pd_btree_add(struct pd_btree *tree, const struct pd_value *row, size_t width)
{
    struct record record;
    assert(width <= MOST_VALUES);
    encode(&record, row, width, tree->rowid_column);
    size_t size = record.header_size + record.body_size;
    assert(size < tree->owner->page_size / 8);
    if (!has_room(&tree->page, size + (size_t)2 * LONGEST_VARINT))
        TRY(close_leaf(tree));

    uint8_t start[2 * LONGEST_VARINT];
    size_t start_size = put_varint(start, size);
    if (tree->rowid_column >= 0) {
        assert(row[tree->rowid_column].integer > tree->last_rowid);
        tree->last_rowid = row[tree->rowid_column].integer;
        start_size += put_varint(start + start_size, tree->last_rowid);
    }
    uint8_t *at = add_cell(&tree->page, start_size + size);
    at = mempcpy(at, start, start_size);
    at = mempcpy(at, record.header, record.header_size);
    memcpy(at, record.body, record.body_size);
    return NULL;
}

/* An interior cell is a child and the key after it. A page's last child has no cell, and its key
 * moves up. The level's last page is left open. */
static perfdata_error *add_level(struct pd_btree *tree)
{
    TRY(close_page(tree));
    TRY(take_turn(tree->owner, NULL));
    AUTO(free_level) struct level below = tree->level;
    tree->level = (struct level){0};
    struct page *page = &tree->page;
    clear_page(tree, false);
    for (size_t i = 0, start = 0; i < below.key_ends.count; start = below.key_ends.items[i++]) {
        size_t key_size = below.key_ends.items[i] - start;
        if (!has_room(page, 4 + key_size)) {
            const uint8_t *last = remove_last_cell(page);
            memcpy(&page->bytes[RIGHT_CHILD], last, 4);
            TRY(add_key(&tree->level, last + 4, page->last_size - 4));
            TRY(close_page(tree));
        }
        uint8_t *cell = add_cell(page, 4 + key_size);
        pd_store(cell, 4, below.pages.items[i], true);
        memcpy(cell + 4, below.keys.items + start, key_size);
    }
    pd_store(&page->bytes[RIGHT_CHILD], 4, *VEC_LAST(&below.pages), true);
    return NULL;
}

perfdata_error *pd_pages_finish(struct pd_pages *pages)
{
    VEC_FOREACH (tree, &pages->trees) {
        while ((*tree)->level.key_ends.count)
            TRY(add_level(*tree));
        seal_page(&(*tree)->page);
        TRY(take_turn(pages, *tree));
    }
    return NULL;
}

perfdata_error *pd_pages_open_table(struct pd_pages *pages, const char *name, int rowid_column,
                                    struct pd_btree **result)
{
    int64_t root = 0;
    TRY(pd_sql_integer(pages->sql, &root, "SELECT rootpage FROM main.sqlite_schema WHERE name = %Q",
                       name));
    assert(root > 1);
    TRY(VEC_RESERVE(&pages->trees, pages->trees.count + 1));
    struct pd_btree *tree = malloc(sizeof *tree + pages->page_size);
    TRY_ALLOC(tree);
    *tree = (struct pd_btree){.owner = pages,
                              .root = root,
                              .rowid_column = rowid_column,
                              .page.bytes = (uint8_t *)(tree + 1)};
    clear_page(tree, true);
    *result = pages->trees.items[pages->trees.count++] = tree;
    return NULL;
}

perfdata_error *pd_pages_create(sqlite3 *sql, struct pd_pages **result)
{
    int64_t page_size = 0;
    TRY(pd_sql_integer(sql, &page_size, "PRAGMA main.page_size"));
    struct pd_pages *pages = *result = calloc(1, sizeof *pages);
    TRY_ALLOC(pages);
    pages->sql = sql;
    pages->page_size = page_size;
    return check_io(sqlite3_file_control(sql, "main", SQLITE_FCNTL_FILE_POINTER, &pages->file));
}

void pd_pages_free(struct pd_pages *pages)
{
    if (!pages)
        return;
    VEC_FOREACH (tree, &pages->trees) {
        free_level(&(*tree)->level);
        free(*tree);
    }
    VEC_FREE(&pages->trees);
    VEC_FREE(&pages->waiting);
    VEC_FREE(&pages->levels_of);
    free(pages);
}
