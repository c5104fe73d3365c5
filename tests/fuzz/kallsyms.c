/* A list of the kernel's symbols, and look-ups in it. */
#include "fuzz.h"

#include "symbols/kallsyms.h"

static void look_up_all(const struct pd_symbol_table *table)
{
    VEC_FOREACH (symbol, &table->symbols) {
        for (uint64_t address = symbol->start - 1; address != symbol->start + 2; address++) {
            const struct pd_symbol *found = pd_symbols_find(table, address);
            REQUIRE(!found || (found->name && found->start <= address && address < found->end));
            touch(found ? found->name : NULL);
        }
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct pd_kallsyms kallsyms = {0};
    must(pd_kallsyms_parse(&kallsyms, text_of(data, size), size, "_text"));
    look_up_all(&kallsyms.kernel);
    look_up_all(&kallsyms.modules);
    pd_kallsyms_free(&kallsyms);
    return 0;
}
