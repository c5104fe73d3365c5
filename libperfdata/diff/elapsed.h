/* Elapsed time without the machine's noise.
 *
 * The critical path is blocked, runnable or running. Other programs lengthen the second part and a
 * slow processor the third, so the total can hide a change. The adjusted time leaves out the second
 * part, and scales the third to the base's processor time, which is judged by itself. What is left
 * changes only if the program waits longer, or does less of its work in parallel. */
#pragma once

#include "diff/state.h"

enum pd_path_part { PD_PART_RUNNING, PD_PART_BLOCKED, PD_PART_RUNNABLE, PD_PARTS };

/* Of a function of a comparison of elapsed time, where a wait is one. */
enum pd_path_part pd_part_of_function(const struct pd_merged_tree *tree, uint32_t function);

/* The short name of the function in a wait's name, and its length; NULL for any other name. */
const char *pd_waiter_name(const char *name, size_t *length);

/* After pd_diff_measure(), fills in the comparison's `adjusted` and `unloaded`. */
void pd_adjust_elapsed(struct pd_comparison *comparison);

/* Whether the adjusted time has grown, and the time on the clock bears that out. */
bool pd_adjusted_has_grown(const struct pd_comparison *comparison, enum pd_side to, double alpha);

/* Sets a list of the waits for other threads that grew by a good part of `gain`. It ends in NULL.
 */
perfdata_error *pd_waits_that_gained(const struct pd_comparison *comparison, double gain,
                                     struct pd_arena *arena,
                                     const struct perfdata_diff_wait *const **waits);
