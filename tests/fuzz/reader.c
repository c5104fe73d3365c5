/* Containers and records, through the public reader and its field visitors. */
#include "fuzz.h"

#include <perfdata.h>

static void visit(void *context, const char *name, const char *value)
{
    (void)context;
    REQUIRE(name && value);
    touch(name);
    touch(value);
}

static void read_records(perfdata_reader *reader, size_t file_size)
{
    const struct perfdata_record *record;
    while (accepted(perfdata_reader_next(reader, &record)) && record) {
        REQUIRE(record->type && record->size >= 8 && record->offset < file_size);
        REQUIRE(record->callchain_length <= record->size / 8);
        touch(record->type_name);
        touch(record->event);
        must(perfdata_reader_record_fields(reader, visit, NULL));
    }
    must(perfdata_reader_header_fields(reader, visit, NULL));
    for (size_t i = 0; perfdata_reader_warning(reader, i); i++)
        touch(perfdata_reader_warning(reader, i));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct memory_file file = memory_file(data, size);
    perfdata_reader *reader = NULL;
    if (accepted(perfdata_reader_open(file.path, &reader)))
        read_records(reader, size);
    perfdata_reader_close(reader);
    close(file.fd);
    return 0;
}
