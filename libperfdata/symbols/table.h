/* Function symbols by address. All zero is empty. */
#ifndef PD_SYMBOLS_TABLE_H
#define PD_SYMBOLS_TABLE_H

#include "base/ranges.h"
#include "objects/elf.h"

/* How public a name is, from most to least. */
enum pd_binding { PD_GLOBAL, PD_WEAK, PD_LOCAL, PD_OBSOLETE };

struct pd_symbol {
    uint64_t start;
    uint64_t size; /* 0: it reaches to the next symbol, but not past `limit` */
    uint64_t limit;
    const char *name; /* may end in @VERSION; NULL only marks where others end */
    uint32_t file;    /* of a local symbol, from 1, in the table's `files`; or 0 */
    uint8_t binding;  /* enum pd_binding */
    bool indirect;    /* the name of a function, at the address of the resolver that chooses it */
};

/* A word that the loader fills with the address of a function. */
struct pd_slot {
    uint64_t address;
    const char *name; /* of one from another file; or NULL, and then */
    uint64_t target;  /* is its address */
};

struct pd_symbol_table {
    VEC(struct pd_symbol) symbols;
    pd_ranges ranges;
    VEC(const char *) files;
    VEC(struct pd_slot) slots; /* in order */
    bool has_ada;              /* the program uses Ada's run-time library */
    struct pd_arena arena;     /* for names that no file holds */
};

static inline perfdata_error *pd_symbols_add(struct pd_symbol_table *table, struct pd_symbol symbol)
{
    return VEC_PUSH(&table->symbols, symbol);
}

/* Makes the symbols added so far ready for look-up. */
perfdata_error *pd_symbols_sort(struct pd_symbol_table *table);

/* The innermost symbol that covers `address`, or NULL in a gap. Among aliases, it is the name that
 * a programmer would write. */
const struct pd_symbol *pd_symbols_find(const struct pd_symbol_table *table, uint64_t address);

/* The same among the aliases that `accept` returns true for. */
typedef bool pd_symbol_test(const struct pd_symbol *symbol, const void *context);
const struct pd_symbol *pd_symbols_find_if(const struct pd_symbol_table *table, uint64_t address,
                                           pd_symbol_test *accept, const void *context);

/* Where that symbol starts and ends. Returns false in a gap. */
bool pd_symbols_range(const struct pd_symbol_table *table, uint64_t address, uint64_t *start,
                      uint64_t *end);

/* Whether the address is between the first symbol's start and the last one's end. */
static inline bool pd_symbols_span(const struct pd_symbol_table *table, uint64_t address)
{
    return table->ranges.count && address >= table->ranges.items->start &&
           address < VEC_LAST(&table->ranges)->end;
}

/* The function that a call through the slot at `address` goes to, or NULL. */
const char *pd_slot_name(const struct pd_symbol_table *table, uint64_t address);

void pd_symbols_free(struct pd_symbol_table *table);

/* These read a file in its first phase, or nothing from one that is closed. */

/* Adds the functions of a file's .symtab and .dynsym, whose names stay in the file. In a kernel
 * module, addresses count from the start of its code. */
perfdata_error *pd_symbols_read_elf(struct pd_symbol_table *table, struct pd_elf *file);

/* Adds those of .gnu_debugdata, which is unpacked into `inner`. */
perfdata_error *pd_symbols_read_mini(struct pd_symbol_table *table, struct pd_elf *file,
                                     struct pd_elf *inner);

/* Adds NAME@plt for each stub, and the slots. The table must be sorted before, and again after. */
perfdata_error *pd_symbols_read_plt(struct pd_symbol_table *table, struct pd_elf *file);

#endif
