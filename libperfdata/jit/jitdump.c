#include "jit/jitdump.h"

#include "base/file.h"

#include <ctype.h>
#include <elf.h>
#include <time.h>
#include <unistr.h>

enum { MAGIC = 0x4A695444, FILE_HEADER_SIZE = 40, RECORD_HEADER_SIZE = 16, FLAG_CYCLES = 1 };
#define V8_SIGNATURE 0xdeadbeef
enum { CODE_LOAD, CODE_MOVE, CODE_LINES, CODE_CLOSE, CODE_UNWINDING };
enum { ENTRY_SIZE = 16, ALIGNMENT = 8 }; /* of a line, less its file's name; of a record */
enum { BLOCK_SIZE = 1 << 20, LARGEST_RECORD = 1 << 28 };

struct reading {
    struct pd_jitdump *dump;
    struct pd_jit_source *source;
    const struct pd_header *header;
};

/* The dump's clock is the monotonic one or the processor's counter. Unless the samples' times can
 * be compared with it, its times are of no use. */
static bool shares_clock(const struct pd_jitdump *dump, const struct pd_header *header)
{
    if (!header->attrs.count)
        return false;
    const struct pd_attr *attr = header->attrs.items[0];
    if (!(attr->sample_type & SAMPLE_TIME))
        return false;
    if (dump->counts_cycles)
        return header->cycles.multiplier && !(attr->flags & ATTR_USE_CLOCKID);
    return attr->flags & ATTR_USE_CLOCKID && attr->clock == CLOCK_MONOTONIC;
}

static uint64_t sample_time(const struct reading *reading, uint64_t time)
{
    if (!reading->source->timed || !reading->dump->counts_cycles)
        return reading->source->timed ? time : 0;
    const struct pd_header *header = reading->header;
    uint64_t shift = header->cycles.shift, multiplier = header->cycles.multiplier;
    return header->cycles.zero + (time >> shift) * multiplier +
           ((time & (BIT(shift) - 1)) * multiplier >> shift);
}

static enum pd_jit_fault read_file_header(const struct reading *reading, int fd)
{
    struct pd_jitdump *dump = reading->dump;
    uint8_t bytes[FILE_HEADER_SIZE];
    if (pd_read_at(fd, bytes, sizeof bytes, 0) != sizeof bytes)
        return PD_JIT_CUT_SHORT;
    dump->swap = pd_load(bytes, 4, false) != MAGIC;
    struct pd_cursor in = pd_cursor(bytes, sizeof bytes, dump->swap);
    if (pd_u32(&in) != MAGIC)
        return PD_JIT_FOREIGN;
    pd_take(&in, 4); /* version */
    uint32_t size = pd_u32(&in), machine = pd_u32(&in);
    reading->source->machine = machine;
    reading->source->read_until = MAX(size, FILE_HEADER_SIZE);
    dump->elf_header_size =
        machine == EM_386 || machine == EM_ARM ? sizeof(Elf32_Ehdr) : sizeof(Elf64_Ehdr);
    dump->is_v8 = pd_u32(&in) == V8_SIGNATURE;
    pd_take(&in, 12); /* pid and time */
    dump->counts_cycles = pd_u64(&in) & FLAG_CYCLES;
    reading->source->timed = shares_clock(dump, reading->header);
    return PD_JIT_SOUND;
}

static bool is_printable(const char *text)
{
    for (const char *at = text; *at; at++)
        if (iscntrl((unsigned char)*at))
            return false;
    return !u8_check((const uint8_t *)text, strlen(text));
}

/* Appends `count` entries, whose file names are text or, if `name_size` is not 0, are passed over.
 * Unless they are plausible and fill the record, `*sound` is cleared. */
static perfdata_error *read_entries(const struct reading *reading, struct pd_cursor in,
                                    uint64_t count, size_t name_size, bool *sound)
{
    const struct pd_jitdump *dump = reading->dump;
    struct pd_jit_source *source = reading->source;
    const char *file = NULL;
    for (*sound = true; count && *sound; count--) {
        struct pd_jit_line line = {.offset = pd_u64(&in) - dump->lines_address};
        line.line = pd_u32(&in);
        pd_take(&in, 4 + name_size); /* the discriminator comes first */
        const char *name = name_size ? NULL : pd_text(&in);
        bool repeats = !name || !strcmp(name, "\xff");
        *sound = !in.failed && line.offset < LARGEST_RECORD &&
                 (repeats || !dump->is_v8 || is_printable(name));
        if (*sound && !repeats) {
            file = name;
            TRY(pd_strings_intern(&source->strings, &file));
        }
        line.file = file;
        TRY(VEC_PUSH(&source->lines, line));
    }
    *sound &= !dump->is_v8 || pd_left(&in) < ALIGNMENT;
    return NULL;
}

/* The lines come before the load of their code. Node 20 often writes freed memory, NULs and all, in
 * place of a file's name; the names still have their length, which is found by trial. */
static perfdata_error *read_lines(const struct reading *reading, struct pd_cursor *in)
{
    struct pd_jitdump *dump = reading->dump;
    struct pd_jit_source *source = reading->source;
    size_t first = source->lines.count -= dump->pending_lines;
    dump->lines_address = pd_u64(in);
    uint64_t count = pd_u64(in);
    bool sound;
    TRY(read_entries(reading, *in, count, 0, &sound));
    for (size_t padding = 0; !sound && count && dump->is_v8 && padding < ALIGNMENT; padding++) {
        size_t size = (pd_left(in) - padding) / count;
        source->lines.count = first;
        if (size > ENTRY_SIZE && size * count + padding == pd_left(in) && padding < pd_left(in))
            TRY(read_entries(reading, *in, count, size - ENTRY_SIZE, &sound));
    }
    dump->pending_lines = sound ? source->lines.count - first : 0;
    source->lines.count = first + dump->pending_lines;
    return dump->pending_lines ? pd_sort(&source->lines.items[first], dump->pending_lines,
                                         sizeof *source->lines.items)
                               : NULL;
}

/* V8 names code "KIND:FUNCTION FILE:LINE:COLUMN", which makes up for the names that it garbled. */
static perfdata_error *recover_files(struct pd_jit_source *source, const struct pd_jit_code *code)
{
    const char *start = strchr(code->name, ' '), *end = strrchr(code->name, ':');
    if (!start || !end || end < start || !(end = memrchr(start, ':', end - start)))
        return NULL;
    AUTO_FREE char *copy = strndup(start + 1, end - start - 1);
    const char *file = copy;
    TRY_ALLOC(file);
    TRY(pd_strings_intern(&source->strings, &file));
    for (size_t i = 0; i < code->line_count; i++)
        source->lines.items[code->first_line + i].file = file;
    return NULL;
}

/* V8, LLVM and others add the size of an ELF header to the address of each line, to suit an old
 * `perf inject`. Then no line is ever nearer than that to the start of its code, and some are just
 * that far or lie past its end. */
static void weigh_skew(const struct reading *reading, const struct pd_jit_code *code)
{
    struct pd_jitdump *dump = reading->dump;
    const struct pd_jit_line *lines = &reading->source->lines.items[code->first_line];
    dump->line_near_start |= lines->offset < dump->elf_header_size;
    dump->line_at_skew |=
        lines->offset == dump->elf_header_size || lines[code->line_count - 1].offset > code->size;
    bool skewed = dump->is_v8 || (dump->line_at_skew && !dump->line_near_start);
    reading->source->line_skew = skewed ? dump->elf_header_size : 0;
}

/* The data is an .eh_frame, then the index of it, which is not needed. */
static perfdata_error *read_unwinding(const struct reading *reading, struct pd_cursor *in)
{
    struct pd_jit_source *source = reading->source;
    uint64_t size = pd_u64(in), index_size = pd_u64(in);
    pd_take(in, 8); /* how much of it is in memory */
    const uint8_t *bytes = pd_take(in, size - index_size);
    reading->dump->pending_frames = 0;
    if (!bytes || size <= index_size)
        return NULL;
    TRY_ALLOC(bytes = pd_arena_copy(&source->strings.arena, bytes, size - index_size));
    TRY(VEC_PUSH(&source->frames, pd_cursor(bytes, size - index_size, in->swap)));
    reading->dump->pending_frames = source->frames.count;
    return NULL;
}

static perfdata_error *add_code(const struct reading *reading, struct pd_jit_code code)
{
    size_t before = reading->source->codes.count;
    TRY(pd_jit_source_add(reading->source, code));
    return reading->source->codes.count > before
               ? pd_map_set(&reading->dump->code_at, code.start, before + 1)
               : NULL;
}

static perfdata_error *read_load(const struct reading *reading, struct pd_cursor *in, uint64_t time)
{
    struct pd_jitdump *dump = reading->dump;
    struct pd_jit_source *source = reading->source;
    pd_take(in, 16); /* pid, tid and the address of the mapping */
    struct pd_jit_code code = {.start = pd_u64(in), .time = time, .frames = dump->pending_frames};
    code.size = pd_u64(in);
    pd_take(in, 8); /* index */
    code.name = pd_text(in);
    dump->pending_frames = 0;
    if (in->failed)
        return NULL;
    if (pd_left(in) >= code.size) /* the record has been counted as read */
        code.bytes_at = source->read_until - pd_left(in);
    if (code.start == dump->lines_address && dump->pending_lines) {
        code.first_line = source->lines.count - dump->pending_lines;
        code.line_count = dump->pending_lines;
        dump->pending_lines = 0;
        weigh_skew(reading, &code);
        if (!source->lines.items[code.first_line].file)
            TRY(recover_files(source, &code));
    }
    return add_code(reading, code);
}

static perfdata_error *read_move(const struct reading *reading, struct pd_cursor *in, uint64_t time)
{
    pd_take(in, 16); /* pid, tid and the address of the mapping */
    uint64_t number = pd_map_get(&reading->dump->code_at, pd_u64(in)), start = pd_u64(in);
    if (in->failed || !number)
        return NULL;
    struct pd_jit_code code = *pd_jit_code(reading->source, number);
    code.start = start;
    code.time = time;
    return add_code(reading, code);
}

/* Reads the whole records of a block. Sets `*needed` to the size of the next, or 0 at damage. */
static perfdata_error *read_block(const struct reading *reading, struct pd_cursor in,
                                  size_t *needed)
{
    while (pd_left(&in) >= (*needed = RECORD_HEADER_SIZE)) {
        uint32_t kind = pd_u32(&in), size = pd_u32(&in);
        uint64_t time = sample_time(reading, pd_u64(&in));
        *needed = size < RECORD_HEADER_SIZE || size > LARGEST_RECORD ? 0 : size;
        struct pd_cursor body = pd_take_cursor(&in, size - RECORD_HEADER_SIZE);
        if (!*needed || body.failed)
            break;
        reading->source->read_until += size;
        if (kind == CODE_LOAD)
            TRY(read_load(reading, &body, time));
        else if (kind == CODE_MOVE)
            TRY(read_move(reading, &body, time));
        else if (kind == CODE_LINES)
            TRY(read_lines(reading, &body));
        else if (kind == CODE_UNWINDING)
            TRY(read_unwinding(reading, &body));
    }
    return NULL;
}

perfdata_error *pd_read_jitdump(struct pd_jitdump *dump, struct pd_jit_source *source,
                                const struct pd_header *header, int fd, uint64_t size)
{
    struct reading reading = {dump, source, header};
    if (!size || (!source->read_until && (source->fault = read_file_header(&reading, fd))))
        return NULL;
    size_t needed = RECORD_HEADER_SIZE;
    AUTO_VEC VEC(uint8_t) block = {0};
    while (needed && source->read_until + needed <= size) {
        TRY(VEC_RESERVE(&block, MAX(needed, BLOCK_SIZE)));
        ssize_t got = pd_read_at(fd, block.items, block.capacity, source->read_until);
        if (got < (ssize_t)needed)
            break;
        TRY(read_block(&reading, pd_cursor(block.items, got, dump->swap), &needed));
    }
    if (source->read_until < size)
        source->fault = needed ? PD_JIT_CUT_SHORT : PD_JIT_DAMAGED;
    return NULL;
}

void pd_jitdump_free(struct pd_jitdump *dump)
{
    pd_map_free(&dump->code_at);
}
