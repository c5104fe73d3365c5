/* Finding a record's event and time, and decoding trailers and mappings. */
#include "format/record.h"

#include <sys/mman.h>
#include <sys/stat.h>

static size_t bytes_of(const struct pd_attr *attr, uint64_t fields)
{
    return 8 * (size_t)__builtin_popcountll(attr->sample_type & fields);
}

/* An offset that went below zero is past the end too, and yields 0. */
static uint64_t word_at(const struct pd_header *header, const struct pd_record *record,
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
