#include "diff/rows.h"

enum { MOST_QUIET_ROWS = 3 };

const char *const pd_change_kind_names[PD_CHANGE_KINDS] = {
    "REGRESSION", "improvement", "layout", "outweighed", "moved", "new", "vanished", "-"};

enum pd_change_kind pd_change_kind(const struct perfdata_diff_change *change)
{
    static const enum pd_change_kind by_verdict[] = {
        [PERFDATA_DIFF_REGRESSION] = PD_CHANGE_REGRESSION,
        [PERFDATA_DIFF_IMPROVEMENT] = PD_CHANGE_IMPROVEMENT,
        [PERFDATA_DIFF_MOVED] = PD_CHANGE_MOVED,
        [PERFDATA_DIFF_LAYOUT] = PD_CHANGE_LAYOUT,
        [PERFDATA_DIFF_OUTWEIGHED] = PD_CHANGE_OUTWEIGHED};
    static const enum pd_change_kind by_presence[] = {[PERFDATA_DIFF_BOTH] = PD_CHANGE_OTHER,
                                                      [PERFDATA_DIFF_NEW] = PD_CHANGE_NEW,
                                                      [PERFDATA_DIFF_VANISHED] =
                                                          PD_CHANGE_VANISHED};
    return change->verdict ? by_verdict[change->verdict] : by_presence[change->presence];
}

/* An inclusive cost without a verdict is told only to say that a mere caller came or went. */
static bool is_worth_telling(const struct perfdata_diff_event *event,
                             const struct perfdata_diff_change *change)
{
    if (!change->inclusive || change->verdict != PERFDATA_DIFF_NONE)
        return true;
    if (change->presence == PERFDATA_DIFF_BOTH)
        return false;
    for (__auto_type self = event->changes; *self; self++)
        if (!(*self)->inclusive && (*self)->presence == change->presence &&
            (*self)->function == change->function && (*self)->object == change->object)
            return false;
    return true;
}

static perfdata_error *add_parts_in(const struct perfdata_diff_event *event,
                                    const struct perfdata_diff_change *whole, pd_change_list *parts)
{
    for (__auto_type change = event->changes + 1; *change; change++)
        if ((*change)->part_of == whole && is_worth_telling(event, *change))
            TRY(VEC_PUSH(parts, *change));
    return NULL;
}

perfdata_error *pd_find_parts_of(const struct perfdata_diff_result *result,
                                 const struct perfdata_diff_change *whole, pd_change_list *parts)
{
    for (__auto_type event = result->events; whole->verdict == PERFDATA_DIFF_REGRESSION && *event;
         event++)
        if (*event != whole->event)
            TRY(add_parts_in(*event, whole, parts));
    return add_parts_in(whole->event, whole, parts);
}

static bool has_parts(const struct perfdata_diff_event *event,
                      const struct perfdata_diff_change *whole)
{
    for (__auto_type change = event->changes; *change; change++)
        if ((*change)->part_of == whole)
            return true;
    return false;
}

perfdata_error *pd_choose_rows(const struct perfdata_diff_event *event, size_t limit,
                               pd_change_list *rows, size_t *left_out)
{
    TRY(VEC_PUSH(rows, event->changes[0]));
    for (enum pd_change_kind kind = 0; kind < PD_CHANGE_KINDS; kind++) {
        size_t count = 0, quiet = 0;
        for (__auto_type item = event->changes + 1; *item; item++) {
            const struct perfdata_diff_change *change = *item;
            if (pd_change_kind(change) != kind || change->part_of)
                continue;
            bool is_whole = change->inclusive && has_parts(event, change);
            bool is_quiet = kind == PD_CHANGE_OTHER && !change->reason && !is_whole;
            if ((event->measure != PERFDATA_MEASURE_CPU && kind > PD_CHANGE_MOVED && !is_whole) ||
                (!is_whole && !is_worth_telling(event, change)) ||
                (is_quiet && ++quiet > MOST_QUIET_ROWS))
                continue;
            if (++count <= limit)
                TRY(VEC_PUSH(rows, change));
            else
                *left_out += !is_quiet;
        }
    }
    return NULL;
}
