/* The jitdump format: a header, then records that each start with a kind, a size and a time. */
#include "jit/jit.h"

#include "base/file.h"

#include <ctype.h>
#include <time.h>
#include <unistr.h>

enum { MAGIC = 0x4A695444, FILE_HEADER_SIZE = 40, RECORD_HEADER_SIZE = 16, FLAG_CYCLES = 1 };
#define V8_SIGNATURE 0xdeadbeef
enum { CODE_LOAD, CODE_MOVE, CODE_LINES };
enum { ENTRY_SIZE = 16, ALIGNMENT = 8 }; /* of a line, less its file's name; of a record */
enum { BLOCK_SIZE = 1 << 20, LARGEST_RECORD = 1 << 28 };

/* The dump's clock is the monotonic one or the processor's counter. Unless the samples' times can
 * be compared with it, its times are of no use. */
static bool shares_clock(const struct pd_jit *jit, const struct pd_header *header)
{
    if (!header->attrs.count)
        return false;
    const struct pd_attr *attr = header->attrs.items[0];
    if (!(attr->sample_type & SAMPLE_TIME))
        return false;
    if (jit->counts_cycles)
        return header->cycles.multiplier && !(attr->flags & ATTR_USE_CLOCKID);
    return attr->flags & ATTR_USE_CLOCKID && attr->clock == CLOCK_MONOTONIC;
}

static uint64_t sample_time(const struct pd_jit *jit, const struct pd_header *header, uint64_t time)
{
    if (!jit->timed || !jit->counts_cycles)
        return jit->timed ? time : 0;
    uint64_t shift = header->cycles.shift, multiplier = header->cycles.multiplier;
    return header->cycles.zero + (time >> shift) * multiplier +
           ((time & (BIT(shift) - 1)) * multiplier >> shift);
}

static void read_file_header(struct pd_jit *jit, const struct pd_header *header, int fd)
{
    uint8_t bytes[FILE_HEADER_SIZE];
    if (pd_read_at(fd, bytes, sizeof bytes, 0) != sizeof bytes)
        return;
    jit->swap = pd_load(bytes, 4, false) != MAGIC;
    struct pd_cursor in = pd_cursor(bytes, sizeof bytes, jit->swap);
    if (pd_u32(&in) != MAGIC)
        return;
    pd_take(&in, 4); /* version */
    uint32_t size = pd_u32(&in);
    jit->read_until = MAX(size, FILE_HEADER_SIZE);
    uint32_t machine = pd_u32(&in);
    /* V8, which signs the padding, adds the size of the ELF header that `perf inject` would put
     * before the code to the address of each line. */
    if (pd_u32(&in) == V8_SIGNATURE)
        jit->line_skew =
            machine == EM_386 || machine == EM_ARM ? sizeof(Elf32_Ehdr) : sizeof(Elf64_Ehdr);
    pd_take(&in, 12); /* pid and time */
    jit->is_dump = true;
    jit->counts_cycles = pd_u64(&in) & FLAG_CYCLES;
    jit->timed = shares_clock(jit, header);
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
static perfdata_error *read_entries(struct pd_jit *jit, struct pd_cursor in, uint64_t count,
                                    size_t name_size, bool *sound)
{
    const char *file = NULL;
    for (*sound = true; count && *sound; count--) {
        struct pd_jit_line line = {.offset = pd_u64(&in) - jit->lines_address - jit->line_skew};
        line.line = pd_u32(&in);
        pd_take(&in, 4 + name_size); /* the discriminator comes first */
        const char *name = name_size ? NULL : pd_text(&in);
        bool repeats = !name || !strcmp(name, "\xff");
        *sound = !in.failed && line.offset < LARGEST_RECORD &&
                 (repeats || !jit->line_skew || is_printable(name));
        if (*sound && !repeats) {
            file = name;
            TRY(pd_strings_intern(&jit->strings, &file));
        }
        line.file = file;
        TRY(VEC_PUSH(&jit->lines, line));
    }
    *sound &= !jit->line_skew || pd_left(&in) < ALIGNMENT;
    return NULL;
}

/* The lines come before the load of their code. Node 20 often writes freed memory, NULs and all, in
 * place of a file's name; the names still have their length, which is found by trial. */
static perfdata_error *read_lines(struct pd_jit *jit, struct pd_cursor *in)
{
    size_t first = jit->lines.count -= jit->pending_lines;
    jit->lines_address = pd_u64(in);
    uint64_t count = pd_u64(in);
    bool sound;
    TRY(read_entries(jit, *in, count, 0, &sound));
    for (size_t padding = 0; !sound && count && jit->line_skew && padding < ALIGNMENT; padding++) {
        size_t size = (pd_left(in) - padding) / count;
        jit->lines.count = first;
        if (size > ENTRY_SIZE && size * count + padding == pd_left(in) && padding < pd_left(in))
            TRY(read_entries(jit, *in, count, size - ENTRY_SIZE, &sound));
    }
    jit->pending_lines = sound ? jit->lines.count - first : 0;
    jit->lines.count = first + jit->pending_lines;
    return jit->pending_lines
               ? pd_sort(&jit->lines.items[first], jit->pending_lines, sizeof *jit->lines.items)
               : NULL;
}

/* V8 names code "KIND:FUNCTION FILE:LINE:COLUMN", which makes up for the names that it garbled. */
static perfdata_error *recover_files(struct pd_jit *jit, const struct pd_jit_code *code)
{
    const char *start = strchr(code->name, ' '), *end = strrchr(code->name, ':');
    if (!start || !end || end < start || !(end = memrchr(start, ':', end - start)))
        return NULL;
    AUTO_FREE char *copy = strndup(start + 1, end - start - 1);
    const char *file = copy;
    TRY_ALLOC(file);
    TRY(pd_strings_intern(&jit->strings, &file));
    for (size_t i = 0; i < code->line_count; i++)
        jit->lines.items[code->first_line + i].file = file;
    return NULL;
}

static perfdata_error *read_load(struct pd_jit *jit, struct pd_cursor *in, uint64_t time)
{
    pd_take(in, 16); /* pid, tid and the address of the mapping */
    struct pd_jit_code code = {.start = pd_u64(in), .time = time};
    code.size = pd_u64(in);
    pd_take(in, 8); /* index */
    code.name = pd_text(in);
    if (in->failed)
        return NULL;
    if (code.start == jit->lines_address) {
        code.first_line = jit->lines.count - jit->pending_lines;
        code.line_count = jit->pending_lines;
        jit->pending_lines = 0;
    }
    if (code.line_count && !jit->lines.items[code.first_line].file)
        TRY(recover_files(jit, &code));
    TRY(pd_jit_add(jit, code));
    return pd_map_set(&jit->code_at, code.start, jit->codes.count);
}

static perfdata_error *read_move(struct pd_jit *jit, struct pd_cursor *in, uint64_t time)
{
    pd_take(in, 16); /* pid, tid and the address of the mapping */
    uint64_t number = pd_map_get(&jit->code_at, pd_u64(in)), start = pd_u64(in);
    if (in->failed || !number)
        return NULL;
    struct pd_jit_code code = jit->codes.items[number - 1];
    code.start = start;
    code.time = time;
    TRY(pd_jit_add(jit, code));
    return pd_map_set(&jit->code_at, code.start, jit->codes.count);
}

/* Reads the whole records of a block. Sets `*needed` to the size of the next, or 0 at damage. */
static perfdata_error *read_block(struct pd_jit *jit, const struct pd_header *header,
                                  struct pd_cursor in, size_t *needed)
{
    while (pd_left(&in) >= (*needed = RECORD_HEADER_SIZE)) {
        uint32_t kind = pd_u32(&in), size = pd_u32(&in);
        uint64_t time = sample_time(jit, header, pd_u64(&in));
        *needed = size < RECORD_HEADER_SIZE || size > LARGEST_RECORD ? 0 : size;
        struct pd_cursor body = pd_take_cursor(&in, size - RECORD_HEADER_SIZE);
        if (!*needed || body.failed)
            break;
        jit->read_until += size;
        if (kind == CODE_LOAD)
            TRY(read_load(jit, &body, time));
        else if (kind == CODE_MOVE)
            TRY(read_move(jit, &body, time));
        else if (kind == CODE_LINES)
            TRY(read_lines(jit, &body));
    }
    return NULL;
}

perfdata_error *pd_jit_parse_dump(struct pd_jit *jit, const struct pd_header *header, int fd)
{
    struct stat status;
    if (!jit->read_until)
        read_file_header(jit, header, fd);
    if (!jit->read_until || fstat(fd, &status))
        return NULL;
    size_t known = jit->codes.count, needed = RECORD_HEADER_SIZE;
    AUTO_VEC VEC(uint8_t) block = {0};
    while (needed && jit->read_until + needed <= (uint64_t)status.st_size) {
        TRY(VEC_RESERVE(&block, MAX(needed, BLOCK_SIZE)));
        ssize_t got = pd_read_at(fd, block.items, block.capacity, jit->read_until);
        if (got < (ssize_t)needed)
            break;
        TRY(read_block(jit, header, pd_cursor(block.items, got, jit->swap), &needed));
    }
    return jit->codes.count > known ? pd_ranges_sort(&jit->ranges) : NULL;
}
