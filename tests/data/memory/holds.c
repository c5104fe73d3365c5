/* Each function leaves a known amount of memory resident, by another way. The peak comes while the
 * child of `copies` lives. */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier) */
#include <stdint.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PAGE = 4096, MIB = 1 << 20, HUGE_PAGE = 2 * MIB };

#define STEP __attribute__((noinline))
#define INLINED static inline __attribute__((always_inline))

INLINED char *map(char *place, size_t size, int flags)
{
    return mmap(place, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
}

INLINED char *touch(char *pages, size_t size)
{
    for (size_t i = 0; i < size; i += PAGE)
        ((volatile char *)pages)[i] = 1;
    return pages;
}

INLINED char *small_pages(size_t size)
{
    char *pages = map(NULL, size, 0);
    madvise(pages, size, MADV_NOHUGEPAGE);
    return pages;
}

static STEP char *keeps(void) /* 3 MiB */
{
    return touch(small_pages(3UL * MIB), 3UL * MIB);
}

static STEP void unmaps(void) /* nothing */
{
    for (int round = 0; round < 2; round++)
        munmap(touch(small_pages(MIB), MIB), MIB);
}

static STEP void advises(void) /* 1 MiB */
{
    madvise(touch(small_pages(2UL * MIB), 2UL * MIB), MIB, MADV_DONTNEED);
}

static STEP void breaks(void) /* 1 MiB */
{
    touch(sbrk(2L * MIB), 2UL * MIB);
    sbrk(-MIB);
}

static STEP void moves(void) /* 1 MiB */
{
    char *pages = touch(small_pages(2UL * MIB), 2UL * MIB), *place = small_pages(4UL * MIB);
    mremap(pages, 2UL * MIB, 4UL * MIB, MREMAP_MAYMOVE | MREMAP_FIXED, place);
    munmap(place + MIB, 3UL * MIB);
}

static STEP void replaces(void) /* nothing */
{
    map(touch(small_pages(MIB), MIB), MIB, MAP_FIXED);
}

static STEP void only_reads(void) /* nothing, as all its pages are the one of zeros */
{
    volatile char *pages = small_pages(MIB);
    for (size_t i = 0; i < MIB; i += PAGE)
        (void)pages[i];
}

static STEP char *populates(size_t size) /* 1 MiB, and 4 MiB for a moment */
{
    return map(NULL, size, MAP_POPULATE);
}

static STEP void has_huge_pages(void) /* 4 MiB */
{
    char *pages = map(NULL, 3UL * HUGE_PAGE, 0);
    pages += -(uintptr_t)pages % HUGE_PAGE;
    madvise(pages, 2UL * HUGE_PAGE, MADV_HUGEPAGE);
    touch(pages, 2UL * HUGE_PAGE);
}

static STEP void copies(char *kept) /* 1 MiB, until the child ends */
{
    if (fork()) {
        wait(NULL);
        return;
    }
    touch(kept, MIB);
    munmap(populates(4UL * MIB), 4UL * MIB);
    _exit(0);
}

int main(void)
{
    char *kept = keeps();
    unmaps();
    advises();
    breaks();
    moves();
    replaces();
    populates(MIB);
    has_huge_pages();
    only_reads();
    copies(kept);
    return 0;
}
