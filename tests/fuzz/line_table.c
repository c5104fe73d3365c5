/* A DWARF line table. The first byte picks the byte order; the rest stands for every section. */
#include "fuzz.h"

#include "symbols/line_table.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!size)
        return 0;
    struct pd_cursor in = pd_cursor(data + 1, size - 1, (data[0] & 1) != HOST_IS_BIG_ENDIAN);
    struct pd_line_table table = {0};
    must(pd_line_table_read(&table, &(struct pd_line_sections){in, in, in, in}, 0, "home"));
    const char *path = NULL;
    VEC_FOREACH (row, &table.rows) {
        uint32_t line;
        must(pd_line_table_find(&table, row->address, &path, &line));
        must(pd_line_table_find(&table, row->address - 1, &path, &line));
    }
    for (uint64_t number = 0; number <= table.files.count; number++) {
        must(pd_line_table_file(&table, number, &path));
        touch(path);
    }
    pd_line_table_free(&table);
    return 0;
}
