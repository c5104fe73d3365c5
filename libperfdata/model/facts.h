/* Facts: what a recording tells besides its samples and stacks. No stage computes with them, so
 * they pass straight through a sink and are not kept in memory.
 *
 * A fact is a struct of values, with the meanings that doc/schema.md gives their columns. A member
 * called `number`, `thread`, `process`, `parent`, `event`, `object`, `sample` or `*_frame` holds a
 * number within the recording, from 1. */
#ifndef PD_MODEL_FACTS_H
#define PD_MODEL_FACTS_H

#include "model/value.h"

enum pd_fact {
    PD_FACT_THREAD,
    PD_FACT_THREAD_NAME,
    PD_FACT_NAMESPACES,
    PD_FACT_CGROUP,
    PD_FACT_TASK,
    PD_FACT_MAPPING,
    PD_FACT_PLACEMENT,
    PD_FACT_FIELDS,
    PD_FACT_ACCESS,
    PD_FACT_BRANCH,
    PD_FACT_SYSCALL,
    PD_FACT_GAP,
    PD_FACT_HEADER,
    PD_FACT_FINDING,
    PD_FACT_SYMBOL,
    PD_FACT_CODE,
    PD_FACT_SOURCE,
    PD_FACT_TAG,
    PD_FACT_KINDS,
};

struct pd_thread_fact {
    struct pd_value number, process, parent, pid, tid, parent_pid, comm, start_ns, end_ns;
};

struct pd_thread_name_fact {
    struct pd_value thread, time_ns, comm, exec;
};

struct pd_namespaces_fact {
    struct pd_value thread, time_ns;
    struct pd_value inodes[7]; /* net, uts, ipc, pid, user, mnt, cgroup */
};

struct pd_cgroup_fact {
    struct pd_value cgroup, path;
};

/* A task is a thread for as long as its name, address space, namespace and cgroup stay the same.
 * Tasks come in the order of their numbers, each before its first sample. */
struct pd_task_fact {
    struct pd_value number, thread, pid, tid, comm, space, mount_namespace, cgroup;
};

struct pd_mapping_fact {
    struct pd_value pid, tid, time_ns, address, length, pgoff, path, protection, flags;
    struct pd_value major, minor, inode, generation, build_id;
};

/* What to add to a frame's offset to get its address in an address space. */
struct pd_placement_fact {
    struct pd_value space, object, placement, bias;
};

/* These three follow their sample. */

struct pd_fields_fact {
    struct pd_value sample, json;
};

struct pd_access_fact {
    struct pd_value sample, address, path, offset, physical_address, page_size, weight;
    struct pd_value instruction_latency, data_source, operation, level, hit, remote, snoop, tlb;
    struct pd_value tlb_hit, locked;
};

struct pd_branch_fact {
    struct pd_value sample, position, from_address, from_frame, to_address, to_frame;
    struct pd_value mispredicted, cycles, in_transaction, aborted, type;
};

/* Calls come in the order of their positions, which count from 1. */
struct pd_syscall_fact {
    struct pd_value position, time_ns, duration_ns, task, cpu, number, name, result, error, stack;
};

struct pd_gap_fact {
    struct pd_value kind, event, cpu, start_ns, end_ns, lost;
};

/* The name of a header field whose value names one that this copy of the recording has lost. */
#define PD_OMITTED_HEADER "omitted"

struct pd_header_fact {
    struct pd_value name, value;
};

struct pd_finding_fact {
    struct pd_value problem, object_path, reason, count, total, impact, detail, remedy;
    struct pd_value object; /* of a finding about names, which new names outdate */
};

/* A symbol that holds a frame, and the offset in its object at which it starts. */
struct pd_symbol_fact {
    struct pd_value object, offset, name;
};

/* A range of an object's offsets, with its packed excerpt, its fingerprint or both. `address` is
 * that of its first byte. */
struct pd_code_fact {
    struct pd_value object, offset, placement, size, address, excerpt, fingerprint;
};

/* A source file of an object. If its text is given, compressed, so is when that was written. */
struct pd_source_fact {
    struct pd_value object, path, checksum, built_ns, written_ns, text;
};

struct pd_tag_fact {
    struct pd_value key, value;
};

/* The kind of a fact, from its type. */
// clang-format off
#define PD_FACT_KIND(fact) _Generic((fact), \
    struct pd_thread_fact: PD_FACT_THREAD, \
    struct pd_thread_name_fact: PD_FACT_THREAD_NAME, \
    struct pd_namespaces_fact: PD_FACT_NAMESPACES, \
    struct pd_cgroup_fact: PD_FACT_CGROUP, \
    struct pd_task_fact: PD_FACT_TASK, \
    struct pd_mapping_fact: PD_FACT_MAPPING, \
    struct pd_placement_fact: PD_FACT_PLACEMENT, \
    struct pd_fields_fact: PD_FACT_FIELDS, \
    struct pd_access_fact: PD_FACT_ACCESS, \
    struct pd_branch_fact: PD_FACT_BRANCH, \
    struct pd_syscall_fact: PD_FACT_SYSCALL, \
    struct pd_gap_fact: PD_FACT_GAP, \
    struct pd_header_fact: PD_FACT_HEADER, \
    struct pd_finding_fact: PD_FACT_FINDING, \
    struct pd_symbol_fact: PD_FACT_SYMBOL, \
    struct pd_code_fact: PD_FACT_CODE, \
    struct pd_source_fact: PD_FACT_SOURCE, \
    struct pd_tag_fact: PD_FACT_TAG)
// clang-format on

#endif
