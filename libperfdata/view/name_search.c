#include "view/name_search.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

/* Without an expression it looks for the pieces of the text between `wildcards`. */
struct matcher {
    struct pd_name_search *search;
    bool ignores_case;
    const char *wildcards;
    pcre2_code *expression;
    pcre2_match_data *match;
};

static void free_matcher(struct matcher *matcher)
{
    pcre2_match_data_free(TAKE(matcher->match));
    pcre2_code_free(TAKE(matcher->expression));
}

static void note_problem(struct pd_name_search *search, int code)
{
    pcre2_get_error_message(code, (PCRE2_UCHAR *)search->problem, sizeof search->problem);
}

static bool has_pieces(const struct matcher *matcher, const char *name)
{
    const char *piece = matcher->search->text;
    if (!*matcher->wildcards)
        return (matcher->ignores_case ? strcasestr : strstr)(name, piece);
    while (*(piece += strspn(piece, matcher->wildcards))) {
        size_t length = strcspn(piece, matcher->wildcards);
        while (*name && (matcher->ignores_case ? strncasecmp : strncmp)(name, piece, length))
            name++;
        if (!*name)
            return false;
        name += length;
        piece += length;
    }
    return true;
}

/* This one of PCRE2's two algorithms never backtracks, so no expression takes exponential time. */
static perfdata_error *try_name(const struct matcher *matcher, const char *name, bool *matches)
{
    if (!matcher->expression) {
        *matches = has_pieces(matcher, name);
        return NULL;
    }
    int states[4096];
    TRY(pd_stop_check(matcher->search->stop));
    int code = pcre2_dfa_match(matcher->expression, (PCRE2_SPTR)name, PCRE2_ZERO_TERMINATED, 0,
                               PCRE2_DFA_SHORTEST, matcher->match, NULL, states, COUNT_OF(states));
    *matches = code >= 0;
    if (code < PCRE2_ERROR_NOMATCH)
        note_problem(matcher->search, code);
    return NULL;
}

/* A full name also has the types of the parameters, so it counts only if no short one matches. */
static perfdata_error *try_names(const struct matcher *matcher,
                                 const struct pd_searched_name *names, size_t count, bool *matches)
{
    struct pd_name_search *search = matcher->search;
    for (int is_full = false; is_full <= true && !search->has_found; is_full++) {
        for (size_t i = 0; i < count && !(matcher->expression && *search->problem); i++) {
            const char *full = names[i].full, *brief = names[i].brief ?: full;
            if (full && (!is_full || strcmp(full, brief) != 0))
                TRY(try_name(matcher, is_full ? full : brief, &matches[i]));
            search->has_found |= matches[i];
        }
    }
    return NULL;
}

perfdata_error *pd_search_names(struct pd_name_search *search, const struct pd_searched_name *names,
                                size_t count, bool *matches)
{
    AUTO(free_matcher)
    struct matcher matcher = {search, !strpbrk(search->text, "ABCDEFGHIJKLMNOPQRSTUVWXYZ"), ""};
    TRY(try_names(&matcher, names, count, matches));
    if (search->has_found || !strpbrk(search->text, "\\^$.*+?()[]{}|"))
        return NULL;
    int code;
    matcher.expression =
        pcre2_compile((PCRE2_SPTR)search->text, PCRE2_ZERO_TERMINATED,
                      matcher.ignores_case ? PCRE2_CASELESS : 0, &code, &(PCRE2_SIZE){0}, NULL);
    if (matcher.expression) {
        TRY_ALLOC(matcher.match = pcre2_match_data_create(1, NULL));
        TRY(try_names(&matcher, names, count, matches));
    } else {
        note_problem(search, code);
    }
    free_matcher(&matcher);
    matcher.wildcards = "*";
    return try_names(&matcher, names, count, matches);
}
