#include "analysis/syscalls.h"

#include <stdio.h>

struct visitor {
    const perfdata_selection *selection;
    struct pd_sample_origin origin;
    struct pd_strings texts;
    size_t seen;
    pd_syscall_fn *visit;
    void *context;
};

static void free_visitor(struct visitor *visitor)
{
    pd_strings_free(&visitor->texts);
}

static perfdata_error *visit_row(void *context, const struct pd_value *values)
{
    struct visitor *visitor = context;
    const struct pd_syscall_row *row = (const void *)values;
    char number[32];
    struct pd_syscall call = {
        .stretch = {.time_ns = MAX(pd_integer_of(row->time_ns), 0),
                    .period = MAX(pd_integer_of(row->duration_ns), 0),
                    .task = pd_integer_of(row->task),
                    .stack = pd_integer_of(row->stack),
                    .cpu = row->cpu.type ? (int32_t)pd_integer_of(row->cpu) : -1},
        .name = pd_string_of(row->name) ?: number,
        .error = pd_string_of(row->error),
        .result = PD_INTEGER_IF(row->result.type, pd_integer_of(row->result)),
        .has_duration = row->duration_ns.type,
    };
    TRY(pd_stop_check_at(visitor->selection->stop, visitor->seen++));
    if (!pd_select_stretch(visitor->selection, &visitor->origin, &call.stretch))
        return NULL;
    if (call.name == number)
        snprintf(number, sizeof number, row->number.type ? "syscall %lld" : "[unknown]",
                 (long long)pd_integer_of(row->number));
    call.elapsed_ns = pd_elapsed(&visitor->origin, call.stretch.time_ns);
    TRY(pd_strings_intern_valid(&visitor->texts, &call.name));
    TRY(pd_strings_intern_valid(&visitor->texts, &call.error));
    return visitor->visit(visitor->context, &call);
}

perfdata_error *pd_visit_syscalls(perfdata_selection *selection, pd_syscall_fn *visit,
                                  void *context)
{
    if (selection->recordings.count > 1)
        return NULL;
    TRY(pd_selection_load(selection));
    AUTO(free_visitor)
    struct visitor visitor = {.selection = selection,
                              .origin = pd_selection_origin(selection),
                              .visit = visit,
                              .context = context};
    return pd_visit_rows(selection->db, selection->summary.recording_id, PD_ROW_SYSCALL, visit_row,
                         &visitor);
}
