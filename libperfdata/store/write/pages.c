#include "store/write/pages.h"

#include "base/cursor.h"

#include <assert.h>
#include <endian.h>

enum { BYTES_IN_TURN = 1 << 20, LONGEST_VARINT = 9, MOST_VALUES = 32 };

/* Places in the file's header. SQLite locks the page at PENDING_BYTE, and keeps nothing there. */
enum { CHANGE_COUNTER = 24, PAGE_COUNT = 28, VALID_FOR = 92, HEADER_SIZE = 100 };
enum { PENDING_BYTE = 1 << 30 };

/* The first byte of a page: a kind of tree, and a flag. Places in a page's header. */
enum { INDEX_TREE = 2, TABLE_TREE = 5, LEAF = 8 };
enum { CELL_COUNT = 3, CONTENT_START = 5, RIGHT_CHILD = 8, LEAF_HEADER = 8, INTERIOR_HEADER = 12 };

/* A page that is being filled. Its cells are written one after another, and go to the page's end
 * when it is sealed. There is room for one more than fit. */
struct page {
    uint8_t *cells;
    uint16_t *starts; /* of each, in `cells` */
    size_t count, size;
    uint8_t kind; /* its first byte */
    uint32_t right_child;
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
    struct pd_page_key key;
    int64_t last_rowid;
    struct pd_btree *index; /* of the first column, or NULL */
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

static size_t header_size(const struct page *page)
{
    return page->kind & LEAF ? LEAF_HEADER : INTERIOR_HEADER;
}

/* Puts the page after those that wait, without counting it among them. */
static perfdata_error *seal(struct pd_pages *pages, const struct page *page)
{
    TRY(VEC_RESERVE(&pages->waiting, BYTES_IN_TURN + pages->page_size));
    uint8_t *bytes = pages->waiting.items + pages->waiting.count, *at = bytes + header_size(page);
    size_t content_start = pages->page_size - page->size;
    memset(bytes, 0, content_start);
    bytes[0] = page->kind;
    pd_store(&bytes[CELL_COUNT], 2, page->count, true);
    pd_store(&bytes[CONTENT_START], 2, content_start, true);
    if (!(page->kind & LEAF))
        pd_store(&bytes[RIGHT_CHILD], 4, page->right_child, true);
    for (size_t i = 0; i < page->count; i++)
        memcpy(at + 2 * i, &(uint16_t){htobe16(content_start + page->starts[i])}, 2);
    memcpy(bytes + content_start, page->cells, page->size);
    return NULL;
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
    if (rooted) {
        TRY(seal(pages, &rooted->page));
        TRY(write_at(pages, pages->waiting.items, pages->page_size,
                     offset_of(pages, rooted->root)));
    }
    pd_store(&header[PAGE_COUNT], 4, last_page, true);
    pd_store(&header[CHANGE_COUNTER], 4, change, true);
    pd_store(&header[VALID_FOR], 4, change, true);
    TRY(write_at(pages, header, sizeof header, 0));
    return pd_sql_run(pages->sql, "BEGIN");
}

static bool has_room(const struct pd_btree *tree, size_t size)
{
    const struct page *page = &tree->page;
    return header_size(page) + 2 * (page->count + 1) + page->size + size <= tree->owner->page_size;
}

/* It has been written after the others. */
static void add_cell(struct page *page, size_t size)
{
    page->starts[page->count++] = page->size;
    page->size += size;
}

/* Returns its size. It stays readable after the others. */
static size_t remove_last_cell(struct page *page)
{
    size_t size = page->size - page->starts[--page->count];
    page->size -= size;
    return size;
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
    TRY(seal(pages, &tree->page));
    TRY(VEC_PUSH(&pages->levels_of, &tree->level));
    pages->waiting.count += pages->page_size;
    tree->page.count = tree->page.size = 0;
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

/* Puts a varint where one byte was left for it, before others that end at `*end`. */
static inline size_t fill_in(uint8_t *at, uint8_t **end, uint64_t number)
{
    if (number < 0x80) {
        *at = number;
        return 1;
    }
    uint8_t bytes[LONGEST_VARINT];
    size_t size = put_varint(bytes, number);
    memmove(at + size, at + 1, *end - (at + 1));
    memcpy(at, bytes, size);
    *end += size - 1;
    return size;
}

/* A record is its header, which has its own size and a type for each value, and then the values.
 * Returns its end. */
static inline uint8_t *put_record(uint8_t *record, const struct pd_value *row, size_t width,
                                  const struct pd_btree *tree)
{
    uint8_t *type = record + 1, *at = type + width;
    size_t rowid_column = tree->key.kind == PD_KEY_ROWID_COLUMN ? tree->key.column : SIZE_MAX;
    for (size_t i = 0; i < width; i++) {
        if (row[i].type == PD_INTEGER && i != rowid_column) {
            *type++ = put_integer(&at, row[i].integer);
        } else if (row[i].type <= PD_INTEGER) {
            *type++ = 0;
        } else {
            bool is_text = row[i].type == PD_TEXT;
            size_t size = is_text ? strlen(row[i].text) : row[i].size;
            assert(row[i].type != PD_REAL && at - record + size < tree->owner->page_size / 8);
            type += fill_in(type, &at, 12 + 2 * size + is_text);
            at = mempcpy(at, is_text ? (const void *)row[i].text : row[i].bytes, size);
        }
    }
    *record = type - record;
    return at;
}

/* A table's leaves keep all its rows, and the last rowid stands for a leaf. Without rowids, the row
 * between two leaves moves up itself. The cell that did not fit begins the next leaf. */
static perfdata_error *close_leaf(struct pd_btree *tree, size_t next_size)
{
    struct page *page = &tree->page;
    const uint8_t *next = page->cells + page->size;
    uint8_t rowid[LONGEST_VARINT];
    if (tree->key.kind == PD_KEY_FIRST_COLUMNS) {
        size_t size = remove_last_cell(page);
        TRY(add_key(&tree->level, page->cells + page->size, size));
    } else {
        TRY(add_key(&tree->level, rowid, put_varint(rowid, tree->last_rowid)));
    }
    TRY(close_page(tree));
    memmove(page->cells, next, next_size);
    return NULL;
}

perfdata_error *pd_btree_add(struct pd_btree *tree, const struct pd_value *row, size_t width)
{
    int64_t rowid = tree->key.kind == PD_KEY_ROWID_COLUMN ? row[tree->key.column].integer
                                                          : tree->last_rowid + 1;
    assert(width <= MOST_VALUES && rowid > tree->last_rowid);
    uint8_t *cell = tree->page.cells + tree->page.size, *record = cell + 1;
    if (tree->key.kind != PD_KEY_FIRST_COLUMNS)
        record += put_varint(record, rowid);
    uint8_t *end = put_record(record, row, width, tree);
    fill_in(cell, &end, end - record);
    if (!has_room(tree, end - cell))
        TRY(close_leaf(tree, end - cell));
    add_cell(&tree->page, end - cell);
    tree->last_rowid = rowid;
    if (!tree->index)
        return NULL;
    return pd_btree_add(tree->index, (struct pd_value[]){row[0], pd_integer(rowid)}, 2);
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
    page->kind &= ~LEAF;
    for (size_t i = 0, start = 0; i < below.key_ends.count; start = below.key_ends.items[i++]) {
        size_t key_size = below.key_ends.items[i] - start;
        if (!has_room(tree, 4 + key_size)) {
            size_t size = remove_last_cell(page);
            const uint8_t *last = page->cells + page->size;
            page->right_child = pd_load(last, 4, !HOST_IS_BIG_ENDIAN);
            TRY(add_key(&tree->level, last + 4, size - 4));
            TRY(close_page(tree));
        }
        pd_store(page->cells + page->size, 4, below.pages.items[i], true);
        memcpy(page->cells + page->size + 4, below.keys.items + start, key_size);
        add_cell(page, 4 + key_size);
    }
    page->right_child = *VEC_LAST(&below.pages);
    return NULL;
}

perfdata_error *pd_pages_finish(struct pd_pages *pages)
{
    VEC_FOREACH (tree, &pages->trees) {
        while ((*tree)->level.key_ends.count)
            TRY(add_level(*tree));
        TRY(take_turn(pages, *tree));
    }
    return NULL;
}

perfdata_error *pd_pages_open_table(struct pd_pages *pages, const char *name,
                                    struct pd_page_key key, struct pd_btree **result)
{
    int64_t root = 0;
    TRY(pd_sql_integer(pages->sql, &root, "SELECT rootpage FROM main.sqlite_schema WHERE name = %Q",
                       name));
    assert(root > 1);
    TRY(VEC_RESERVE(&pages->trees, pages->trees.count + 1));
    size_t size = pages->page_size;
    struct pd_btree *tree = malloc(sizeof *tree + 3 * size);
    TRY_ALLOC(tree);
    *tree = (struct pd_btree){
        .owner = pages,
        .root = root,
        .key = key,
        .page = {.starts = (uint16_t *)(tree + 1),
                 .cells = (uint8_t *)(tree + 1) + size,
                 .kind = (key.kind == PD_KEY_FIRST_COLUMNS ? INDEX_TREE : TABLE_TREE) | LEAF}};
    *result = pages->trees.items[pages->trees.count++] = tree;
    if (!key.index)
        return NULL;
    return pd_pages_open_table(pages, key.index, (struct pd_page_key){.kind = PD_KEY_FIRST_COLUMNS},
                               &tree->index);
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
