#include "base/vec.h"

perfdata_error *pd_vec_grow(void *items, size_t *capacity, size_t needed, size_t item_size)
{
    size_t grown = MAX(MAX(needed, 4), *capacity + *capacity / 2);
    void *memory;
    memcpy(&memory, items, sizeof memory);
    TRY_ALLOC(memory = reallocarray(memory, grown, item_size));
    memcpy(items, &memory, sizeof memory);
    *capacity = grown;
    return NULL;
}
