#include "symbols/table.h"

perfdata_error *pd_symbols_sort(struct pd_symbol_table *table)
{
    TRY(VEC_SORT(&table->symbols));
    const struct pd_symbol *symbols = table->symbols.items;
    size_t count = table->symbols.count;
    uint64_t reach = 0;
    table->ranges.count = 0;
    TRY(VEC_RESERVE(&table->ranges, count));
    for (size_t first = 0, next = 0; first < count; first = next) {
        for (; next < count && symbols[next].start == symbols[first].start; next++)
            reach = MAX(reach, symbols[next].start + symbols[next].size);
        uint64_t following = next < count ? symbols[next].start : UINT64_MAX;
        for (size_t i = first; i < next; i++) {
            /* A symbol without a size inside a function is a label of it. */
            if (!symbols[i].name || (!symbols[i].size && reach > symbols[i].start))
                continue;
            uint64_t end = symbols[i].size ? symbols[i].start + symbols[i].size
                                           : MIN(following, symbols[i].limit);
            TRY(pd_ranges_add(&table->ranges, symbols[i].start, end, i));
        }
    }
    return pd_ranges_sort(&table->ranges);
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
    return (uint64_t)(!symbol->size && is_marker(symbol->name)) << 58 | (uint64_t)obsolete << 57 |
           (uint64_t)!symbol->indirect << 56 | (uint64_t)MIN(underscores, 255) << 48 |
           (uint64_t)symbol->binding << 40 | strcspn(symbol->name, "@");
}

const struct pd_symbol *pd_symbols_find_if(const struct pd_symbol_table *table, uint64_t address,
                                           pd_symbol_test *accept, const void *context)
{
    const struct pd_symbol *best = NULL, *innermost = NULL;
    RANGES_FOREACH (range, &table->ranges, address) {
        const struct pd_symbol *symbol = &table->symbols.items[range->value];
        if (innermost && symbol->start != innermost->start)
            break;
        innermost = symbol;
        if ((!accept || accept(symbol, context)) &&
            (!best || rank(symbol) < rank(best) ||
             (rank(symbol) == rank(best) && strcmp(symbol->name, best->name) < 0)))
            best = symbol;
    }
    return best;
}

const struct pd_symbol *pd_symbols_find(const struct pd_symbol_table *table, uint64_t address)
{
    return pd_symbols_find_if(table, address, NULL, NULL);
}

bool pd_symbols_range(const struct pd_symbol_table *table, uint64_t address, uint64_t *start,
                      uint64_t *end)
{
    const struct pd_symbol *symbol = pd_symbols_find(table, address);
    RANGES_FOREACH (range, &table->ranges, address) {
        *start = range->start;
        *end = range->end;
        if (&table->symbols.items[range->value] == symbol)
            return true;
    }
    return false;
}

const char *pd_slot_name(const struct pd_symbol_table *table, uint64_t address)
{
    size_t up_to = VEC_COUNT_UP_TO(&table->slots, address);
    const struct pd_slot *slot = up_to ? &table->slots.items[up_to - 1] : NULL;
    if (!slot || slot->address != address)
        return NULL;
    const struct pd_symbol *symbol = slot->name ? NULL : pd_symbols_find(table, slot->target);
    return symbol && symbol->start == slot->target ? symbol->name : slot->name;
}

void pd_symbols_free(struct pd_symbol_table *table)
{
    VEC_FREE(&table->symbols);
    VEC_FREE(&table->ranges);
    VEC_FREE(&table->files);
    VEC_FREE(&table->slots);
    pd_arena_free(&table->arena);
}
