#include "symbols/table.h"

#include <ctype.h>

enum { READ_AT_ONCE = 1 << 18, USUAL_NAME = 1 << 9, LONGEST_ALONE = 1 << 15, STEP = 1 << 16 };
enum { BYTES_WORTH_A_READ = 2048 }; /* so many take as long to read whole as one name does alone */

void pd_strtab_open(struct pd_strtab *strtab, struct pd_elf *file, Elf_Scn *section)
{
    GElf_Shdr header;
    char last = 1;
    pd_section_name(file, section, &header);
    if (header.sh_type != SHT_NOBITS && header.sh_size && header.sh_offset < file->size &&
        header.sh_size <= file->size - header.sh_offset &&
        pd_elf_read(file, &last, 1, header.sh_offset + header.sh_size - 1) && !last)
        *strtab =
            (struct pd_strtab){.file = file, .offset = header.sh_offset, .size = header.sh_size};
    if (strtab->size <= READ_AT_ONCE)
        pd_strtab_name(strtab, 0);
}

static void strtab_free(struct pd_strtab *strtab)
{
    pd_arena_free(&strtab->copies);
}

static const char *unless_out_of_memory(struct pd_strtab *strtab, const char *text)
{
    if (!text)
        strtab->file->file.failure = ENOMEM;
    return text ?: "";
}

static const char *read_whole(struct pd_strtab *strtab, uint64_t offset)
{
    char *whole =
        strtab->size < SIZE_MAX ? pd_arena_alloc(&strtab->copies, strtab->size + 1) : NULL;
    if (!whole || !pd_elf_read(strtab->file, whole, strtab->size, strtab->offset))
        return unless_out_of_memory(strtab, whole ? "" : NULL);
    strtab->whole = whole;
    return whole + offset;
}

const char *pd_strtab_name(struct pd_strtab *strtab, uint64_t offset)
{
    if (offset >= strtab->size || (!strtab->whole && strtab->file->file.failure))
        return "";
    if (strtab->whole)
        return strtab->whole + offset;
    if (strtab->size <= READ_AT_ONCE || strtab->reads++ > strtab->size / BYTES_WORTH_A_READ)
        return read_whole(strtab, offset);
    char text[LONGEST_ALONE];
    for (size_t wanted = USUAL_NAME; wanted <= sizeof text; wanted *= 4) {
        size_t size = MIN(wanted, strtab->size - offset);
        if (!pd_elf_read(strtab->file, text, size, strtab->offset + offset))
            return "";
        if (strnlen(text, size) < size)
            return unless_out_of_memory(strtab, pd_arena_copy(&strtab->copies, text, strlen(text)));
    }
    return read_whole(strtab, offset);
}

static bool has_text(const struct pd_strtab *strtab, const char *text)
{
    size_t length = strlen(text);
    if (strtab->whole)
        return memmem(strtab->whole, strtab->size, text, length);
    char bytes[STEP];
    for (uint64_t at = 0; at < strtab->size; at += STEP - length) {
        size_t size = MIN(sizeof bytes, strtab->size - at);
        if (pd_elf_read(strtab->file, bytes, size, strtab->offset + at) &&
            memmem(bytes, size, text, length))
            return true;
    }
    return false;
}

/* Whether any name is of Ada's run-time library. The first call reads them all. */
static bool strtab_has_ada(struct pd_strtab *strtab)
{
    if (!strtab->sought_ada)
        strtab->has_ada = has_text(strtab, "__gnat_");
    strtab->sought_ada = true;
    return strtab->has_ada;
}

/* Sorts the new symbols, and merges them with the others. */
static perfdata_error *put_in_order(struct pd_symbol_table *table)
{
    struct pd_symbol *symbols = table->symbols.items;
    size_t old = table->sorted, added = table->symbols.count - old;
    TRY(pd_sort(symbols + old, added, sizeof *symbols));
    if (!old)
        return NULL;
    AUTO_VEC VEC(struct pd_symbol) fresh = {0};
    TRY(VEC_APPEND(&fresh, symbols + old, added));
    for (; added; added--) {
        const struct pd_symbol *last = &fresh.items[added - 1];
        size_t before = pd_count_up_to(symbols, old, sizeof *symbols, last->start);
        memmove(&symbols[before + added], &symbols[before], (old - before) * sizeof *symbols);
        symbols[before + added - 1] = *last;
        old = before;
    }
    return NULL;
}

/* An exported function is in two tables, with all its aliases. Of the symbols that start at one
 * address, this drops the first table's if the second has their like, which spares reading them. */
static void drop_twins(struct pd_symbol *symbols, size_t count)
{
    size_t half = count / 2;
    for (const struct pd_symbol *a = symbols, *b = a + half; a < symbols + half; a++, b++)
        if (count % 2 || !a->unread || a->unread != symbols->unread || b->unread <= a->unread ||
            b->unread != symbols[half].unread || !a->has_size || a->end != b->end ||
            a->binding != b->binding || a->indirect != b->indirect)
            return;
    for (size_t i = 0; i < half; i++)
        symbols[i].end = symbols[i].start;
}

/* A symbol that names nothing ends where it starts. So does one without a size inside a function,
 * which is a label of that. */
static void settle_ends(struct pd_symbol *symbols, size_t count)
{
    uint64_t reach = 0;
    for (size_t first = 0, next = 0; first < count; first = next) {
        for (; next < count && symbols[next].start == symbols[first].start; next++)
            reach = MAX(reach, symbols[next].has_size ? symbols[next].end : 0);
        drop_twins(&symbols[first], next - first);
        uint64_t following = next < count ? symbols[next].start : UINT64_MAX;
        for (struct pd_symbol *symbol = &symbols[first]; symbol < &symbols[next]; symbol++) {
            if (!symbol->has_size)
                symbol->end = reach > symbol->start ? 0 : MIN(following, symbol->end);
            if ((!symbol->unread && !symbol->name) || symbol->end < symbol->start)
                symbol->end = symbol->start;
        }
    }
}

perfdata_error *pd_symbols_sort(struct pd_symbol_table *table)
{
    struct pd_symbol *symbols = table->symbols.items;
    size_t count = table->symbols.count;
    if (count == table->sorted)
        return NULL;
    TRY_ALLOC(count < UINT32_MAX);
    TRY(put_in_order(table));
    settle_ends(symbols, count);
    table->sorted = count;
    table->lowest = UINT64_MAX;
    for (size_t i = 0; i < count; i++) {
        size_t wider = i;
        while (wider && symbols[wider - 1].end <= symbols[i].end)
            wider = symbols[wider - 1].wider;
        symbols[i].wider = wider;
        if (symbols[i].end > symbols[i].start) {
            table->lowest = MIN(table->lowest, symbols[i].start);
            table->highest = MAX(table->highest, symbols[i].end);
        }
    }
    return NULL;
}

const char *pd_symbol_name(const struct pd_symbol_table *table, struct pd_symbol *symbol)
{
    if (symbol->unread)
        symbol->name =
            pd_strtab_name(&table->strtabs.items[symbol->unread - 1], symbol->name_offset);
    symbol->unread = 0;
    return symbol->name;
}

/* Ada's names are in lower case, with __ between their parts. */
enum pd_mangling pd_symbol_mangling(const struct pd_symbol_table *table, const char *name)
{
    if (!pd_starts_with(name, "_ada_") && !(islower((unsigned char)*name) && strstr(name, "__")))
        return PD_MANGLING_SYMBOL;
    VEC_FOREACH (strtab, &table->strtabs)
        if (strtab_has_ada(strtab))
            return PD_MANGLING_ADA;
    return PD_MANGLING_SYMBOL;
}

/* The kernel's linker script marks where each kind of code starts and ends. */
static bool is_marker(const char *name)
{
    static const char *const ends[] = {"text", "_start", "_end", "_begin", "_array"};
    for (size_t i = 0; i < COUNT_OF(ends); i++)
        if (pd_ends_with(name, ends[i]))
            return *name == '_';
    return pd_starts_with(name, "__start_") || pd_starts_with(name, "__end_") ||
           pd_starts_with(name, "__stop_");
}

/* A lower rank is better: no marker, a current name, that of an indirect function and not of its
 * resolver, few leading underscores, public, short. */
static uint64_t rank(const struct pd_symbol *symbol)
{
    const char *version = strchr(symbol->name, '@');
    bool obsolete = symbol->binding == PD_OBSOLETE ||
                    (version && version[1] != '@' && strcmp(version, "@plt") != 0);
    size_t underscores = pd_starts_with(symbol->name, "_Z") ? 0 : strspn(symbol->name, "_");
    return (uint64_t)(!symbol->has_size && is_marker(symbol->name)) << 58 |
           (uint64_t)obsolete << 57 | (uint64_t)!symbol->indirect << 56 |
           (uint64_t)MIN(underscores, 255) << 48 | (uint64_t)symbol->binding << 40 |
           strcspn(symbol->name, "@");
}

/* The last of the first `count` symbols that ends after `address`, or NULL. The cost is the depth
 * of nesting, however many small symbols a large one holds. */
static struct pd_symbol *last_past(const struct pd_symbol_table *table, size_t count,
                                   uint64_t address)
{
    while (count && table->symbols.items[count - 1].end <= address)
        count = table->symbols.items[count - 1].wider;
    return count ? &table->symbols.items[count - 1] : NULL;
}

static struct pd_symbol *innermost_at(const struct pd_symbol_table *table, uint64_t address)
{
    return last_past(
        table,
        pd_count_up_to(table->symbols.items, table->sorted, sizeof(struct pd_symbol), address),
        address);
}

static const struct pd_symbol *best_alias(const struct pd_symbol_table *table,
                                          struct pd_symbol *innermost, uint64_t address,
                                          pd_symbol_test *accept, const void *context)
{
    const struct pd_symbol *best = NULL;
    for (struct pd_symbol *symbol = innermost; symbol && symbol->start == innermost->start;
         symbol = last_past(table, symbol - table->symbols.items, address))
        if (*pd_symbol_name(table, symbol) && (!accept || accept(symbol, context)) &&
            (!best || rank(symbol) < rank(best) ||
             (rank(symbol) == rank(best) && strcmp(symbol->name, best->name) < 0)))
            best = symbol;
    return best;
}

const struct pd_symbol *pd_symbols_find_if(const struct pd_symbol_table *table, uint64_t address,
                                           pd_symbol_test *accept, const void *context)
{
    return best_alias(table, innermost_at(table, address), address, accept, context);
}

const struct pd_symbol *pd_symbols_starting(const struct pd_symbol_table *table, uint64_t address)
{
    struct pd_symbol *symbol = innermost_at(table, address);
    return symbol && symbol->start == address ? best_alias(table, symbol, address, NULL, NULL)
                                              : NULL;
}

const struct pd_symbol *pd_symbols_find(const struct pd_symbol_table *table, uint64_t address)
{
    return pd_symbols_find_if(table, address, NULL, NULL);
}

bool pd_symbols_range(const struct pd_symbol_table *table, uint64_t address, uint64_t *start,
                      uint64_t *end)
{
    const struct pd_symbol *symbol = pd_symbols_find(table, address);
    if (symbol) {
        *start = symbol->start;
        *end = symbol->end;
    }
    return symbol;
}

const char *pd_slot_name(const struct pd_symbol_table *table, uint64_t address)
{
    size_t up_to = VEC_COUNT_UP_TO(&table->slots, address);
    const struct pd_slot *slot = up_to ? &table->slots.items[up_to - 1] : NULL;
    if (!slot || slot->address != address)
        return NULL;
    const struct pd_symbol *symbol = slot->name ? NULL : pd_symbols_starting(table, slot->target);
    return symbol ? symbol->name : slot->name;
}

void pd_symbols_free(struct pd_symbol_table *table)
{
    VEC_FREE(&table->symbols);
    VEC_FOREACH (strtab, &table->strtabs)
        strtab_free(strtab);
    VEC_FREE(&table->strtabs);
    VEC_FREE(&table->files);
    VEC_FREE(&table->slots);
    pd_arena_free(&table->arena);
    *table = (struct pd_symbol_table){0};
}
