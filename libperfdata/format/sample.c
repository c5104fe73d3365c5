#include "format/sample.h"

#include "format/record.h"

/* Where a memory access was served from: the data_src word of a sample, in words. */
/* Each part of the word is a set of bits, of which the lowest means "not available". */

enum { NOT_AVAILABLE = 1, HIT = 2, MISS = 4 };

#define FIRST_OF(bits, ...) first_of(bits, (const char *const[]){__VA_ARGS__, NULL})

static const char *first_of(uint64_t bits, const char *const *names)
{
    for (; *names; names++, bits >>= 1)
        if (bits & 1)
            return *names;
    return NULL;
}

static int hit_or_miss(uint64_t bits)
{
    if (bits & (HIT | MISS))
        return (bits & HIT) != 0;
    return -1;
}

struct pd_data_source pd_decode_data_source(uint64_t word)
{
    static const char *const numbered_levels[16] = {
        [1] = "L1",     [2] = "L2",   [3] = "L3",       [4] = "L4",    [5] = "L2 buffer",
        [6] = "MSC",    [7] = "L0",   [8] = "uncached", [9] = "CXL",   [10] = "I/O",
        [11] = "cache", [12] = "LFB", [13] = "RAM",     [14] = "PMEM",
    };
    static const char *const tlb_levels[8] = {
        NULL, "L1", "L2", "L1 or L2", "walker", "L1 or walker", "L2 or walker", "L1, L2 or walker",
    };
    enum { REMOTE_LEVELS = 0xf << 8, TLB_FAULT = 1 << 6 };
    uint64_t level = word >> 5 & 0x3fff, lock = word >> 24 & 3, tlb = word >> 26 & 0x7f;
    struct pd_data_source source = {
        .operation = FIRST_OF(word >> 1, "load", "store", "prefetch", "execute"),
        .level = numbered_levels[word >> 33 & 15],
        .snoop = FIRST_OF(word >> 38, "forward", "peer"),
        .tlb = tlb & TLB_FAULT ? "fault" : tlb_levels[tlb >> 3 & 7],
        .hit = hit_or_miss(level),
        .tlb_hit = hit_or_miss(tlb),
        .locked = lock & NOT_AVAILABLE || !word ? -1 : lock != 0,
    };
    if (!source.level)
        source.level = FIRST_OF(level >> 3, "L1", "LFB", "L2", "L3", "RAM", "RAM", "RAM", "cache",
                                "cache", "I/O", "uncached");
    if (!source.snoop)
        source.snoop = FIRST_OF(word >> 20, "none", "hit", "miss", "hit modified");
    source.remote = source.level ? (word >> 37 & 1) || level & REMOTE_LEVELS : -1;
    return source;
}

static uint64_t optional(struct pd_cursor *in, uint64_t present)
{
    return present ? pd_u64(in) : 0;
}

static size_t words_of(uint64_t format, uint64_t fields)
{
    return __builtin_popcountll(format & fields);
}

static void read_counters(struct pd_cursor *in, struct pd_perf_sample *sample)
{
    uint64_t format = sample->attr->read_format, count = 1;
    size_t times = words_of(format, READ_TIME_ENABLED | READ_TIME_RUNNING);
    size_t width = 1 + words_of(format, READ_ID | READ_LOST);
    if (format & READ_GROUP) {
        count = pd_u64(in);
        pd_take(in, 8 * times);
    } else {
        width += times;
    }
    sample->counters = pd_take_words(in, count, width);
    sample->counter_count = sample->counters.count / width;
}

struct pd_counter pd_sample_counter(const struct pd_perf_sample *sample, size_t index)
{
    uint64_t format = sample->attr->read_format;
    size_t width = sample->counters.count / sample->counter_count, first = index * width;
    size_t id_place = first + width - 1 - words_of(format, READ_LOST);
    return (struct pd_counter){format & READ_ID ? pd_word(&sample->counters, id_place) : 0,
                               pd_word(&sample->counters, first)};
}

static void read_branches(struct pd_cursor *in, struct pd_perf_sample *sample, bool index_if_empty)
{
    uint64_t count = pd_u64(in);
    optional(in, sample->attr->branch_type & BRANCH_HW_INDEX && (count || index_if_empty));
    sample->branches = pd_take_words(in, count, 3);
    if (sample->attr->branch_counters)
        pd_take_words(in, count, 1);
}

/* A big-endian compiler fills a word of bit fields from its top. */
static unsigned bit_field(uint64_t word, bool big_endian, unsigned first, unsigned width)
{
    return word >> (big_endian ? 64 - first - width : first) & (BIT(width) - 1);
}

struct pd_branch pd_sample_branch(const struct pd_perf_sample *sample, size_t index)
{
    static const char *const types[16] = {
        NULL,     "cond",      "uncond",   "ind",  "call", "ind_call", "ret",   "syscall",
        "sysret", "cond_call", "cond_ret", "eret", "irq",  "serror",   "no_tx", "other",
    };
    bool big_endian = sample->branches.swap != HOST_IS_BIG_ENDIAN;
    uint64_t flags = pd_word(&sample->branches, 3 * index + 2);
    return (struct pd_branch){
        .from = pd_word(&sample->branches, 3 * index),
        .to = pd_word(&sample->branches, 3 * index + 1),
        .mispredicted = bit_field(flags, big_endian, 0, 1),
        .predicted = bit_field(flags, big_endian, 1, 1),
        .in_transaction = bit_field(flags, big_endian, 2, 1),
        .aborted = bit_field(flags, big_endian, 3, 1),
        .cycles = bit_field(flags, big_endian, 4, 16),
        .type = types[bit_field(flags, big_endian, 20, 4)],
    };
}

static void read_registers(struct pd_cursor *in, uint64_t mask, struct pd_registers *registers)
{
    uint64_t abi = pd_u64(in);
    if (abi == REGS_NONE)
        return;
    *registers = (struct pd_registers){abi & (REGS_32 | REGS_64), mask,
                                       pd_take_words(in, __builtin_popcountll(mask), 1)};
    if (!(abi & REGS_SIMD))
        return;
    uint64_t counts[4]; /* of vectors and their words, then of predicates and theirs */
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        counts[i] = pd_u64(in);
        in->failed |= counts[i] > UINT16_MAX;
    }
    pd_take_words(in, counts[0] * counts[1] + counts[2] * counts[3], 1);
}

static void read_stack(struct pd_cursor *in, struct pd_perf_sample *sample)
{
    uint64_t size = pd_u64(in);
    if (!size)
        return;
    sample->stack = pd_take_cursor(in, size);
    uint64_t valid = pd_u64(in);
    sample->stack_is_full = valid >= size;
    sample->stack = pd_take_cursor(&sample->stack, MIN(valid, size));
}

static void read_fixed_fields(struct pd_cursor *in, uint64_t type, struct pd_perf_sample *sample)
{
    sample->id = optional(in, type & SAMPLE_IDENTIFIER);
    sample->ip = optional(in, type & SAMPLE_IP);
    if (type & SAMPLE_TID) {
        sample->origin.pid = pd_i32(in);
        sample->origin.tid = pd_i32(in);
        sample->origin.has_thread = true;
    }
    sample->time = optional(in, type & SAMPLE_TIME);
    sample->address = optional(in, type & SAMPLE_ADDR);
    if (type & SAMPLE_ID)
        sample->id = pd_u64(in);
    optional(in, type & SAMPLE_STREAM_ID);
    if (type & SAMPLE_CPU) {
        sample->origin.cpu = pd_i32(in);
        pd_take(in, 4);
    }
    sample->period = type & SAMPLE_PERIOD ? pd_u64(in) : sample->attr->period;
}

/* Returns what is left of the record. */
static inline struct pd_cursor decode(const struct pd_header *header,
                                      const struct pd_record *record, struct pd_perf_sample *sample,
                                      bool index_if_empty)
{
    const struct pd_attr *attr = record->attr;
    uint64_t type = attr->sample_type;
    struct pd_cursor in = pd_record_body(header, record), empty = pd_cursor(NULL, 0, header->swap);
    /* The numbers are all set below, and clearing the whole would take longer than the rest. */
    sample->attr = attr;
    sample->origin = (struct pd_origin){.pid = -1, .tid = -1, .cpu = -1};
    sample->mode = record->misc & MISC_MODE;
    sample->is_exact = record->misc & MISC_EXACT_IP;
    sample->counters = sample->callchain = sample->branches = (struct pd_words){0};
    sample->user = sample->interrupt = (struct pd_registers){0};
    sample->raw = sample->stack = empty;
    sample->counter_count = sample->aux_size = sample->stack_is_full = 0;
    read_fixed_fields(&in, type, sample);
    if (type & SAMPLE_READ)
        read_counters(&in, sample);
    if (type & SAMPLE_CALLCHAIN)
        sample->callchain = pd_take_words(&in, pd_u64(&in), 1);
    if (type & SAMPLE_RAW)
        sample->raw = pd_take_cursor(&in, pd_u32(&in));
    if (type & SAMPLE_BRANCH_STACK)
        read_branches(&in, sample, index_if_empty);
    if (type & SAMPLE_REGS_USER)
        read_registers(&in, attr->user_regs, &sample->user);
    if (type & SAMPLE_STACK_USER)
        read_stack(&in, sample);
    sample->weight = optional(&in, type & (SAMPLE_WEIGHT | SAMPLE_WEIGHT_STRUCT));
    sample->data_source = optional(&in, type & SAMPLE_DATA_SRC);
    sample->transaction = optional(&in, type & SAMPLE_TRANSACTION);
    if (type & SAMPLE_REGS_INTR)
        read_registers(&in, attr->intr_regs, &sample->interrupt);
    sample->physical_address = optional(&in, type & SAMPLE_PHYS_ADDR);
    sample->cgroup = optional(&in, type & SAMPLE_CGROUP);
    sample->data_page_size = optional(&in, type & SAMPLE_DATA_PAGE_SIZE);
    sample->code_page_size = optional(&in, type & SAMPLE_CODE_PAGE_SIZE);
    /* Fields that are newer than this library come just before the AUX data, which is not used. */
    if (type < 2 * (uint64_t)SAMPLE_WEIGHT_STRUCT) {
        sample->aux_size = optional(&in, type & SAMPLE_AUX);
        pd_take(&in, sample->aux_size);
    }
    return in;
}

/* An empty branch stack has its index if the driver gave one, and none if it gave no stack at all.
 * Only the record's size tells which. */
bool pd_decode_sample(const struct pd_header *header, const struct pd_record *record,
                      struct pd_perf_sample *sample)
{
    struct pd_cursor rest = decode(header, record, sample, true);
    if (!(record->attr->branch_type & BRANCH_HW_INDEX) || sample->branches.count ||
        (!rest.failed && !pd_left(&rest)))
        return !rest.failed;
    struct pd_perf_sample other;
    struct pd_cursor other_rest = decode(header, record, &other, false);
    if (other_rest.failed || (pd_left(&other_rest) && !rest.failed))
        return !rest.failed;
    *sample = other;
    return true;
}

bool pd_unwrap_off_cpu(struct pd_perf_sample *sample)
{
    struct pd_cursor in = sample->raw;
    struct pd_perf_sample real = *sample;
    real.origin.pid = pd_i32(&in);
    real.origin.tid = pd_i32(&in);
    real.period = pd_u64(&in);
    real.callchain = pd_take_words(&in, pd_u64(&in), 1);
    real.cgroup = pd_u64(&in);
    real.mode = MODE_USER;
    real.ip = real.callchain.count > 1 ? pd_word(&real.callchain, 1) : 0;
    if (!in.failed)
        *sample = real;
    return !in.failed;
}
