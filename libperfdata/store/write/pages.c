#include "store/write/pages.h"

#include "store/file/page_file.h"
#include "store/file/page_format.h"

#include <assert.h>
#include <endian.h>

enum { BYTES_IN_TURN = 1 << 20, LONGEST_VARINT = 9, MOST_VALUES = 24, LONGEST_KEY = 3 };

/* Places in a page's header. */
enum { CELL_COUNT = 3, CONTENT_START = 5, RIGHT_CHILD = 8, LEAF_HEADER = 8, INTERIOR_HEADER = 12 };

/* What a cell takes at most, but for its texts and blobs. Its record's header has under 128 bytes
 * unless those are long. */
enum { LONGEST_CELL = (2 * MOST_VALUES + 4) * LONGEST_VARINT };

/* Ids below this have varints of at most eight bytes, with room for a recording's. */
#define HIGHEST_ID (INT64_C(1) << 55)

/* A page that is being filled. Its cells are written one after another, and go to the page's end
 * when it is sealed. There is room for one more than fit. */
struct page {
    pd_bytes cells;
    uint16_t *starts; /* of each, in `cells` */
    size_t count;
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
    const char *name;
    /* The last page of each level as it was, from the root. Those that were read again are gone. */
    VEC(uint32_t) edge;
    uint32_t root;
    size_t rowid_column, key_columns; /* SIZE_MAX and 0 where it has none */
    int64_t last_rowid, last_key[LONGEST_KEY];
    struct pd_btree *index; /* of the first column, or NULL */
    struct page page;
    struct level level; /* the highest so far */
};

struct pd_pages {
    struct pd_page_file file;
    bool is_plain;
    VEC(struct pd_btree *) trees;
    pd_bytes waiting;              /* whole pages, which have no number yet */
    VEC(struct level *) levels_of; /* each of those */
    VEC(uint32_t) numbers;
    uint8_t *scratch; /* a page */
};

static void free_level(struct level *level)
{
    VEC_FREE(&level->pages);
    VEC_FREE(&level->key_ends);
    VEC_FREE(&level->keys);
}

static size_t header_size(const struct page *page)
{
    return page->kind & PD_LEAF ? LEAF_HEADER : INTERIOR_HEADER;
}

static void seal(const struct pd_pages *pages, const struct page *page, uint8_t *bytes)
{
    uint8_t *at = bytes + header_size(page);
    size_t content_start = pages->file.page_size - page->cells.count;
    memset(bytes, 0, content_start);
    bytes[0] = page->kind;
    pd_store(&bytes[CELL_COUNT], 2, page->count, true);
    pd_store(&bytes[CONTENT_START], 2, content_start, true);
    if (!(page->kind & PD_LEAF))
        pd_store(&bytes[RIGHT_CHILD], 4, page->right_child, true);
    for (size_t i = 0; i < page->count; i++)
        memcpy(at + 2 * i, &(uint16_t){htobe16(content_start + page->starts[i])}, 2);
    memcpy(bytes + content_start, page->cells.items, page->cells.count);
}

/* In a turn. */
static perfdata_error *write_waiting(struct pd_pages *pages)
{
    size_t count = pages->levels_of.count;
    TRY(VEC_EXTEND(&pages->numbers, count));
    for (size_t i = 0; i < count; i++) {
        TRY(pd_allocate_page(&pages->file, &pages->numbers.items[i]));
        TRY(VEC_PUSH(&pages->levels_of.items[i]->pages, pages->numbers.items[i]));
    }
    pages->waiting.count = pages->levels_of.count = 0;
    return pd_write_pages(&pages->file, pages->waiting.items, pages->numbers.items, count);
}

static bool has_room(const struct pd_btree *tree, size_t size)
{
    const struct page *page = &tree->page;
    return header_size(page) + 2 * (page->count + 1) + page->cells.count + size <=
           tree->owner->file.page_size;
}

static uint8_t *next_cell(const struct page *page)
{
    return page->cells.items + page->cells.count;
}

/* It has been written after the others. */
static void add_cell(struct page *page, size_t size)
{
    page->starts[page->count++] = page->cells.count;
    page->cells.count += size;
}

/* Returns its size. It stays readable after the others. */
static size_t remove_last_cell(struct page *page)
{
    size_t size = page->cells.count - page->starts[--page->count];
    page->cells.count -= size;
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
    TRY(VEC_RESERVE(&pages->waiting,
                    MAX(pages->waiting.count, (size_t)BYTES_IN_TURN) + pages->file.page_size));
    TRY(VEC_PUSH(&pages->levels_of, &tree->level));
    seal(pages, &tree->page, pages->waiting.items + pages->waiting.count);
    pages->waiting.count += pages->file.page_size;
    tree->page.count = tree->page.cells.count = 0;
    return NULL;
}

/* The number is below 2^56, as sizes and ids are. */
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

/* Makes room for a long value, and for the rest of the cell after it. */
static perfdata_error *make_room(struct page *page, const struct pd_value *row, size_t width)
{
    size_t size = LONGEST_CELL;
    for (size_t i = 0; i < width; i++)
        if (row[i].type >= PD_TEXT)
            size += row[i].type == PD_TEXT ? strlen(row[i].text) : row[i].size;
    return VEC_RESERVE(&page->cells, page->cells.count + size);
}

static uint8_t *put_other(uint8_t **type, uint8_t *at, const struct pd_value *value)
{
    enum { REAL_TYPE = 7, FIRST_BLOB_TYPE = 12 };
    if (value->type == PD_REAL) {
        uint64_t bits;
        memcpy(&bits, &value->real, sizeof bits);
        *(*type)++ = REAL_TYPE;
        return mempcpy(at, &(uint64_t){htobe64(bits)}, sizeof bits);
    }
    bool is_text = value->type == PD_TEXT;
    size_t size = is_text ? strlen(value->text) : value->size;
    *type += fill_in(*type, &at, FIRST_BLOB_TYPE + 2 * size + is_text);
    return size ? mempcpy(at, is_text ? (const void *)value->text : value->bytes, size) : at;
}

/* A record is its header, which has its own size and a type for each value, and then the values.
 * Returns its end. */
static inline uint8_t *put_record(uint8_t *record, const struct pd_value *row, size_t width,
                                  size_t rowid_column)
{
    uint8_t *type = record + 1, *at = type + width;
    for (size_t i = 0; i < width; i++) {
        if (row[i].type == PD_INTEGER && i != rowid_column) {
            *type++ = put_integer(&at, row[i].integer);
        } else if (row[i].type <= PD_INTEGER) {
            *type++ = 0;
        } else {
            uint8_t *next = type; /* a copy, so that `type` can stay in a register */
            at = put_other(&next, at, &row[i]);
            type = next;
        }
    }
    *record = type - record;
    return at;
}

/* Moves the bytes from `rest` to `*end` into a chain of pages, and puts its number there. */
static perfdata_error *write_overflow(struct pd_pages *pages, uint8_t *rest, uint8_t **end)
{
    struct pd_page_file *file = &pages->file;
    size_t room = file->page_size - 4;
    uint32_t first = 0;
    TRY(pd_page_turn_begin(file));
    TRY(pd_allocate_page(file, &first));
    uint32_t number = first;
    for (const uint8_t *at = rest; number; at += room) {
        size_t left = *end - at;
        uint32_t next = 0;
        if (left > room)
            TRY(pd_allocate_page(file, &next));
        pd_store(memset(pages->scratch, 0, file->page_size), 4, next, true);
        memcpy(pages->scratch + 4, at, MIN(left, room));
        TRY(pd_write_pages(file, pages->scratch, &number, 1));
        number = next;
    }
    pd_store(rest, 4, first, true);
    *end = rest + 4;
    return pd_page_turn_end(file);
}

/* A table's leaves keep all its rows, and the last rowid stands for a leaf. Without rowids, the row
 * between two leaves moves up itself. The cell that did not fit begins the next leaf. */
static perfdata_error *close_leaf(struct pd_btree *tree, size_t next_size)
{
    struct pd_pages *pages = tree->owner;
    struct page *page = &tree->page;
    const uint8_t *next = next_cell(page);
    uint8_t rowid[LONGEST_VARINT];
    if (tree->key_columns) {
        size_t size = remove_last_cell(page);
        TRY(add_key(&tree->level, next_cell(page), size));
    } else {
        TRY(add_key(&tree->level, rowid, put_varint(rowid, tree->last_rowid)));
    }
    TRY(close_page(tree));
    memmove(page->cells.items, next, next_size);
    if (pages->waiting.count < BYTES_IN_TURN)
        return NULL;
    TRY(pd_page_turn_begin(&pages->file));
    TRY(write_waiting(pages));
    return pd_page_turn_end(&pages->file);
}

/* Keeps the row's key, and returns whether it is above the one before. */
static bool key_rises(struct pd_btree *tree, const struct pd_value *row)
{
    int order = 0;
    for (size_t i = 0; i < tree->key_columns; i++) {
        if (row[i].type != PD_INTEGER)
            return false;
        order =
            order ?: (row[i].integer > tree->last_key[i]) - (row[i].integer < tree->last_key[i]);
        tree->last_key[i] = row[i].integer;
    }
    return order > 0;
}

perfdata_error *pd_btree_add(struct pd_btree *tree, const struct pd_value *row, size_t width)
{
    struct page *page = &tree->page;
    int64_t rowid =
        tree->rowid_column < width ? pd_integer_of(row[tree->rowid_column]) : tree->last_rowid + 1;
    assert(width <= MOST_VALUES);
    if (tree->key_columns ? !key_rises(tree, row) : rowid <= tree->last_rowid)
        return pd_damaged("the rows of %s are out of order", tree->name);
    TRY(make_room(page, row, width));
    uint8_t *cell = next_cell(page), *record = cell + 1;
    if (!tree->key_columns)
        record += put_varint(record, rowid);
    uint8_t *end = put_record(record, row, width, tree->rowid_column);
    size_t payload = end - record;
    fill_in(cell, &end, payload);
    size_t in_cell = pd_bytes_in_cell(tree->owner->file.page_size, page->kind, payload);
    if (in_cell < payload) {
        uint8_t *shortened = end;
        TRY(write_overflow(tree->owner, end - (payload - in_cell), &shortened));
        end = shortened;
    }
    if (!has_room(tree, end - cell))
        TRY(close_leaf(tree, end - cell));
    add_cell(page, end - cell);
    tree->last_rowid = rowid;
    if (!tree->index)
        return NULL;
    return pd_btree_add(tree->index, (struct pd_value[]){row[0], pd_integer(rowid)}, 2);
}

static void skip_cell(struct pd_cursor *in, size_t page_size, int kind)
{
    pd_take(in, kind & PD_LEAF ? 0 : 4);
    uint64_t payload = pd_page_varint(in);
    if (kind == PD_TABLE_TREE) /* that was a rowid */
        return;
    if (kind == (PD_TABLE_TREE | PD_LEAF))
        pd_page_varint(in);
    uint64_t in_cell = pd_bytes_in_cell(page_size, kind, payload);
    pd_take(in, in_cell + (in_cell < payload ? 4 : 0));
}

/* Makes the tree's page the lowest that is left of its edge, if any is. Unless that is the root,
 * another page will take its number. In a turn. */
static perfdata_error *read_edge_page(struct pd_btree *tree)
{
    struct pd_page_file *file = &tree->owner->file;
    struct page *page = &tree->page;
    uint8_t *bytes = tree->owner->scratch;
    if (!tree->edge.count)
        return NULL;
    uint32_t number = tree->edge.items[--tree->edge.count];
    TRY(pd_read_page(file, number, bytes));
    struct pd_cursor starts = pd_page_cursor(bytes, file->page_size, header_size(page));
    for (size_t left = pd_load(&bytes[CELL_COUNT], 2, !HOST_IS_BIG_ENDIAN); left; left--) {
        struct pd_cursor in = pd_page_cursor(bytes, file->page_size, pd_u16(&starts));
        const uint8_t *cell = in.at;
        skip_cell(&in, file->page_size, page->kind);
        if (in.failed || starts.failed || !has_room(tree, in.at - cell))
            return pd_damaged("a page of %s makes no sense", tree->name);
        memcpy(next_cell(page), cell, in.at - cell);
        add_cell(page, in.at - cell);
    }
    return tree->edge.count ? VEC_PUSH(&file->spare, number) : NULL;
}

/* An interior cell is a child and the key after it. A page's last child has no cell, and its key
 * moves up. The level's last page is left open. In a turn. */
static perfdata_error *add_level(struct pd_btree *tree)
{
    TRY(close_page(tree));
    TRY(write_waiting(tree->owner));
    AUTO(free_level) struct level below = tree->level;
    tree->level = (struct level){0};
    struct page *page = &tree->page;
    page->kind &= ~PD_LEAF;
    TRY(read_edge_page(tree));
    for (size_t i = 0, start = 0; i < below.key_ends.count; start = below.key_ends.items[i++]) {
        size_t key_size = below.key_ends.items[i] - start;
        if (!has_room(tree, 4 + key_size)) {
            size_t size = remove_last_cell(page);
            page->right_child = pd_load(next_cell(page), 4, !HOST_IS_BIG_ENDIAN);
            TRY(add_key(&tree->level, next_cell(page) + 4, size - 4));
            TRY(close_page(tree));
        }
        pd_store(next_cell(page), 4, below.pages.items[i], true);
        memcpy(next_cell(page) + 4, below.keys.items + start, key_size);
        add_cell(page, 4 + key_size);
    }
    PD_ASSUME(below.pages.items);
    page->right_child = *VEC_LAST(&below.pages);
    return NULL;
}

perfdata_error *pd_pages_finish(struct pd_pages *pages)
{
    if (!pages->trees.count)
        return NULL;
    TRY(pd_page_turn_begin(&pages->file));
    VEC_FOREACH (tree, &pages->trees) {
        while ((*tree)->level.key_ends.count || (*tree)->edge.count)
            TRY(add_level(*tree));
        seal(pages, &(*tree)->page, pages->scratch);
        TRY(pd_write_pages(&pages->file, pages->scratch, &(*tree)->root, 1));
    }
    return pd_page_turn_end(&pages->file);
}

/* In a turn. */
static perfdata_error *find_edge(struct pd_btree *tree)
{
    uint8_t *bytes = tree->owner->scratch;
    for (uint32_t number = tree->root; tree->edge.count < PD_DEEPEST_TREE;
         number = pd_load(&bytes[RIGHT_CHILD], 4, !HOST_IS_BIG_ENDIAN)) {
        TRY(VEC_PUSH(&tree->edge, number));
        TRY(pd_read_page(&tree->owner->file, number, bytes));
        if (bytes[0] == tree->page.kind)
            return read_edge_page(tree);
        if (bytes[0] != (tree->page.kind & ~PD_LEAF))
            break;
    }
    return pd_damaged("a page of %s makes no sense", tree->name);
}

/* `model` has its name and its key. */
static perfdata_error *open_tree(struct pd_pages *pages, struct pd_btree model,
                                 struct pd_btree **result)
{
    struct pd_page_file *file = &pages->file;
    int64_t root = 0;
    TRY(pd_sql_integer(file->sql, &root, "SELECT rootpage FROM main.sqlite_schema WHERE name = %Q",
                       model.name));
    TRY(VEC_RESERVE(&pages->trees, pages->trees.count + 1));
    struct pd_btree *tree = malloc(sizeof *tree + file->page_size);
    TRY_ALLOC(tree);
    *result = pages->trees.items[pages->trees.count++] = memcpy(tree, &model, sizeof model);
    tree->owner = pages;
    tree->root = root;
    tree->page.starts = (uint16_t *)(tree + 1);
    tree->page.kind = (tree->key_columns ? PD_INDEX_TREE : PD_TABLE_TREE) | PD_LEAF;
    TRY(VEC_RESERVE(&tree->page.cells, file->page_size + LONGEST_CELL));
    TRY(pd_page_turn_begin(file));
    TRY(find_edge(tree));
    return pd_page_turn_end(file);
}

/* What the schema says of a table's key. */
struct key {
    size_t columns, first; /* of its primary key */
    char name[64];         /* of that column, or else of the table's first */
};

static perfdata_error *note_column(void *context, sqlite3_stmt *row)
{
    enum { PLACE = 0, NAME = 1, PLACE_IN_KEY = 5 };
    struct key *key = context;
    int place = sqlite3_column_int(row, PLACE),
        place_in_key = sqlite3_column_int(row, PLACE_IN_KEY);
    key->columns += place_in_key > 0;
    if (!place || place_in_key == 1) {
        key->first = place;
        sqlite3_snprintf(sizeof key->name, key->name, "%s", sqlite3_column_text(row, NAME));
    }
    return NULL;
}

/* Text, which only damage could have put there, is above all ids. */
static perfdata_error *find_highest(sqlite3 *sql, const char *table, const char *column,
                                    int64_t *highest)
{
    return pd_sql_integer(sql, highest, "SELECT min(coalesce(max(%s), 0), %lld) FROM main.%s",
                          column, (long long)HIGHEST_ID, table);
}

perfdata_error *pd_pages_open_table(struct pd_pages *pages, const char *name, const char *index,
                                    struct pd_btree **tree)
{
    sqlite3 *sql = pages->file.sql;
    struct key key = {0};
    int64_t is_as_made = 0, highest = 0, last_rowid = 0;
    *tree = NULL;
    TRY(pd_sql_each(sql, note_column, &key, "PRAGMA main.table_info(%s)", name));
    TRY(pd_sql_integer(sql, &is_as_made,
                       "SELECT count(*) = %d AND count(*) = sum(type = 'table' OR "
                       "sql = 'CREATE INDEX %q ON %q (%q)') FROM main.sqlite_schema "
                       "WHERE tbl_name = %Q COLLATE NOCASE",
                       index ? 2 : 1, index, name, key.name, name));
    TRY(find_highest(sql, name, key.name, &highest));
    if (key.columns < 2)
        TRY(find_highest(sql, name, "rowid", &last_rowid));
    if (!pages->is_plain || !is_as_made || MAX(highest, last_rowid) == HIGHEST_ID)
        return NULL;
    assert(key.columns <= LONGEST_KEY);
    struct pd_btree model = {.name = name,
                             .rowid_column = key.columns == 1 ? key.first : SIZE_MAX,
                             .key_columns = key.columns > 1 ? key.columns : 0,
                             .last_rowid = last_rowid,
                             .last_key = {highest, INT64_MAX, INT64_MAX}};
    TRY(open_tree(pages, model, tree));
    model.name = index;
    model.key_columns = 2;
    return index ? open_tree(pages, model, &(*tree)->index) : NULL;
}

perfdata_error *pd_pages_create(sqlite3 *sql, struct pd_pages **result)
{
    struct pd_pages *pages = *result = calloc(1, sizeof *pages);
    TRY_ALLOC(pages);
    TRY(pd_page_file_open(&pages->file, sql, &pages->is_plain));
    TRY_ALLOC(pages->scratch = malloc(pages->file.page_size));
    return NULL;
}

void pd_pages_free(struct pd_pages *pages)
{
    if (!pages)
        return;
    VEC_FOREACH (tree, &pages->trees) {
        free_level(&(*tree)->level);
        VEC_FREE(&(*tree)->edge);
        VEC_FREE(&(*tree)->page.cells);
        free(*tree);
    }
    VEC_FREE(&pages->trees);
    VEC_FREE(&pages->waiting);
    VEC_FREE(&pages->levels_of);
    VEC_FREE(&pages->numbers);
    free(pages->scratch);
    pd_page_file_close(&pages->file);
    free(pages);
}
