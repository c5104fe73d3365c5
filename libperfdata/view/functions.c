#include "view/functions.h"

#include "export/flame.h"
#include "model/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

static perfdata_error *list(struct pd_functions *functions, const struct pd_profile *profile)
{
    TRY_ALLOC(functions->titles = calloc(profile->functions.count, sizeof *functions->titles));
    TRY_ALLOC(functions->keys = calloc(profile->functions.count, sizeof *functions->keys));
    VEC_FOREACH (location, &profile->locations) {
        uint32_t number = location->function;
        const char **title = &functions->titles[number];
        if (!number || *title)
            continue;
        TRY_ALLOC(*title = pd_function_title(&functions->arena, profile, number));
        functions->keys[number] = pd_flame_key(*title, pd_function_object(profile, number)->path);
        TRY(pd_map_set(&functions->by_key, functions->keys[number], number));
    }
    functions->profile = profile;
    return NULL;
}

perfdata_error *pd_functions_list(struct pd_functions *functions, const struct pd_profile *profile)
{
    if (functions->profile)
        return NULL;
    pd_functions_free(functions); /* what a failure left */
    return list(functions, profile);
}

/* Without an expression it looks for the text as it is. */
struct matcher {
    const char *text;
    bool ignores_case;
    pcre2_code *expression;
    pcre2_match_data *match;
    struct pd_stop stop;
};

static void free_matcher(struct matcher *matcher)
{
    pcre2_match_data_free(matcher->match);
    pcre2_code_free(matcher->expression);
}

static perfdata_error *expression_error(int code)
{
    PCRE2_UCHAR reason[128];
    pcre2_get_error_message(code, reason, sizeof reason);
    return pd_error(PERFDATA_ERROR_ARGUMENT,
                    "no name has this text, and it is not a usable regular expression: %s", reason);
}

static perfdata_error *compile(struct matcher *matcher)
{
    int code;
    PCRE2_SIZE offset;
    matcher->expression =
        pcre2_compile((PCRE2_SPTR)matcher->text, PCRE2_ZERO_TERMINATED,
                      matcher->ignores_case ? PCRE2_CASELESS : 0, &code, &offset, NULL);
    if (!matcher->expression)
        return expression_error(code);
    TRY_ALLOC(matcher->match = pcre2_match_data_create(1, NULL));
    return NULL;
}

/* This one of PCRE2's two algorithms never backtracks, so no expression takes exponential time. */
static perfdata_error *try_name(const struct matcher *matcher, const char *name, bool *matches)
{
    if (!matcher->expression) {
        *matches = (matcher->ignores_case ? strcasestr : strstr)(name, matcher->text);
        return NULL;
    }
    int states[4096];
    TRY(pd_stop_check(matcher->stop));
    int code = pcre2_dfa_match(matcher->expression, (PCRE2_SPTR)name, PCRE2_ZERO_TERMINATED, 0,
                               PCRE2_DFA_SHORTEST, matcher->match, NULL, states, COUNT_OF(states));
    *matches = code >= 0;
    return code < PCRE2_ERROR_NOMATCH ? expression_error(code) : NULL;
}

/* A full name also has the types of the parameters, so it counts only if no short one matches. */
static perfdata_error *try_names(struct pd_functions *functions, const struct matcher *matcher,
                                 bool *found)
{
    const struct pd_profile *profile = functions->profile;
    for (int is_full = false; is_full <= true && !*found; is_full++) {
        for (size_t i = 1; i < profile->functions.count; i++) {
            const char *full = functions->titles[i];
            const char *brief = profile->functions.items[i].short_name ?: full;
            if (full && (!is_full || strcmp(full, brief) != 0))
                TRY(try_name(matcher, is_full ? full : brief, &functions->matches[i]));
            *found |= functions->matches[i];
        }
    }
    return NULL;
}

static void forget_search(struct pd_functions *functions)
{
    free(TAKE(functions->sought));
    free(TAKE(functions->matches));
    free(TAKE(functions->matching_stacks));
}

perfdata_error *pd_functions_search(struct pd_functions *functions, const char *text,
                                    struct pd_stop stop)
{
    if (text && pd_same_text(text, functions->sought))
        return NULL;
    forget_search(functions);
    if (!text || !*text)
        return NULL;
    AUTO(free_matcher)
    struct matcher matcher = {
        .text = text, .ignores_case = !strpbrk(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZ"), .stop = stop};
    bool found = false;
    TRY_ALLOC(functions->matches = calloc(functions->profile->functions.count, sizeof(bool)));
    TRY(try_names(functions, &matcher, &found));
    if (!found && strpbrk(text, "\\^$.*+?()[]{}|")) {
        TRY(compile(&matcher));
        TRY(try_names(functions, &matcher, &found));
    }
    TRY(pd_mark_stacks(functions->profile, functions->matches, &functions->matching_stacks));
    TRY_ALLOC(functions->sought = strdup(text));
    return NULL;
}

void pd_functions_free(struct pd_functions *functions)
{
    forget_search(functions);
    free(functions->titles);
    free(functions->keys);
    pd_map_free(&functions->by_key);
    pd_arena_free(&functions->arena);
    *functions = (struct pd_functions){0};
}
