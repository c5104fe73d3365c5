/* Folded stacks. What is accepted must export as folded stacks that come back with the same total.
 */
#include "fuzz.h"

#include <perfdata.h>

/* Returns the total, or 0 if the text is refused. */
static uint64_t import_and_export(const void *text, size_t size, FILE *out)
{
    struct memory_file file = memory_file(text, size);
    const char *path = file.path;
    struct perfdata_import_options options = {.size = sizeof options, .jobs = 1};
    perfdata_db *db = NULL;
    perfdata_selection *selection = NULL;
    uint64_t total = 0;
    if (accepted(perfdata_import(&path, 1, NULL, &options, &db))) {
        must(perfdata_select(db, NULL, &selection));
        total = perfdata_selection_summary(selection)->period;
        if (out)
            must(perfdata_export(selection, PERFDATA_EXPORT_FOLDED, out));
    }
    perfdata_selection_free(selection);
    perfdata_db_close(db);
    close(file.fd);
    return total;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *text = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&text, &length);
    REQUIRE(out);
    uint64_t total = import_and_export(data, size, out);
    REQUIRE(!fclose(out));
    uint64_t again = import_and_export(text, length, NULL);
    REQUIRE(!again || again == total);
    return 0;
}
