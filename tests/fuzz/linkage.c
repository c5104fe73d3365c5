/* What is read of an ELF file to follow its calls, and to place probes in it. */
#include "fuzz.h"

#include "objects/linkage.h"
#include "symbols/probe_points.h"

enum { MOST_SLOTS = 64 };

static void follow_slots(const char *path)
{
    AUTO(pd_elf_close) struct pd_elf file = {0};
    AUTO(pd_linkage_free) struct pd_linkage linkage = {0};
    struct pd_link link;
    must(pd_elf_open(&file, path));
    if (!file.elf)
        return;
    must(pd_linkage_open(&linkage, &file));
    pd_find_export(&linkage, "work", &link);
    VEC_FOREACH (table, &linkage.tables)
        for (uint64_t at = 0; at < MIN(table->sh_size, 8ULL * MOST_SLOTS); at += 8) {
            pd_stubs_at(&linkage, table->sh_addr + at);
            must(pd_slot_link(&linkage, table->sh_addr + at, &link));
            if (link.name)
                pd_find_export(&linkage, link.name, &link);
        }
}

static void place_probes(const char *path, const char *name)
{
    struct pd_probe_points points = {0};
    bool needs_return_probes = false;
    if (accepted(pd_find_probe_points(path, name, &points, &needs_return_probes)))
        REQUIRE(points.count);
    free(points.items);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct memory_file file = memory_file(data, size);
    AUTO_FREE char *loader = NULL;
    elf_version(EV_CURRENT);
    follow_slots(file.path);
    place_probes(file.path, "w*");
    place_probes(file.path, "request");
    perfdata_error_free(pd_find_loader_start(file.path, &loader, &(struct pd_probe_point){0}));
    close(file.fd);
    return 0;
}
