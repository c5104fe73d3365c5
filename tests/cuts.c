/* Reads a recording cut to each length from 0, and prints how many records each gives. Aborts
 * unless those are the first records of the whole. */
#include "fuzz/fuzz.h"

#include "format/reader.h"

typedef VEC(uint64_t) hashes;

static hashes read_records(const char *bytes, size_t size)
{
    struct memory_file file = memory_file(bytes, size);
    hashes found = {0};
    perfdata_reader *reader = NULL;
    const struct perfdata_record *record;
    bool opened = accepted(perfdata_reader_open(file.path, &reader));
    while (opened && accepted(perfdata_reader_next(reader, &record)) && record)
        must(VEC_PUSH(&found,
                      pd_hash_bytes(reader->record.body, reader->record.size) + record->type));
    perfdata_reader_close(reader);
    close(file.fd);
    return found;
}

int main(int argc, char **argv)
{
    REQUIRE(argc == 2);
    AUTO_CLOSE int fd = pd_open_regular(argv[1], NULL);
    AUTO_FREE char *bytes = NULL;
    size_t size;
    must(pd_read_all(fd, argv[1], &bytes, &size));
    AUTO_VEC hashes whole = read_records(bytes, size);
    for (size_t length = 0; length <= size; length++) {
        AUTO_VEC hashes part = read_records(bytes, length);
        REQUIRE(part.count <= whole.count);
        for (size_t i = 0; i < part.count; i++)
            REQUIRE(part.items[i] == whole.items[i]);
        printf("%zu\n", part.count);
    }
    return 0;
}
