/* Function symbols by address: add them, sort, and look up. All zero is empty. A large program's
 * names take tens of megabytes, so a look-up reads just its own, until that stops paying. The
 * caller releases the files' descriptors afterwards. */
#pragma once

#include "base/arena.h"
#include "base/sort.h"
#include "objects/elf.h"
#include "symbols/demangle.h"

/* All zero has no names. */
struct pd_strtab {
    struct pd_elf *file;
    uint64_t offset, size;
    const char *whole; /* NULL until all is read */
    size_t reads;
    bool sought_ada, has_ada;
    struct pd_arena copies;
};

/* In the file's first phase. The file must not move while this is in use. */
void pd_strtab_open(struct pd_strtab *strtab, struct pd_elf *file, Elf_Scn *section);

/* It lasts as long as the table. It is empty if it cannot be read, and the file may say why. */
const char *pd_strtab_name(struct pd_strtab *strtab, uint64_t offset);

/* How public a name is, from most to least. */
enum pd_binding { PD_GLOBAL, PD_WEAK, PD_LOCAL, PD_OBSOLETE };

/* A large program has some hundred thousand of these, so they are small. */
struct pd_symbol {
    uint64_t start;
    uint64_t end; /* without a size, it reaches to the next symbol, but not past this */
    union {
        const char *name; /* may end in @VERSION; NULL only marks where others end */
        uint32_t name_offset;
    };
    uint32_t wider;       /* the place, from 1, of the nearest one before that ends later; or 0 */
    uint32_t file : 24;   /* of a local symbol, from 1, in the table's `files`; or 0 */
    uint32_t unread : 3;  /* not 0: the name is yet to be read from that one of `strtabs`, from 1 */
    uint32_t binding : 2; /* enum pd_binding */
    bool has_size : 1;
    bool indirect : 1; /* the name of a function, at the address of the resolver that chooses it */
};

enum { PD_MOST_SYMBOL_FILES = (1 << 24) - 1, PD_MOST_STRTABS = 7 };

/* A word that the loader fills with the address of a function. */
struct pd_slot {
    uint64_t address;
    const char *name; /* of one from another file; or NULL, and then */
    uint64_t target;  /* is its address */
};

struct pd_symbol_table {
    VEC(struct pd_symbol) symbols;
    size_t sorted;               /* so many of them */
    uint64_t lowest, highest;    /* the first one's start, and the last end */
    VEC(struct pd_symbol) files; /* only their names count */
    VEC(struct pd_strtab) strtabs;
    VEC(struct pd_slot) slots; /* in order */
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

/* The same, if that starts at `address`. */
const struct pd_symbol *pd_symbols_starting(const struct pd_symbol_table *table, uint64_t address);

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
    return address >= table->lowest && address < table->highest;
}

/* Of any of the table's symbols or files. Those that a look-up returns have theirs in `name`. */
const char *pd_symbol_name(const struct pd_symbol_table *table, struct pd_symbol *symbol);

/* How to demangle one of the table's names. */
enum pd_mangling pd_symbol_mangling(const struct pd_symbol_table *table, const char *name);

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
