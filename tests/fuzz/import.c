/* A whole import of a recording into a temporary database. */
#include "fuzz.h"

#include <perfdata.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* In place of this machine's list, which is slow to read and differs from the next one's. */
    static const char symbols[] = "ffffffff81000000 T _text\nffffffffc0000000 t init\t[module]\n";
    struct memory_file kallsyms = memory_file(symbols, strlen(symbols));
    struct memory_file file = memory_file(data, size);
    const char *path = file.path;
    struct perfdata_import_options options = {
        .size = sizeof options, .jobs = 1, .kallsyms = kallsyms.path};
    perfdata_db *db = NULL;
    bool imported = accepted(perfdata_import(&path, 1, NULL, &options, &db));
    REQUIRE(imported == (db != NULL));
    perfdata_db_close(db);
    close(file.fd);
    close(kallsyms.fd);
    return 0;
}
