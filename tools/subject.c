#include "subject.h"

#include "filter.h"
#include "input.h"
#include "screen.h"
#include "warnings.h"

#include <string.h>

static error_t parse(int key, char *arg, struct argp_state *state)
{
    struct subject *subject = state->input;
    (void)arg;
    if (key != ARGP_KEY_INIT)
        return ARGP_ERR_UNKNOWN;
    state->child_inputs[0] = &subject->filter;
    state->child_inputs[1] = &subject->import;
    subject->import.code = PERFDATA_CODE_NONE;
    return 0;
}

const struct argp subject_flags = {
    .parser = parse,
    .children = (const struct argp_child[]){{&filter_flags, 0, "Filters:", 1},
                                            {&import_flags, 0, "When INPUT is a recording:", 2},
                                            {0}},
};

static error_t parse_input(int key, char *arg, struct argp_state *state)
{
    struct subject *subject = state->input;
    if (key == ARGP_KEY_INIT)
        state->child_inputs[0] = subject;
    else if (key != ARGP_KEY_ARG)
        return ARGP_ERR_UNKNOWN;
    else if (subject->input)
        fail("expected one input, but '%s' follows '%s'", arg, subject->input);
    else
        subject->input = arg;
    return 0;
}

static const struct argp parser = {
    .parser = parse_input,
    .args_doc = "[INPUT]",
    .children = (const struct argp_child[]){{&subject_flags}, {0}},
};

const struct argp_child subject_children[] = {{&parser}, {0}};

static void mention_recordings(const struct subject *subject)
{
    const struct perfdata_summary *summary = subject->summary;
    if (subject->filter.sum && summary->other_recordings)
        notice("adding up %zu of %zu recordings; the others have no event %s", summary->recordings,
               summary->recordings + summary->other_recordings, summary->event);
    else if (subject->filter.sum)
        notice("adding up %zu recording%s", summary->recordings, plural(summary->recordings));
    else if (summary->other_recordings)
        notice("showing recording %lld, the last of %zu; --recording chooses another, and --sum "
               "adds them up",
               (long long)summary->recording_id, summary->other_recordings + 1);
}

void read_by_people(struct subject *subject)
{
    subject->filter.merge = subject->filter.merge ?: PERFDATA_MERGE_COPIES;
}

void open_subject(struct subject *subject)
{
    subject->db = open_input(subject->input, &subject->import);
    check(perfdata_select(subject->db, &subject->filter, &subject->selection));
    subject->summary = perfdata_selection_summary(subject->selection);
    mention_recordings(subject);
    unsigned made_of =
        stacks_of(subject->summary->event) | (subject->is_about_waits ? OF_WAITS : 0);
    if (subject->filter.sum)
        warn_of_chosen(subject->db, subject->filter.recording, subject->filter.tags, made_of);
    else
        warn_of_answer(subject->db, (int64_t[]){subject->summary->recording_id, 0}, made_of);
    if (subject->summary->advice)
        notice("%s", subject->summary->advice);
}

void close_subject(struct subject *subject)
{
    perfdata_selection_free(subject->selection);
    perfdata_db_close(subject->db);
    pd_filter_free(&subject->filter);
}

static const char *join(char *text, size_t size, const char *const *names, const char *separator)
{
    *text = '\0';
    for (size_t used = 0; *names; names++, used = strlen(text))
        snprintf(text + used, size - used, "%s%s", used ? separator : "", *names);
    return text;
}

void mention_event(const struct subject *subject)
{
    const struct perfdata_summary *summary = subject->summary;
    char shown[512], others[512];
    join(shown, sizeof shown, summary->parts, " + ");
    if (summary->other_events[0] && !subject->filter.event)
        notice("showing %s; --event also takes %s", shown,
               join(others, sizeof others, summary->other_events, ", "));
    else if (summary->parts[1] && strcmp(summary->event, "wall") != 0)
        notice("showing %s; --event takes either alone", shown);
}

const char *why_empty(const struct subject *subject)
{
    if (subject->summary->advice)
        return "no sample passes the filters";
    if (subject->summary->event_samples)
        return "no sample passes the filters; a name must match in full, or have a * as in "
               "'*part*'";
    return "the event has no samples; `perfdata info` shows what was recorded";
}

perfdata_rows *report_on(const struct subject *subject,
                         const struct perfdata_report_options *report)
{
    mention_event(subject);
    if (!subject->summary->samples)
        notice("%s", why_empty(subject));
    perfdata_rows *rows;
    check(perfdata_report(subject->selection, report, &rows));
    mention_warnings(rows);
    return rows;
}
