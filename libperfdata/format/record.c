#include "format/record.h"

#include <sys/mman.h>
#include <sys/stat.h>

static size_t bytes_of(const struct pd_attr *attr, uint64_t fields)
{
    return 8 * (size_t)pd_count_bits(attr->sample_type & fields);
}

/* An offset that went below zero is past the end too, and yields 0. */
static inline uint64_t word_at(const struct pd_header *header, const struct pd_record *record,
                               size_t offset)
{
    struct pd_cursor in = pd_record_body(header, record);
    pd_take(&in, offset);
    return pd_u64(&in);
}

/* All events keep the id in the same place, so the first one says where. */
uint64_t pd_record_id(const struct pd_header *header, const struct pd_record *record)
{
    if (!header->attrs.count)
        return 0;
    const struct pd_attr *first = header->attrs.items[0];
    bool leads = first->sample_type & SAMPLE_IDENTIFIER;
    if (!leads && !(first->sample_type & SAMPLE_ID))
        return 0;
    if (record->type == RECORD_SAMPLE)
        return word_at(header, record,
                       leads ? 0
                             : bytes_of(first, SAMPLE_IP | SAMPLE_TID | SAMPLE_TIME | SAMPLE_ADDR));
    if (!pd_trailer_size(first))
        return 0;
    return word_at(header, record,
                   record->size - 8 - (leads ? 0 : bytes_of(first, SAMPLE_STREAM_ID | SAMPLE_CPU)));
}

/* Some kernels overstate the size of these records, whose trailer follows the payload. */
static void trim_overstated(const struct pd_header *header, struct pd_record *record)
{
    struct pd_cursor in = pd_record_body(header, record);
    if (record->type == RECORD_TEXT_POKE) {
        pd_take(&in, 8);
        size_t old_size = pd_u16(&in);
        pd_take(&in, old_size + pd_u16(&in));
    } else {
        pd_take(&in, 16);
        if (record->type == RECORD_KSYMBOL)
            pd_text(&in);
    }
    record->size =
        MIN(record->size, roundup(record->size - pd_left(&in), 8) + header->longest_trailer);
}

void pd_record_identify(const struct pd_header *header, struct pd_record *record)
{
    if (record->type == RECORD_SIMPLEPERF_CALLCHAIN)
        record->time = word_at(header, record, 16);
    if (record->type >= RECORD_FIRST_OF_PERF || !header->attrs.count)
        return;
    if (record->type == RECORD_KSYMBOL || record->type == RECORD_BPF_EVENT ||
        record->type == RECORD_TEXT_POKE)
        trim_overstated(header, record);

    /* The records that perf makes up have a trailer of zeros. */
    uint64_t id = header->attrs.count > 1 ? pd_record_id(header, record) : 0;
    const struct pd_attr *attr =
        id ? pd_map_get_pointer(&header->attr_by_id, id) : header->attrs.items[0];
    record->attr = attr;
    if (!attr || !(attr->sample_type & SAMPLE_TIME))
        return;
    if (record->type == RECORD_SAMPLE)
        record->time =
            word_at(header, record, bytes_of(attr, SAMPLE_IDENTIFIER | SAMPLE_IP | SAMPLE_TID));
    else if (pd_trailer_size(attr) && pd_trailer_size(attr) <= record->size)
        record->time = word_at(header, record,
                               record->size - pd_trailer_size(attr) + bytes_of(attr, SAMPLE_TID));
    if (record->time == UINT64_MAX)
        record->time = 0;
}

struct pd_origin pd_record_origin(const struct pd_header *header, const struct pd_record *record)
{
    struct pd_origin origin = {-1, -1, -1, false};
    size_t size = pd_trailer_size(record->attr);
    if (!size || size > record->size)
        return origin;
    struct pd_cursor in = pd_cursor(record->body + record->size - size, size, header->swap);
    if (record->attr->sample_type & SAMPLE_TID) {
        origin.pid = pd_i32(&in);
        origin.tid = pd_i32(&in);
        origin.has_thread = true;
    }
    pd_take(&in, bytes_of(record->attr, SAMPLE_TIME | SAMPLE_ID | SAMPLE_STREAM_ID));
    if (record->attr->sample_type & SAMPLE_CPU)
        origin.cpu = pd_i32(&in);
    return origin;
}

bool pd_decode_mmap(const struct pd_header *header, const struct pd_record *record,
                    struct pd_mmap *mmap)
{
    struct pd_cursor in = pd_record_body(header, record);
    *mmap = (struct pd_mmap){.time = record->time, .executable = !(record->misc & MISC_MMAP_DATA)};
    mmap->pid = pd_i32(&in);
    mmap->tid = pd_i32(&in);
    mmap->start = pd_u64(&in);
    mmap->length = pd_u64(&in);
    mmap->pgoff = pd_u64(&in);
    if (record->type == RECORD_MMAP2) {
        if (record->misc & MISC_MMAP_BUILD_ID) {
            uint8_t size = pd_u8(&in);
            pd_take(&in, 3);
            mmap->build_id = pd_build_id(pd_take(&in, PD_BUILD_ID_SIZE), size);
        } else {
            mmap->has_inode = true;
            mmap->major = pd_u32(&in);
            mmap->minor = pd_u32(&in);
            mmap->inode = pd_u64(&in);
            mmap->generation = pd_u64(&in);
        }
        mmap->has_protection = true;
        mmap->protection = pd_u32(&in);
        mmap->flags = pd_u32(&in);
        /* `perf inject -j` writes the mode of its file here, which depends on the umask. */
        if (S_ISREG(mmap->protection))
            mmap->protection = PROT_READ | PROT_EXEC;
        /* perf gives the kernel's maps, and some kernels anonymous ones, no protection bits. */
        if (mmap->protection)
            mmap->executable = mmap->protection & PROT_EXEC;
    }
    mmap->path = pd_text(&in);
    return !in.failed;
}

#define TASK "pid:d ppid:d tid:d ptid:d time:q"
#define THROTTLE "time:q id:q stream_id:q"

/* Samples and mappings have no layout here, because their fields vary. */
static const struct type {
    const char *name, *layout;
} types[] = {
    [1] = {"MMAP"},
    [2] = {"LOST", "id:q lost:q"},
    [3] = {"COMM", "pid:d tid:d comm:t"},
    [4] = {"EXIT", TASK},
    [5] = {"THROTTLE", THROTTLE},
    [6] = {"UNTHROTTLE", THROTTLE},
    [7] = {"FORK", TASK},
    [8] = {"READ", "pid:d tid:d value:q"},
    [9] = {"SAMPLE"},
    [10] = {"MMAP2"},
    [11] = {"AUX", "offset:x size:q flags:x"},
    [12] = {"ITRACE_START", "pid:d tid:d"},
    [13] = {"LOST_SAMPLES", "lost:q"},
    [14] = {"SWITCH"},
    [15] = {"SWITCH_CPU_WIDE", "other_pid:d other_tid:d"},
    [16] = {"NAMESPACES", "pid:d tid:d {device:q inode:q}"},
    [17] = {"KSYMBOL", "address:x length:u kind:h flags:h name:t"},
    [18] = {"BPF_EVENT", "kind:h flags:h program:u"},
    [19] = {"CGROUP", "id:q path:t"},
    [20] = {"TEXT_POKE", "address:x old_length:h new_length:h"},
    [21] = {"AUX_OUTPUT_HW_ID", "hardware_id:q"},
    [22] = {"CALLCHAIN_DEFERRED", "cookie:x {callchain:x}"},
    [64] = {"ATTR", "type:u attr_size:u config:x period:q sample_type:x read_format:x"},
    [65] = {"EVENT_TYPE", "config:q name:t"},
    [66] = {"TRACING_DATA"},
    [67] = {"BUILD_ID", "pid:d"},
    [68] = {"FINISHED_ROUND"},
    [69] = {"ID_INDEX", "{id:q index:q cpu:x tid:x}"},
    [70] = {"AUXTRACE_INFO", "kind:u"},
    [71] = {"AUXTRACE"},
    [72] = {"AUXTRACE_ERROR", "kind:u code:u cpu:d pid:d tid:d format:u ip:x"},
    [73] = {"THREAD_MAP", "threads:q"},
    [74] = {"CPU_MAP", "kind:h"},
    [75] = {"STAT_CONFIG", "{tag:q value:q}"},
    [76] = {"STAT", "id:q cpu:u thread:u value:q enabled:q running:q"},
    [77] = {"STAT_ROUND", "kind:q time:q"},
    [78] = {"EVENT_UPDATE", "kind:q id:q"},
    [79] = {"TIME_CONV", "shift:q multiplier:q zero:q"},
    [80] = {"FEATURE", "feature:q"},
    [82] = {"FINISHED_INIT"},
    [84] = {"BPF_METADATA"},
    [85] = {"SCHEDSTAT_CPU", "time:q cpu:u"},
    [86] = {"SCHEDSTAT_DOMAIN", "time:q cpu:u"},
};

static const struct type simpleperf_types[] = {
    {"SIMPLEPERF_KERNEL_SYMBOL"},
    {"SIMPLEPERF_DSO", "kind:q id:q first_address:x path:t"},
    {"SIMPLEPERF_SYMBOL", "address:x size:q file:q name:t"},
    {"SIMPLEPERF_SPLIT"},
    {"SIMPLEPERF_SPLIT_END"},
    {"SIMPLEPERF_EVENT_ID", "{index:q id:q}"},
    {"SIMPLEPERF_CALLCHAIN", "pid:d tid:d kind:q time:q {callchain:x}"},
    {"SIMPLEPERF_UNWINDING_RESULT", "time:q"},
    {"SIMPLEPERF_TRACING_DATA"},
    {"SIMPLEPERF_DEBUG", "time:q"},
};

static struct type type_of(uint32_t number)
{
    if (number - RECORD_SIMPLEPERF_KALLSYMS < COUNT_OF(simpleperf_types))
        return simpleperf_types[number - RECORD_SIMPLEPERF_KALLSYMS];
    return number < COUNT_OF(types) ? types[number] : (struct type){0};
}

const char *pd_record_type_name(uint32_t type)
{
    return type_of(type).name;
}

const char *pd_record_layout(uint32_t type)
{
    return type_of(type).layout;
}
