/* Which functions call or jump to which, by their machine code, on x86-64 and arm64.
 *
 * A function is what has an entry in the unwind tables, so a stripped file has them too. Each is
 * read when it is first asked about. Callees have numbers, of which 0 is none, and asking for one
 * can move the others. One thread at a time. */
#pragma once

#include "code/branches.h"
#include "unwind/unwinder.h"

enum pd_callee_kind {
    PD_CALLEE_FUNCTION,
    PD_CALLEE_STUB,    /* of a procedure linkage table */
    PD_CALLEE_IMPORT,  /* a name, which each process binds in its own way */
    PD_CALLEE_CHOOSER, /* an indirect function: its exits are the functions that it chooses among */
};

struct pd_callee {
    uint64_t start; /* as an offset in its object */
    const struct pd_object *object;
    const char *name; /* of an import, which has none of the rest */
    uint32_t size;
    uint8_t kind; /* enum pd_callee_kind */

    /* After pd_read_exits(). */
    bool is_read, calls_itself, calls_indirectly;
    bool leaves_indirectly; /* by a jump that is not known to be that of a switch */
    uint32_t first_exit, exit_count;

    uint32_t frame_size; /* plus 1, once it is known */
    uint32_t stem;       /* a hash of its symbol's name without suffixes, once that was sought */
    bool is_part, is_called;
};

/* The calls of a function to one target, or its jumps that leave for it. */
struct pd_function_exit {
    uint64_t target; /* as the file counts addresses; 0 if they are indirect */
    uint32_t end;    /* of the instruction, from the function's start; 0 if there may be several */
    uint32_t callee; /* after pd_follow_exit() */
    bool is_call, is_through_slot, is_followed;
};

/* Set the first member and zero the rest. */
struct pd_code_graph {
    struct pd_unwind_tables *tables;

    VEC(struct pd_callee) callees;
    VEC(struct pd_function_exit) exits;
    VEC(struct pd_code_file *) files; /* by object */
    struct pd_code_file *open[8];     /* those that may have a descriptor, the latest first */
    struct pd_map imports;            /* by the hash of a name */
    pd_bytes code;                    /* of the function that was read last, */
    pd_code_branches branches;        /* and its branches */
};

void pd_code_graph_free(struct pd_code_graph *graph);

/* To be called after a series of questions. */
perfdata_error *pd_code_graph_release_fds(struct pd_code_graph *graph);

/* The function or the stub that has the byte at an offset. */
perfdata_error *pd_function_at(struct pd_code_graph *graph, const struct pd_object *object,
                               uint64_t offset, uint32_t *function);

/* The rules at an offset, or NULL. */
perfdata_error *pd_rules_in(struct pd_code_graph *graph, const struct pd_object *object,
                            uint64_t offset, const struct pd_rules **rules);

#define PD_INDIRECT_CALL UINT32_MAX

/* What the call before a return address goes to, past any stub; or PD_INDIRECT_CALL. Then
 * `*likely` is what its function last loaded into the register that is called, or 0. */
perfdata_error *pd_called_before(struct pd_code_graph *graph, const struct pd_object *object,
                                 uint64_t offset, uint32_t *callee, uint32_t *likely);

/* What an object exports under the name of an import. That can be 0 though it has the name. */
perfdata_error *pd_exported(struct pd_code_graph *graph, const struct pd_object *object,
                            uint32_t import, bool *is_exported, uint32_t *callee);

perfdata_error *pd_read_exits(struct pd_code_graph *graph, uint32_t callee);

/* Sets `*callee` to where one of the graph's exits, which is one of `from`, goes. */
perfdata_error *pd_follow_exit(struct pd_code_graph *graph, uint32_t from, uint32_t exit,
                               uint32_t *callee);

/* Replaces a stub with what it jumps to. */
perfdata_error *pd_pass_stub(struct pd_code_graph *graph, uint32_t *callee);

/* How far below its caller's a function's stack pointer is at its first call; or 0. */
perfdata_error *pd_frame_size(struct pd_code_graph *graph, uint32_t function, uint32_t *size);

/* The functions of a small object that none of its code calls or jumps to, so that they are only
 * called indirectly, as `main` is. A large object has none. The list lasts as long as the graph. */
typedef VEC(uint32_t) pd_callee_list;
perfdata_error *pd_find_entries(struct pd_code_graph *graph, const struct pd_object *object,
                                const pd_callee_list **entries);

/* Whether the compiler has moved `part` out of `whole`, as it does with `work.cold`. */
perfdata_error *pd_is_part_of(struct pd_code_graph *graph, uint32_t part, uint32_t whole,
                              bool *is_part);
