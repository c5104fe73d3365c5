#include "base/vec.h"

#include <sys/mman.h>

enum { PAGE = 4096, HUGE_PAGE = 2 << 20 };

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

void pd_prefer_huge_pages(void *memory, size_t size)
{
    size_t skipped = -(uintptr_t)memory % HUGE_PAGE;
    if (size >= skipped + HUGE_PAGE)
        madvise((char *)memory + skipped, (size - skipped) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
}

/* malloc() would reuse memory that already has small pages.
 *
 * A table is read before it is written. A fresh page would then be the kernel's shared one at
 * first, and replacing that interrupts every other thread. So each is written at once. */
void *pd_table_alloc(size_t size)
{
    if (size < HUGE_PAGE) {
        void *memory = malloc(size);
        if (memory)
            explicit_bzero(memory, size); /* a compiler would turn memset() into calloc() */
        return memory;
    }
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return NULL;
    madvise(memory, size, MADV_HUGEPAGE);
    for (size_t i = 0; i < size; i += PAGE)
        ((volatile char *)memory)[i] = 0;
    return memory;
}

void pd_table_free(void *memory, size_t size)
{
    if (size < HUGE_PAGE)
        free(memory);
    else if (memory)
        munmap(memory, size);
}
