/* Telling the user of the findings in the view `health` that bear on a command's answer. */
#pragma once

#include "cli.h"

/* Of the findings in these recordings that meet an SQL condition, for a command that has just made
 * them. The ids end in 0. */
void print_warnings(perfdata_db *db, const int64_t *ids, const char *condition);

/* What an answer is made of. Lost and cut recordings bear on any. */
enum { OF_STACKS = 1, OF_WAITS = 2 };

/* Of those that much affect an answer which is made from these recordings. */
void warn_of_answer(perfdata_db *db, const int64_t *ids, unsigned made_of);

/* The same for all recordings with a label or id and tags, which may be NULL. */
void warn_of_chosen(perfdata_db *db, const char *recording, const char *const *tags,
                    unsigned made_of);

/* What an answer about stacks of this event is made of. NULL is the default event. */
unsigned stacks_of(const char *event);

/* The caller frees these. The first ends in 0, and the second is as "1,2,3". */
int64_t *chosen_ids(perfdata_db *db, const char *recording, const char *const *tags);
char *join_ids(const int64_t *ids);
