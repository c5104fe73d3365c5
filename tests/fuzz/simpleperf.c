/* What simpleperf adds to a recording. Each symbol that it lists is looked up. */
#include "fuzz.h"

#include "format/reader.h"
#include "format/simpleperf.h"

static void look_up(const struct pd_simpleperf *simpleperf, const struct pd_embedded_file *file)
{
    static const enum pd_object_kind kinds[] = {PD_OBJECT_USER, PD_OBJECT_KERNEL, PD_OBJECT_MODULE};
    VEC_FOREACH (symbol, &file->symbols)
        for (size_t i = 0; i < COUNT_OF(kinds); i++) {
            struct pd_object object = {.kind = kinds[i], .path = file->path};
            uint64_t offset = symbol->start - file->first_address + file->first_offset;
            touch(pd_embedded_symbol(simpleperf, &object, offset, symbol->start).name);
            touch(pd_embedded_symbol(simpleperf, &object, symbol->end - 1, symbol->end).name);
        }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct memory_file input = memory_file(data, size);
    perfdata_reader *reader = NULL;
    if (accepted(perfdata_reader_open(input.path, &reader)) && reader->header.simpleperf)
        VEC_FOREACH (file, &reader->header.simpleperf->files)
            look_up(reader->header.simpleperf, file);
    perfdata_reader_close(reader);
    close(input.fd);
    return 0;
}
