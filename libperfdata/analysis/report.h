/* A report while it is being made. Give it a selection and options, and call pd_report_make(). That
 * calls the function of its kind, which adds rows and ranks them; all are kept in memory. */
#pragma once

#include "analysis/selection.h"
#include "analysis/subtree.h"
#include "store/read/rows.h"

#include <perfdata/report.h>

/* A kind of report shows some of the members after the cost, and leaves the others unknown. */
struct pd_report_row {
    struct pd_total cost;
    uint32_t function_number;      /* in the selection's profile, if the row was made from that */
    const struct pd_value *values; /* of a list by keys, in which these are its columns */
    struct pd_value function, short_function, object, file, line, source;
    union {
        struct {
            struct pd_value inlined, depth, relation;
        };
        struct {
            struct pd_value address, instruction, inline_chain, part, loop_start, taken,
                mispredicted, operand;
        };
    };
};

struct pd_report {
    perfdata_selection *selection;
    struct perfdata_report_options options;
    bool confines_sources;                /* to the working folder and the options' */
    const struct pd_report_label *labels; /* ending in one without a name */
    VEC(struct pd_report_row) rows;
    VEC(const char *) warnings;
    struct pd_arena arena;
};

/* Adds the rows of a report that has its selection and its options. */
perfdata_error *pd_report_make(struct pd_report *report);
void pd_report_free(struct pd_report *report);

/* A column after the costs. */
struct pd_report_label {
    const char *name;
    size_t offset; /* in a row, or its place among the row's `values` */
};

static inline struct pd_value pd_label_of(const struct pd_report_row *row,
                                          const struct pd_report_label *label)
{
    return row->values ? row->values[label->offset]
                       : *(const struct pd_value *)((const char *)row + label->offset);
}

typedef perfdata_error *pd_report_fn(struct pd_report *report);
pd_report_fn pd_report_functions, pd_report_list, pd_report_tree, pd_report_calls, pd_report_source,
    pd_report_instructions, pd_report_process_tree;

perfdata_error *pd_report_warn(struct pd_report *report, const char *format, ...) PRINTF_LIKE(2, 3);

/* A row with the function, object, file and line of `location`. */
struct pd_report_row pd_report_row(const struct pd_report *report, struct pd_total cost,
                                   struct pd_location location);

/* The period that the option `min_percent` comes to. */
uint64_t pd_report_min_period(const struct pd_report *report);

/* Sorts the rows from `first` on, and drops those that the options leave out. */
void pd_report_rank(struct pd_report *report, size_t first, bool by_total);

/* Sums the selection, and marks the functions that the option `function` names. It is an error if
 * there are none. The caller frees the array, even then. */
perfdata_error *pd_report_marks(struct pd_report *report, bool **marks);

/* After that: an error that names the cause, unless a selected sample has a marked function. */
perfdata_error *pd_require_presence(const struct pd_report *report, const bool *marks);
