#include "import/contents.h"

#include "import/members.h"
#include "objects/source_file.h"

/* Tools for reproducible builds give their files a time before this one, in 2001. */
#define EARLIEST_BUILD_NS INT64_C(1000000000000000000)

struct handover {
    struct pd_sink *sink;
    const struct pd_finder *finder;
    ZSTD_CCtx *compressor;
    pd_bytes packed;
};

static void free_handover(struct handover *handover)
{
    ZSTD_freeCCtx(handover->compressor);
    VEC_FREE(&handover->packed);
}

static void limit_readers(const struct handover *handover, struct pd_readers readers)
{
    if (handover->sink->readers)
        pd_readers_limit(handover->sink->readers, readers);
}

/* Names are as private as the files that they came from. Of a file in an archive, or of the vDSO,
 * the path is none to look at. */
static void note_files(const struct handover *handover, const struct pd_resolver *resolver)
{
    const char *const paths[] = {resolver->file.path, resolver->debug_path};
    for (size_t i = 0; resolver->file.status >= PD_UNVERIFIED && i < COUNT_OF(paths); i++)
        if (paths[i] && !access(paths[i], F_OK))
            limit_readers(handover, pd_readers_of(paths[i]));
}

static perfdata_error *give_code(struct handover *handover,
                                 const struct pd_code_extractor *extractor, uint32_t object)
{
    VEC_FOREACH (range, &extractor->ranges)
        if (range->excerpt && range->excerpt->bytes &&
            pd_is_kernel_object(extractor->resolver->binary->object))
            limit_readers(handover, (struct pd_readers){.who = PD_READ_BY_OWNER}); /* as kcore is */
    VEC_FOREACH (range, &extractor->ranges)
        if (range->excerpt && (range->excerpt->bytes || range->excerpt->fingerprint))
            TRY(pd_sink_row(handover->sink,
                            (struct pd_code_row){
                                .object = pd_integer(object),
                                .offset = pd_integer(range->origin.offset),
                                .placement = pd_integer(range->origin.placement),
                                .size = pd_integer(range->origin.size),
                                .address = pd_integer(range->origin.address),
                                .excerpt = range->excerpt->bytes ? pd_blob(range->excerpt->bytes,
                                                                           range->excerpt->size)
                                                                 : (struct pd_value){0},
                                .fingerprint = pd_nonzero(range->excerpt->fingerprint),
                            }));
    return NULL;
}

/* A copy of a binary can be younger than the recording, but what ran cannot. 0 is unknown. */
static int64_t time_of_build(const struct handover *handover, const struct pd_native *native)
{
    int64_t written = native ? pd_nanoseconds(native->elf.file.status.st_mtim) : 0;
    int64_t recorded = handover->finder->recorded_until;
    return written < EARLIEST_BUILD_NS ? recorded : MIN(written, recorded ?: written);
}

/* Text that is known to be of another version would hide the right file for good. */
static perfdata_error *add_text(struct handover *handover, struct pd_source_row *row)
{
    AUTO_FREE struct pd_source_file file = {0};
    const char *checksum = pd_string_of(row->checksum);
    TRY(pd_read_source_file(
        row->path.text, (struct pd_source_search){.folder = handover->finder->options->source_dir},
        &file));
    if (!file.bytes || (checksum && !pd_source_has_checksum(&file, checksum)))
        return NULL;
    TRY(pd_compress(&handover->compressor, file.bytes, file.size, &handover->packed));
    limit_readers(handover, file.readers);
    row->written_ns = pd_integer(file.written_ns);
    row->text = pd_blob(handover->packed.items, handover->packed.count);
    return NULL;
}

static perfdata_error *give_sources(struct handover *handover,
                                    const struct pd_code_extractor *extractor, uint32_t object)
{
    const struct pd_native *native =
        extractor->resolver->native ?: extractor->resolver->kernel.native;
    AUTO(pd_strings_free) struct pd_strings paths = {0};
    AUTO_VEC VEC(const char *) all = {0};
    VEC_FOREACH (path, &extractor->files)
        TRY(VEC_PUSH(&all, *path));
    VEC_FOREACH (range, &extractor->ranges)
        for (size_t i = 0; range->excerpt && range->excerpt->files[i]; i++)
            TRY(VEC_PUSH(&all, range->excerpt->files[i]));
    VEC_FOREACH (path, &all) {
        uint32_t number, before = paths.list.count;
        TRY(pd_strings_add(&paths, *path, &number));
        if (number <= before)
            continue;
        struct pd_source_row row = {.object = pd_integer(object),
                                    .path = pd_string(*path),
                                    .built_ns = pd_nonzero(time_of_build(handover, native))};
        if (native && native->dwarf.dwarf)
            row.checksum = pd_string(pd_dwarf_checksum(native->dwarf.dwarf, *path));
        if (handover->finder->options->with_source)
            TRY(add_text(handover, &row));
        TRY(pd_sink_row(handover->sink, row));
    }
    return NULL;
}

perfdata_error *pd_hand_over_contents(struct pd_sink *sink, const struct pd_symbolizer *symbolizer)
{
    AUTO(free_handover) struct handover handover = {.sink = sink, .finder = symbolizer->finder};
    for (uint32_t object = 1; object <= symbolizer->profile->objects.list.count; object++) {
        const struct pd_code_extractor *extractor = pd_symbolizer_extractor(symbolizer, object);
        if (!extractor)
            continue;
        note_files(&handover, extractor->resolver);
        VEC_FOREACH (symbol, &extractor->resolver->symbols)
            TRY(pd_sink_row(sink,
                            (struct pd_symbol_row){pd_integer(object), pd_integer(symbol->offset),
                                                   pd_string(symbol->name)}));
        TRY(give_code(&handover, extractor, object));
        TRY(give_sources(&handover, extractor, object));
    }
    return symbolizer->finder->options->members ? pd_hand_over_members(sink, symbolizer) : NULL;
}
