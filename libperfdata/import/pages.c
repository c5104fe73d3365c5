#include "import/pages.h"

#include "base/sort.h"

/* Any more stay out of the tables, and so count as unexplained. */
enum { MOST_PAGES = 1 << 26 };

struct table {
    uint32_t users; /* spaces */
    uint16_t count, of_files;
    uint32_t pages[PD_PAGES_IN_TABLE]; /* places, from 1 */
};

static struct pd_page *page_at(const struct pd_resident_pages *pages, uint32_t place)
{
    return &pages->pages.items[place - 1];
}

perfdata_error *pd_pages_flush(struct pd_resident_pages *pages)
{
    struct pd_resident_row row = pages->row;
    pages->row = (struct pd_resident_row){0};
    row.position = pd_integer(pages->written + 1);
    pages->written += row.sample.type != PD_NULL;
    return row.sample.type ? pd_sink_row(pages->sink, row) : NULL;
}

/* The pages of one fault that end together are one row. */
static perfdata_error *end_page(struct pd_resident_pages *pages, struct pd_page page,
                                bool is_explained)
{
    struct pd_resident_row *last = &pages->row;
    uint64_t end = pages->now ? MAX(pages->now, page.time) : 0;
    if (pd_integer_of(last->sample) != page.sample ||
        (uint64_t)pd_integer_of(last->end_ns) != end ||
        (uint64_t)pd_integer_of(last->time_ns) != page.time ||
        pd_integer_of(last->explained) != is_explained ||
        pd_integer_of(last->freed) == pages->at_exit) {
        TRY(pd_pages_flush(pages));
        *last = (struct pd_resident_row){.sample = pd_integer(page.sample),
                                         .time_ns = pd_integer(page.time),
                                         .end_ns = pd_nonzero(end),
                                         .bytes = pd_integer(0),
                                         .freed = pd_integer(!pages->at_exit),
                                         .explained = pd_integer(is_explained)};
    }
    last->bytes = pd_integer((uint64_t)last->bytes.integer + page.weight * pages->page_size);
    return NULL;
}

perfdata_error *pd_pages_end_unexplained(struct pd_resident_pages *pages, struct pd_page page)
{
    return end_page(pages, page, false);
}

static perfdata_error *release(struct pd_resident_pages *pages, uint32_t place)
{
    struct pd_page *page = page_at(pages, place), ended = *page;
    if (--page->users)
        return NULL;
    page->sample = pages->first_free;
    pages->first_free = place;
    return end_page(pages, ended, true);
}

static void enter(const struct pd_resident_pages *pages, struct table *table, size_t slot,
                  uint32_t place)
{
    table->pages[slot] = place;
    table->count++;
    table->of_files += page_at(pages, place)->is_of_file;
}

/* NULL when memory runs out. */
static struct table *copy_table(const struct pd_resident_pages *pages, const struct table *table,
                                bool with_files)
{
    struct table *copy = calloc(1, sizeof *copy);
    for (size_t slot = 0; copy && table && slot < PD_PAGES_IN_TABLE; slot++) {
        uint32_t place = table->pages[slot];
        if (!place || (!with_files && page_at(pages, place)->is_of_file))
            continue;
        enter(pages, copy, slot, place);
        page_at(pages, place)->users++;
    }
    if (copy)
        copy->users = 1;
    return copy;
}

/* The table of a page, made or copied so that it is this space's alone. */
static perfdata_error *own_table(const struct pd_resident_pages *pages,
                                 struct pd_page_tables *space, uint64_t number,
                                 struct table **result)
{
    struct pd_map_slot *slot = pd_map_match(&space->tables, number / PD_PAGES_IN_TABLE, NULL);
    struct table *table = *result = slot ? slot->pointer : NULL;
    if (table && table->users == 1)
        return NULL;
    AUTO_FREE struct table *copy = copy_table(pages, table, true);
    TRY_ALLOC(copy);
    if (table) {
        table->users--;
        slot->pointer = copy;
    } else {
        TRY(pd_map_add_pointer(&space->tables, number / PD_PAGES_IN_TABLE, copy));
    }
    *result = TAKE(copy);
    return NULL;
}

/* Takes a page out of the space, which must have it. The caller releases it or enters it again. */
static perfdata_error *take_out(const struct pd_resident_pages *pages, struct pd_page_tables *space,
                                uint64_t number, uint32_t *place)
{
    struct table *table;
    TRY(own_table(pages, space, number, &table));
    PD_ASSUME(table);
    *place = table->pages[number % PD_PAGES_IN_TABLE];
    table->pages[number % PD_PAGES_IN_TABLE] = 0;
    table->of_files -= page_at(pages, *place)->is_of_file;
    space->count -= page_at(pages, *place)->weight;
    if (!--table->count) {
        pd_map_remove(&space->tables, number / PD_PAGES_IN_TABLE);
        free(table);
    }
    return NULL;
}

static perfdata_error *put_in(struct pd_resident_pages *pages, struct pd_page_tables *space,
                              uint64_t number, uint32_t place)
{
    struct table *table;
    uint32_t old;
    if (pd_page_state(pages, space, number) != PD_PAGE_ABSENT) {
        TRY(take_out(pages, space, number, &old));
        TRY(release(pages, old));
    }
    TRY(own_table(pages, space, number, &table));
    enter(pages, table, number % PD_PAGES_IN_TABLE, place);
    space->count += page_at(pages, place)->weight;
    return NULL;
}

enum pd_page_state pd_page_state(const struct pd_resident_pages *pages,
                                 const struct pd_page_tables *space, uint64_t number)
{
    const struct table *table = pd_map_get_pointer(&space->tables, number / PD_PAGES_IN_TABLE);
    uint32_t place = table ? table->pages[number % PD_PAGES_IN_TABLE] : 0;
    if (!place)
        return PD_PAGE_ABSENT;
    return table->users > 1 || page_at(pages, place)->users > 1 ? PD_PAGE_SHARED : PD_PAGE_OWN;
}

perfdata_error *pd_pages_set(struct pd_resident_pages *pages, struct pd_page_tables *space,
                             uint64_t number, struct pd_page page)
{
    uint32_t place = pages->first_free;
    if (place) {
        pages->first_free = page_at(pages, place)->sample;
    } else if (pages->pages.count < MOST_PAGES) {
        TRY(VEC_PUSH(&pages->pages, page));
        place = pages->pages.count;
    }
    if (!place)
        return NULL;
    page.users = 1;
    *page_at(pages, place) = page;
    return put_in(pages, space, number, place);
}

perfdata_error *pd_pages_fill(struct pd_resident_pages *pages, struct pd_page_tables *space,
                              uint64_t first, uint64_t end, struct pd_page page, uint64_t *most)
{
    for (uint64_t number = first; number < end && *most; number++) {
        if (pd_page_state(pages, space, number) != PD_PAGE_ABSENT)
            continue;
        TRY(pd_pages_set(pages, space, number, page));
        --*most;
    }
    return NULL;
}

typedef VEC(uint64_t) numbers;

/* Adds at most so many of a range's pages, in order. A range can be far larger than the space. */
static perfdata_error *list_pages(const struct pd_page_tables *space, uint64_t first, uint64_t end,
                                  uint64_t most, numbers *found)
{
    AUTO_VEC numbers keys = {0};
    uint64_t low = first / PD_PAGES_IN_TABLE, high = (end - 1) / PD_PAGES_IN_TABLE;
    if (first >= end)
        return NULL;
    if (high - low < space->tables.count) {
        for (uint64_t key = low; key <= high; key++)
            TRY(VEC_PUSH(&keys, key));
    } else {
        MAP_FOREACH (slot, &space->tables)
            if (slot->key >= low && slot->key <= high)
                TRY(VEC_PUSH(&keys, slot->key));
        TRY(VEC_SORT(&keys));
    }
    VEC_FOREACH (key, &keys) {
        const struct table *table = pd_map_get_pointer(&space->tables, *key);
        uint64_t last = MIN(end - 1, *key * PD_PAGES_IN_TABLE + PD_PAGES_IN_TABLE - 1);
        for (uint64_t number = MAX(first, *key * PD_PAGES_IN_TABLE);
             table && number <= last && found->count < most; number++)
            if (table->pages[number % PD_PAGES_IN_TABLE])
                TRY(VEC_PUSH(found, number));
    }
    return NULL;
}

perfdata_error *pd_pages_drop(struct pd_resident_pages *pages, struct pd_page_tables *space,
                              uint64_t first, uint64_t end, uint64_t most)
{
    AUTO_VEC numbers found = {0};
    TRY(list_pages(space, first, end, most, &found));
    VEC_FOREACH (number, &found) {
        uint32_t place;
        TRY(take_out(pages, space, *number, &place));
        TRY(release(pages, place));
    }
    return NULL;
}

perfdata_error *pd_pages_move(struct pd_resident_pages *pages, struct pd_page_tables *space,
                              uint64_t first, uint64_t end, uint64_t to)
{
    AUTO_VEC numbers found = {0};
    TRY(list_pages(space, first, end, UINT64_MAX, &found));
    VEC_FOREACH (number, &found) {
        uint32_t place;
        TRY(take_out(pages, space, *number, &place));
        TRY(put_in(pages, space, *number - first + to, place));
    }
    return NULL;
}

perfdata_error *pd_pages_fork(struct pd_resident_pages *pages, const struct pd_page_tables *parent,
                              struct pd_page_tables *child)
{
    child->count = parent->count;
    MAP_FOREACH (slot, &parent->tables) {
        struct table *table = slot->pointer;
        if (!table->of_files) {
            TRY(pd_map_add_pointer(&child->tables, slot->key, table));
            table->users++;
            continue;
        }
        for (size_t i = 0; i < PD_PAGES_IN_TABLE; i++)
            if (table->pages[i] && page_at(pages, table->pages[i])->is_of_file)
                child->count -= page_at(pages, table->pages[i])->weight;
        if (table->of_files == table->count)
            continue;
        AUTO_FREE struct table *copy = copy_table(pages, table, false);
        TRY_ALLOC(copy);
        TRY(pd_map_add_pointer(&child->tables, slot->key, copy));
        copy = NULL;
    }
    return NULL;
}

perfdata_error *pd_pages_clear(struct pd_resident_pages *pages, struct pd_page_tables *space)
{
    perfdata_error *error = NULL;
    MAP_FOREACH (slot, &space->tables) {
        const struct table *table = slot->pointer;
        for (size_t i = 0; !error && table->users == 1 && i < PD_PAGES_IN_TABLE; i++)
            error = table->pages[i] ? release(pages, table->pages[i]) : NULL;
    }
    pd_page_tables_free(space);
    return error;
}

void pd_page_tables_free(struct pd_page_tables *space)
{
    MAP_FOREACH (slot, &space->tables) {
        struct table *table = slot->pointer;
        if (!--table->users)
            free(table);
    }
    pd_map_free(&space->tables);
    space->count = 0;
}
