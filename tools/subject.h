/* What a command about one profile looks at: an INPUT, seen through the filters. */
#ifndef TOOLS_SUBJECT_H
#define TOOLS_SUBJECT_H

#include "cli.h"

struct subject {
    const char *input;
    struct perfdata_filter filter;
    struct perfdata_import_options import;
    bool is_about_waits; /* whatever its event is */
    /* Set by open_subject(). */
    perfdata_db *db;
    perfdata_selection *selection;
    const struct perfdata_summary *summary;
};

/* The `children` of a command's parser. They take INPUT and the flags of filters and imports. The
 * first one's input is a zeroed struct subject. */
extern const struct argp_child subject_children[];

/* The flags alone, with the same input. */
extern const struct argp subject_flags;

/* Before it is opened: takes the tiers and clones of a function as one, as short names do. */
void read_by_people(struct subject *subject);

/* Says on stderr which recording it took, if there was a choice, and what is wrong with it. */
void open_subject(struct subject *subject);
void close_subject(struct subject *subject);

/* Says on stderr which event is shown, if there was a choice. */
void mention_event(const struct subject *subject);

/* Why no sample is selected. */
const char *why_empty(const struct subject *subject);

/* The report's rows, after saying on stderr what their reader should know. */
perfdata_rows *report_on(const struct subject *subject,
                         const struct perfdata_report_options *report);

#endif
