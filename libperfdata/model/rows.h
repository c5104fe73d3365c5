/* The rows in which a recording tells all but its samples and stacks. No stage computes with them,
 * so they pass straight through a sink and are not kept in memory.
 *
 * A row is a struct of values, with the meanings that doc/schema.md gives their columns. A member
 * called `number`, `thread`, `process`, `parent`, `event`, `object`, `sample` or `*_frame` holds a
 * number within the recording, from 1. */
#pragma once

#include "model/value.h"

enum pd_row_kind {
    PD_ROW_THREAD,
    PD_ROW_THREAD_NAME,
    PD_ROW_NAMESPACES,
    PD_ROW_CGROUP,
    PD_ROW_TASK,
    PD_ROW_MAPPING,
    PD_ROW_PLACEMENT,
    PD_ROW_FIELDS,
    PD_ROW_ACCESS,
    PD_ROW_BRANCH,
    PD_ROW_SYSCALL,
    PD_ROW_SPAN,
    PD_ROW_RESIDENT,
    PD_ROW_USAGE,
    PD_ROW_INFERENCE,
    PD_ROW_EXACT_EVENT,
    PD_ROW_COMMAND,
    PD_ROW_GAP,
    PD_ROW_HEADER,
    PD_ROW_FINDING,
    PD_ROW_SYMBOL,
    PD_ROW_OPERAND,
    PD_ROW_CODE,
    PD_ROW_SOURCE,
    PD_ROW_TAG,
    PD_ROW_KINDS,
};

struct pd_thread_row {
    struct pd_value number, process, parent, pid, tid, parent_pid, comm, start_ns, end_ns;
};

struct pd_thread_name_row {
    struct pd_value thread, time_ns, comm, exec;
};

struct pd_namespaces_row {
    struct pd_value thread, time_ns;
    struct pd_value inodes[7]; /* net, uts, ipc, pid, user, mnt, cgroup */
};

struct pd_cgroup_row {
    struct pd_value cgroup, path;
};

/* A task is a thread for as long as its name, address space, namespace and cgroup stay the same.
 * Tasks come in the order of their numbers, each before its first sample. */
struct pd_task_row {
    struct pd_value number, thread, pid, tid, comm, space, mount_namespace, cgroup;
};

struct pd_mapping_row {
    struct pd_value pid, tid, time_ns, address, length, pgoff, path, protection, flags;
    struct pd_value major, minor, inode, generation, build_id;
};

/* What to add to a frame's offset to get its address in an address space. */
struct pd_placement_row {
    struct pd_value space, object, placement, bias;
};

/* These three follow their sample. */

struct pd_fields_row {
    struct pd_value sample, json;
};

struct pd_access_row {
    struct pd_value sample, address, path, offset, physical_address, page_size, weight;
    struct pd_value instruction_latency, data_source, operation, level, hit, remote, snoop, tlb;
    struct pd_value tlb_hit, locked;
};

struct pd_branch_row {
    struct pd_value sample, position, from_address, from_frame, to_address, to_frame;
    struct pd_value mispredicted, cycles, in_transaction, aborted, type;
};

/* Calls come in the order of their positions, which count from 1. */
struct pd_syscall_row {
    struct pd_value position, time_ns, duration_ns, task, cpu, number, name, result, error, stack;
};

/* Spans come in the order of their positions too, which need not be that of their times. */
struct pd_span_row {
    struct pd_value position, thread, time_ns, duration_ns, name;
};

/* Pages that a sample brought in. Rows come in the order of their positions, which is that in which
 * the pages went. */
struct pd_resident_row {
    struct pd_value position, sample, time_ns, end_ns, bytes, freed, explained;
};

/* What the recorded command took, as whoever ran it measured. */
struct pd_usage_row {
    struct pd_value elapsed_ns, peak_memory_bytes;
};

/* How many samples have restored callers, and how many a joined stack. */
struct pd_inference_row {
    struct pd_value restored, joined, partial;
};

/* What an address space runs: the arguments of its exec, or else the space that it has them from,
 * through forks. */
struct pd_command_row {
    struct pd_value space, process, source_space, arguments;
};

struct pd_gap_row {
    struct pd_value kind, event, cpu, start_ns, end_ns, lost;
};

/* The name of a header field whose value names one that this copy of the recording has lost. */
#define PD_OMITTED_HEADER "omitted"

struct pd_header_row {
    struct pd_value name, value;
};

struct pd_finding_row {
    struct pd_value problem, object_path, reason, count, total, impact, detail, remedy;
    struct pd_value object; /* of a finding about names, which new names outdate */
};

/* A symbol that holds a frame, and the offset in its object at which it starts. */
struct pd_symbol_row {
    struct pd_value object, offset, name;
};

/* What a sample at an offset is due to: if it is `exact` that instruction's access, and else the
 * one before. There is no row where that is unknown, and no member where there is no access. */
struct pd_operand_row {
    struct pd_value object, offset, exact, operand, type, member;
};

/* An event whose samples say that they are at the very instruction that caused them. */
struct pd_exact_event_row {
    struct pd_value event;
};

/* A range of an object's offsets, with its packed excerpt, its fingerprint or both. `address` is
 * that of its first byte. */
struct pd_code_row {
    struct pd_value object, offset, placement, size, address, excerpt, fingerprint;
};

/* A source file of an object. If its text is given, compressed, so is when that was written. */
struct pd_source_row {
    struct pd_value object, path, checksum, built_ns, written_ns, text;
};

struct pd_tag_row {
    struct pd_value key, value;
};

/* The kind of a row, from its type. */
// clang-format off
#define PD_ROW_KIND(row) _Generic((row), \
    struct pd_thread_row: PD_ROW_THREAD, \
    struct pd_thread_name_row: PD_ROW_THREAD_NAME, \
    struct pd_namespaces_row: PD_ROW_NAMESPACES, \
    struct pd_cgroup_row: PD_ROW_CGROUP, \
    struct pd_task_row: PD_ROW_TASK, \
    struct pd_mapping_row: PD_ROW_MAPPING, \
    struct pd_placement_row: PD_ROW_PLACEMENT, \
    struct pd_fields_row: PD_ROW_FIELDS, \
    struct pd_access_row: PD_ROW_ACCESS, \
    struct pd_branch_row: PD_ROW_BRANCH, \
    struct pd_syscall_row: PD_ROW_SYSCALL, \
    struct pd_span_row: PD_ROW_SPAN, \
    struct pd_resident_row: PD_ROW_RESIDENT, \
    struct pd_usage_row: PD_ROW_USAGE, \
    struct pd_inference_row: PD_ROW_INFERENCE, \
    struct pd_command_row: PD_ROW_COMMAND, \
    struct pd_gap_row: PD_ROW_GAP, \
    struct pd_header_row: PD_ROW_HEADER, \
    struct pd_finding_row: PD_ROW_FINDING, \
    struct pd_symbol_row: PD_ROW_SYMBOL, \
    struct pd_operand_row: PD_ROW_OPERAND, \
    struct pd_exact_event_row: PD_ROW_EXACT_EVENT, \
    struct pd_code_row: PD_ROW_CODE, \
    struct pd_source_row: PD_ROW_SOURCE, \
    struct pd_tag_row: PD_ROW_TAG)
// clang-format on
