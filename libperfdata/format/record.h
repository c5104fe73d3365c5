/* Records: their types' names, and their decoded forms. Identify a record first, to find its event
 * and time. A decoded form points into its record, so decoding allocates nothing. */
#pragma once

#include "base/base.h"
#include "format/header.h"

struct pd_record {
    uint64_t time; /* 0 if it has none */
    const uint8_t *body;
    struct pd_chunk *chunk;     /* that holds the body; NULL if it lasts only for the call */
    const struct pd_attr *attr; /* NULL in perf's own records, and in a sample of no known event */
    uint32_t type;
    uint16_t misc;
    uint16_t size; /* of the body */
};

/* Who caused a record, and where. What was not recorded is -1. */
struct pd_origin {
    int32_t pid, tid, cpu;
    bool has_thread; /* the pid of a dead task is -1 too */
};

struct pd_registers {
    uint64_t abi, mask;
    struct pd_words values; /* one for each bit of the mask */
};

struct pd_perf_sample {
    const struct pd_attr *attr;
    struct pd_origin origin;
    enum pd_cpu_mode mode;
    uint64_t ip, time, address, id, period;
    uint64_t weight, data_source, transaction, physical_address, cgroup;
    uint64_t data_page_size, code_page_size, aux_size;
    struct pd_words counters; /* read with pd_sample_counter() */
    size_t counter_count;
    struct pd_words callchain;
    struct pd_words branches; /* read with pd_sample_branch() */
    struct pd_registers user, interrupt;
    struct pd_cursor raw;
    struct pd_cursor stack; /* the valid bytes, from the user's stack pointer up */
    bool stack_is_full;     /* there may have been more */
    bool is_exact;          /* `ip` is the instruction that caused it */
};

struct pd_counter {
    uint64_t id, value;
};

struct pd_branch {
    uint64_t from, to;
    uint16_t cycles;
    bool mispredicted, predicted, in_transaction, aborted;
    const char *type; /* or NULL */
};

static inline struct pd_cursor pd_record_body(const struct pd_header *header,
                                              const struct pd_record *record)
{
    return pd_cursor(record->body, record->size, header->swap);
}

/* Fills in the record's event and time. */
void pd_record_identify(const struct pd_header *header, struct pd_record *record);

/* The id of its event on its processor or thread, or 0. */
uint64_t pd_record_id(const struct pd_header *header, const struct pd_record *record);

/* From the trailer of a record that is not a sample. */
struct pd_origin pd_record_origin(const struct pd_header *header, const struct pd_record *record);

/* These return false if the record is too short for its fields. */
bool pd_decode_sample(const struct pd_header *header, const struct pd_record *record,
                      struct pd_perf_sample *sample);
bool pd_decode_mmap(const struct pd_header *header, const struct pd_record *record,
                    struct pd_mmap *mmap);

/* Newer `perf record --off-cpu` puts the real values inside the raw data. This takes them out, and
 * returns false if there are none. The two ids may be either way round. */
bool pd_unwrap_off_cpu(struct pd_perf_sample *sample);

struct pd_counter pd_sample_counter(const struct pd_perf_sample *sample, size_t index);
struct pd_branch pd_sample_branch(const struct pd_perf_sample *sample, size_t index);

/* Returns false if perf's register `number` was not sampled. */
static inline bool pd_register(const struct pd_registers *registers, unsigned number,
                               uint64_t *value)
{
    if (!registers->values.count || !(registers->mask & BIT(number)))
        return false;
    *value = pd_word(&registers->values, __builtin_popcountll(registers->mask & (BIT(number) - 1)));
    return true;
}

/* The names of the types of record, and their fields. Both are NULL for a type that is not known.
 */

const char *pd_record_type_name(uint32_t type);

/* As format/layout.h reads it; NULL too where the fields vary or there are none. */
const char *pd_record_layout(uint32_t type);
