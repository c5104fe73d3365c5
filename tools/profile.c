#include "profile.h"

#include "filter.h"
#include "input.h"
#include "screen.h"
#include "warnings.h"

#include <string.h>

static error_t parse(int key, char *arg, struct argp_state *state)
{
    struct profile *profile = state->input;
    (void)arg;
    if (key != ARGP_KEY_INIT)
        return ARGP_ERR_UNKNOWN;
    state->child_inputs[0] = &profile->filter;
    state->child_inputs[1] = &profile->import;
    profile->import.code = PERFDATA_CODE_NONE;
    return 0;
}

const struct argp profile_flags = {
    .parser = parse,
    .children = (const struct argp_child[]){{&filter_flags, 0, "Filters:", 1},
                                            {&import_flags, 0, "When INPUT is a recording:", 2},
                                            {0}},
};

static error_t parse_input(int key, char *arg, struct argp_state *state)
{
    struct profile *profile = state->input;
    if (key == ARGP_KEY_INIT)
        state->child_inputs[0] = profile;
    else if (key != ARGP_KEY_ARG)
        return ARGP_ERR_UNKNOWN;
    else if (profile->input)
        fail("expected one input, but '%s' follows '%s'", arg, profile->input);
    else
        profile->input = arg;
    return 0;
}

static const struct argp parser = {
    .parser = parse_input,
    .args_doc = "[INPUT]",
    .children = (const struct argp_child[]){{&profile_flags}, {0}},
};

const struct argp_child profile_children[] = {{&parser}, {0}};

void mention_choice(const struct profile *profile)
{
    const struct perfdata_summary *summary = profile->summary;
    if (profile->filter.sum && summary->other_recordings)
        notice("adding up %zu of %zu recordings; the others have no event %s", summary->recordings,
               summary->recordings + summary->other_recordings, summary->event);
    else if (profile->filter.sum)
        notice("adding up %zu recording%s", summary->recordings, plural(summary->recordings));
    else if (summary->other_recordings)
        notice("showing recording %lld, the last of %zu; --recording chooses another, and --sum "
               "adds them up",
               (long long)summary->recording_id, summary->other_recordings + 1);
    if (summary->advice)
        notice("%s", summary->advice);
}

void read_by_people(struct profile *profile)
{
    profile->filter.merge = profile->filter.merge ?: PERFDATA_MERGE_COPIES;
}

void open_profile(struct profile *profile)
{
    profile->db =
        open_input_for(profile->input, &profile->import, &profile->filter, profile->list_by);
    check(perfdata_select(profile->db, &profile->filter, &profile->selection));
    profile->summary = perfdata_selection_summary(profile->selection);
    if (profile->takes_better_event && profile->summary->better_event) {
        profile->filter.event = allocated(strdup(profile->summary->better_event));
        perfdata_selection_free(profile->selection);
        check(perfdata_select(profile->db, &profile->filter, &profile->selection));
        profile->summary = perfdata_selection_summary(profile->selection);
    } else {
        profile->takes_better_event = false;
    }
    mention_choice(profile);
    unsigned made_of =
        stacks_of(profile->summary->event) | (profile->is_about_waits ? OF_WAITS : 0);
    if (profile->filter.sum)
        warn_of_chosen(profile->db, profile->filter.recording, profile->filter.tags, made_of);
    else
        warn_of_answer(profile->db, (int64_t[]){profile->summary->recording_id, 0}, made_of);
}

void close_profile(struct profile *profile)
{
    perfdata_selection_free(profile->selection);
    perfdata_db_close(profile->db);
    pd_filter_free(&profile->filter);
}

static const char *join(char *text, size_t size, const char *const *names, const char *separator)
{
    *text = '\0';
    for (size_t used = 0; *names; names++, used = strlen(text))
        snprintf(text + used, size - used, "%s%s", used ? separator : "", *names);
    return text;
}

void mention_event(const struct profile *profile)
{
    const struct perfdata_summary *summary = profile->summary;
    char shown[512], others[512];
    join(shown, sizeof shown, summary->parts, " + ");
    join(others, sizeof others, summary->other_events, ", ");
    if (summary->caveat)
        notice("%s", summary->caveat);
    if (summary->other_events[0] && (!profile->filter.event || profile->takes_better_event))
        notice("showing %s; --event also takes %s%s%s", shown, others,
               strstr(others, "off-cpu") ? ", wall, elapsed" : "",
               strstr(others, "sys_enter_munmap") ? ", resident" : "");
    else if (summary->parts[1] && strcmp(summary->unit, "bytes") != 0 &&
             !(stacks_of(summary->event) & OF_WAITS))
        notice("showing %s; --event takes either alone", shown);
}

const char *why_empty(const struct profile *profile)
{
    if (profile->summary->advice)
        return "no sample passes the filters";
    if (profile->summary->event_samples)
        return "no sample passes the filters; a name must match in full, or have a * as in "
               "'*part*'";
    return "the event has no samples; `perfdata info` shows what was recorded";
}

perfdata_rows *report_on(const struct profile *profile,
                         const struct perfdata_report_options *report)
{
    mention_event(profile);
    if (!profile->summary->samples)
        notice("%s", why_empty(profile));
    perfdata_rows *rows;
    check(perfdata_report(profile->selection, report, &rows));
    mention_warnings(rows);
    return rows;
}
