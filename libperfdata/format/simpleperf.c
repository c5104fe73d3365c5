#include "format/simpleperf.h"

#include "format/simpleperf.pb-c.h"

#include <inttypes.h>
#include <stdio.h>

enum { JIT_PROTECTION = 0x4000, MOST_FILES = 1 << 20 };

static perfdata_error *begin(struct pd_header *header)
{
    if (!header->simpleperf)
        TRY_ALLOC(header->simpleperf = calloc(1, sizeof *header->simpleperf));
    return NULL;
}

/* Counts from 1; 0 if there is none. */
static size_t place_of(const struct pd_simpleperf *simpleperf, const char *path)
{
    MAP_FOREACH_MATCH (slot, &simpleperf->by_path, pd_hash_bytes(path, strlen(path)))
        if (!strcmp(simpleperf->files.items[slot->value - 1].path, path))
            return slot->value;
    return 0;
}

/* The file lasts until the next is added. */
static perfdata_error *add_file(struct pd_header *header, struct pd_embedded_file model,
                                struct pd_embedded_file **file)
{
    struct pd_simpleperf *simpleperf = header->simpleperf;
    size_t place = place_of(simpleperf, model.path), length = strlen(model.path);
    if (!place) {
        if (simpleperf->files.count == MOST_FILES)
            return pd_error(PERFDATA_ERROR_UNSUPPORTED,
                            "%s has symbols of more than %d files; record for a shorter time",
                            header->path, MOST_FILES);
        TRY_ALLOC(model.path = pd_arena_copy(&header->arena, model.path, length));
        TRY(VEC_PUSH(&simpleperf->files, model));
        TRY(pd_map_add(&simpleperf->by_path, pd_hash_bytes(model.path, length),
                       place = simpleperf->files.count));
    }
    *file = &simpleperf->files.items[place - 1];
    return NULL;
}

/* Android's dynamic linker has a prefix on all its names, and a module's have it after them. One
 * without a size reaches to the next. */
static perfdata_error *add_symbol(struct pd_header *header, struct pd_embedded_file *file,
                                  uint64_t address, uint64_t size, const char *name)
{
    name += pd_starts_with(name, "__dl_") ? strlen("__dl_") : 0;
    size_t length = file->kind == PD_EMBEDDED_KERNEL ? strcspn(name, " \t") : strlen(name);
    if (!length)
        return NULL;
    TRY_ALLOC(name = pd_arena_copy(&header->arena, name, length));
    uint64_t end = size && size < UINT64_MAX - address ? address + size : UINT64_MAX;
    return size || file->kind == PD_EMBEDDED_KERNEL
               ? pd_ranges_add(&file->symbols, address, end, (uintptr_t)name)
               : NULL;
}

static perfdata_error *read_file(struct pd_header *header, struct pd_cursor *in)
{
    struct pd_embedded_file model = {.path = pd_text(in)}, *file = NULL;
    model.kind = pd_u32(in);
    model.first_address = pd_u64(in);
    TRY(add_file(header, model, &file));
    PD_ASSUME(file);
    for (uint32_t left = pd_u32(in); left && !in->failed; left--) {
        uint64_t address = pd_u64(in), size = pd_u32(in);
        TRY(add_symbol(header, file, address, size, pd_text(in)));
    }
    file->first_offset = pd_left(in) >= 8 ? pd_u64(in) : UINT64_MAX;
    return NULL;
}

static void free_message(PdSimpleperf__File **message)
{
    if (*message)
        pd_simpleperf__file__free_unpacked(*message, NULL);
}

static perfdata_error *read_message(struct pd_header *header, struct pd_cursor *in)
{
    AUTO(free_message)
    PdSimpleperf__File *message = pd_simpleperf__file__unpack(NULL, pd_left(in), in->at);
    if ((in->failed |= !message || !message->path))
        return NULL;
    const PdSimpleperf__Start *start = message->elf_start ?: message->module_start;
    struct pd_embedded_file *file = NULL;
    TRY(add_file(header,
                 (struct pd_embedded_file){message->path, message->kind, message->first_address,
                                           start ? start->offset : 0},
                 &file));
    PD_ASSUME(file);
    for (size_t i = 0; i < message->n_symbols; i++) {
        const PdSimpleperf__Symbol *symbol = message->symbols[i];
        TRY(add_symbol(header, file, symbol->address, symbol->size, symbol->name ?: ""));
    }
    return NULL;
}

/* Each line is NAME,TYPE,CONFIG. A name lacks the modifiers. */
static perfdata_error *name_events(struct pd_header *header, const char *lines)
{
    for (const char *line = lines; *line; line += *line == '\n') {
        const char *comma = line + strcspn(line, ",\n");
        char *rest = NULL, name[256];
        uint64_t type = *comma == ',' ? strtoull(comma + 1, &rest, 10) : UINT64_MAX;
        uint64_t config = rest && *rest == ',' ? strtoull(rest + 1, NULL, 10) : 0;
        VEC_FOREACH (item, &header->attrs) {
            struct pd_attr *attr = *item;
            if (attr->type != type || attr->config != config || attr->named_by_perf)
                continue;
            snprintf(name, sizeof name, "%.*s%s", (int)MIN(comma - line, 200), line,
                     type == EVENT_TRACEPOINT ? "" : pd_mode_suffix(attr));
            TRY(pd_header_name_attr(header, attr, name, true));
        }
        line = strchrnul(line, '\n');
    }
    return NULL;
}

/* The kind of device stands for the host, whose name is not recorded. So none of this machine's
 * files are taken for its. */
static perfdata_error *read_information(struct pd_header *header, struct pd_cursor *in)
{
    header->simpleperf->moves_callers = true;
    while (pd_left(in)) {
        const char *key = pd_text(in), *value = pd_text(in);
        if (!strcmp(key, "event_type_info"))
            TRY(name_events(header, value));
        else if (!strcmp(key, "product_props"))
            TRY_ALLOC(header->hostname = pd_arena_printf(&header->arena, "%s", value));
        TRY(pd_header_add_field(header, "simpleperf", key, value));
    }
    return NULL;
}

perfdata_error *pd_simpleperf_feature(struct pd_header *header, uint64_t number,
                                      struct pd_cursor *in)
{
    TRY(begin(header));
    if (number == FEATURE_SIMPLEPERF_INFORMATION)
        return read_information(header, in);
    while (pd_left(in) && !in->failed) {
        struct pd_cursor entry = pd_take_cursor(in, pd_u32(in));
        TRY((number == FEATURE_SIMPLEPERF_FILES ? read_file : read_message)(header, &entry));
        in->failed |= entry.failed;
    }
    return NULL;
}

static perfdata_error *read_kallsyms(struct pd_header *header, struct pd_cursor in)
{
    struct pd_embedded_file *file = NULL;
    in = pd_take_cursor(&in, pd_u32(&in));
    AUTO_FREE char *text = strndup(in.failed ? "" : (const char *)in.at, pd_left(&in));
    TRY_ALLOC(text);
    TRY(add_file(header, (struct pd_embedded_file){PD_KERNEL_PATH, PD_EMBEDDED_KERNEL}, &file));
    PD_ASSUME(file);
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        uint64_t address = strtoull(line, &line, 16);
        if (address && strlen(line) > 3 && strchr("TtWw", line[1]))
            TRY(add_symbol(header, file, address, 0, line + 3));
    }
    return NULL;
}

perfdata_error *pd_simpleperf_record(struct pd_header *header, uint32_t type, struct pd_cursor in)
{
    TRY(begin(header));
    struct pd_simpleperf *simpleperf = header->simpleperf;
    if (type == RECORD_SIMPLEPERF_KALLSYMS)
        return read_kallsyms(header, in);
    uint64_t first = pd_u64(&in), second = pd_u64(&in), third = pd_u64(&in);
    const char *text = pd_text(&in);
    struct pd_embedded_file *file = NULL;
    if (type == RECORD_SIMPLEPERF_FILE && !in.failed) {
        TRY(add_file(header, (struct pd_embedded_file){text, first, third, UINT64_MAX}, &file));
        PD_ASSUME(file);
        return pd_map_set(&simpleperf->by_id, second, file - simpleperf->files.items + 1);
    }
    size_t place = type == RECORD_SIMPLEPERF_SYMBOL ? pd_map_get(&simpleperf->by_id, third) : 0;
    return place ? add_symbol(header, &simpleperf->files.items[place - 1], first, second, text)
                 : NULL;
}

perfdata_error *pd_simpleperf_finish(struct pd_header *header)
{
    TRY(begin(header));
    VEC_FOREACH (file, &header->simpleperf->files)
        TRY(pd_ranges_sort(&file->symbols));
    return NULL;
}

void pd_simpleperf_free(struct pd_simpleperf *simpleperf)
{
    if (!simpleperf)
        return;
    VEC_FOREACH (file, &simpleperf->files)
        VEC_FREE(&file->symbols);
    VEC_FREE(&simpleperf->files);
    pd_map_free(&simpleperf->by_path);
    pd_map_free(&simpleperf->by_id);
    free(simpleperf);
}

static bool may_hold_bytecode(const char *path)
{
    static const char *const endings[] = {".dex", ".vdex", ".jar", ".apk"};
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (pd_ends_with(path, endings[i]))
            return true;
    return false;
}

/* Symbols of code that has no file count from address 0, so its offsets are made to as well. */
void pd_simpleperf_mapping(const struct pd_simpleperf *simpleperf, struct pd_mmap *mmap)
{
    size_t place = place_of(simpleperf, mmap->path);
    uint32_t kind = place ? simpleperf->files.items[place - 1].kind : PD_EMBEDDED_ELF;
    bool is_compiled = mmap->protection & JIT_PROTECTION;
    mmap->executable |= is_compiled || kind >= PD_EMBEDDED_DEX || may_hold_bytecode(mmap->path);
    if (is_compiled || kind == PD_EMBEDDED_MAP)
        mmap->pgoff = mmap->start;
    if (!is_compiled)
        return;
    mmap->path = strstr(mmap->path, "jit_zygote_cache") ? "[JIT zygote cache]" : "[JIT app cache]";
    mmap->inode = place;
}

static struct pd_embedded_symbol find(const struct pd_embedded_file *file, uint64_t address,
                                      bool is_java)
{
    const struct pd_range *range = pd_ranges_find(&file->symbols, address, NULL);
    // NOLINTNEXTLINE(performance-no-int-to-ptr): add_symbol() put a pointer there
    return range ? (struct pd_embedded_symbol){(const char *)(uintptr_t)range->value,
                                               address - range->start, is_java}
                 : (struct pd_embedded_symbol){0};
}

struct pd_embedded_symbol pd_embedded_symbol(const struct pd_simpleperf *simpleperf,
                                             const struct pd_object *object, uint64_t offset,
                                             uint64_t address)
{
    bool is_compiled = pd_is_android_jit(object);
    size_t place = is_compiled ? object->first.inode : place_of(simpleperf, object->path);
    struct pd_embedded_symbol symbol = {0};
    if (place && place <= simpleperf->files.count) {
        const struct pd_embedded_file *file = &simpleperf->files.items[place - 1];
        uint64_t start =
            file->first_offset == UINT64_MAX ? object->first.pgoff : file->first_offset;
        if (!is_compiled && (file->kind == PD_EMBEDDED_ELF || file->kind == PD_EMBEDDED_MODULE))
            offset += file->first_address - start;
        symbol = find(file, offset, is_compiled || file->kind >= PD_EMBEDDED_DEX);
    }
    place = object->kind == PD_OBJECT_MODULE ? place_of(simpleperf, PD_KERNEL_PATH) : 0;
    return symbol.name || !place ? symbol
                                 : find(&simpleperf->files.items[place - 1], address, false);
}
