/* What a command about one profile looks at: an INPUT, seen through the filters. Parse the flags
 * into it, open it, which imports a recording if need be, and close it. */
#pragma once

#include "cli.h"

struct profile {
    const char *input;
    struct perfdata_filter filter;
    struct perfdata_import_options import;
    const char *list_by;     /* the keys of a list, which are not in the filter */
    bool is_about_waits;     /* whatever its event is */
    bool takes_better_event; /* than the first; once it is open, whether it did */
    /* Set by open_profile(). */
    perfdata_db *db;
    perfdata_selection *selection;
    const struct perfdata_summary *summary;
};

/* The `children` of a command's parser. They take INPUT and the flags of filters and imports. The
 * first one's input is a zeroed struct profile. */
extern const struct argp_child profile_children[];

/* The flags alone, with the same input. */
extern const struct argp profile_flags;

/* Before it is opened: takes the tiers and clones of a function as one, as short names do. */
void read_by_people(struct profile *profile);

/* Says on stderr which recording it took, if there was a choice, and what is wrong with it. */
void open_profile(struct profile *profile);
void close_profile(struct profile *profile);

/* Says on stderr which recording it took, and if a pattern matches nothing. */
void mention_choice(const struct profile *profile);

/* Says on stderr which event is shown, if there was a choice. */
void mention_event(const struct profile *profile);

/* Why no sample is selected. */
const char *why_empty(const struct profile *profile);

/* The report's rows, after saying on stderr what their reader should know. */
perfdata_rows *report_on(const struct profile *profile,
                         const struct perfdata_report_options *report);
