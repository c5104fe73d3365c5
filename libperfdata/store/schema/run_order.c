#include "store/schema/run_order.h"

#include "base/locale.h"
#include "base/text.h"

#include <ctype.h>
#include <time.h>

enum { YEAR = 31556952 }; /* seconds, on average */

static int compare_numbers(int64_t a, int64_t b)
{
    return (a > b) - (a < b);
}

static int by_date(const void *first, const void *second)
{
    const struct pd_ranked_run *a = first, *b = second;
    return compare_numbers(a->date_ns, b->date_ns) ?: compare_numbers(a->id, b->id);
}

static int by_key(const void *first, const void *second)
{
    const struct pd_ranked_run *a = first, *b = second;
    return compare_numbers(a->key, b->key) ?: by_date(a, b);
}

/* A version is a row of numbers and words. */
struct part {
    const char *text;
    size_t length;
    enum { EARLY_WORD, END, WORD, NUMBER } kind; /* in the order in which they come */
    int stage;                                   /* of an early word */
};

/* The words of the versions that come before a release, such as 2.0-rc1. A single letter is one
 * only before a number, as in 2.0b1, and not in 1.1.1b. */
static int stage_of(const char *word, size_t length)
{
    static const char *const stages[][4] = {
        {"dev", "nightly", "canary"}, {"alpha", "a"}, {"beta", "b"}, {"m", "milestone"},
        {"pre", "preview"},           {"rc", "cr"},   {"snapshot"}};
    for (size_t stage = 0; stage < COUNT_OF(stages); stage++)
        for (const char *const *name = stages[stage]; *name; name++)
            if (strlen(*name) == length && !strncasecmp(*name, word, length) &&
                (length > 1 || isdigit((unsigned char)word[1])))
                return (int)stage + 1;
    return 0;
}

static struct part take_part(const char **text)
{
    bool is_early = false;
    for (; **text && !isalnum((unsigned char)**text) && !(**text & 0x80); ++*text)
        is_early |= **text == '~';
    struct part part = {*text, .kind = isdigit((unsigned char)**text) ? NUMBER : WORD};
    while (part.kind == NUMBER ? isdigit((unsigned char)**text)
                               : isalpha((unsigned char)**text) || **text & 0x80)
        ++*text;
    while (part.kind == NUMBER && *part.text == '0')
        part.text++;
    part.length = *text - part.text;
    part.stage = part.kind == WORD ? stage_of(part.text, part.length) : 0;
    if (part.kind == WORD)
        part.kind = !part.length ? END : is_early || part.stage ? EARLY_WORD : WORD;
    return part;
}

static int compare_versions(const char *a, const char *b)
{
    a += tolower((unsigned char)*a) == 'v' && isdigit((unsigned char)a[1]);
    b += tolower((unsigned char)*b) == 'v' && isdigit((unsigned char)b[1]);
    for (;;) {
        struct part x = take_part(&a), y = take_part(&b);
        int order = compare_numbers(x.kind, y.kind) ?: compare_numbers(x.stage, y.stage);
        int by_length = compare_numbers((int64_t)x.length, (int64_t)y.length);
        if (!order && !x.stage)
            order = (x.kind == NUMBER ? by_length : 0)
                        ?: strncasecmp(x.text, y.text, MIN(x.length, y.length)) ?: by_length;
        if (order || x.kind == END)
            return order;
    }
}

static int by_version(const void *first, const void *second)
{
    const struct pd_ranked_run *a = first, *b = second;
    return compare_versions(a->rank, b->rank) ?: by_date(a, b);
}

/* As strptime() takes them. A blank stands for any signs. */
static const char *const date_forms[] = {
    "%Y %m %d", "%m %d %Y", "%d %m %Y", "%Y %b %d", "%b %d %Y", "%d %b %Y",          "%d%m%Y",
    "%m%d%Y",   "%y %m %d", "%m %d %y", "%d %m %y", "%d %b %y", "%b %d %y",          "%m %Y",
    "%b %Y",    "%b %d",    "%d %b",    "%m %d",    "%d %m",    "%b %d %H %M %S %Y",
};

/* Leaves words and numbers between single blanks, without the "th" of a day. */
static void simplify(const char *text, char *plain, size_t size)
{
    static const char *const endings[] = {"st", "nd", "rd", "th"};
    size_t length = 0;
    for (const char *at = text; *at && length + 2 < size; at++) {
        bool follows_digit = at > text && isdigit((unsigned char)at[-1]);
        for (size_t i = 0; follows_digit && i < COUNT_OF(endings) && *at; i++)
            at += strncasecmp(at, endings[i], 2) ? 0 : 2;
        if (!*at)
            break;
        bool is_sign = !isalnum((unsigned char)*at) || (follows_digit && *at == 'T');
        if (!is_sign || (length && plain[length - 1] != ' '))
            plain[length++] = (char)(is_sign ? ' ' : *at);
    }
    plain[length] = '\0';
}

/* A time of day may follow. A date without a year is the one nearest to its run. */
static bool read_whole_date(const char *text, const char *form, int64_t run_date, int64_t *date)
{
    enum { NO_YEAR = -1000, EARLIEST = 70, LATEST = 300 };
    static const char *const times[] = {" %I %M %S %p", " %I %M %p", " %H %M %S", " %H %M", ""};
    struct tm parts = {.tm_year = NO_YEAR, .tm_mday = 1}, with_time;
    const char *rest = strptime(text, form, &parts), *end = NULL;
    for (size_t i = 0; rest && (!*rest || *rest == ' ') && !end; i++) {
        with_time = parts;
        end = strptime(rest, times[i], &with_time);
    }
    bool has_year = parts.tm_year != NO_YEAR;
    if (!end || (*end && end == rest) ||
        (has_year && (parts.tm_year < EARLIEST || parts.tm_year > LATEST)))
        return false;
    with_time.tm_year = has_year ? with_time.tm_year : EARLIEST;
    *date = timegm(&with_time);
    if (!has_year)
        *date += (run_date - *date + YEAR / 2) / YEAR * YEAR;
    return true;
}

/* Words may come before it, such as "nightly" or that of a weekday. */
static bool read_date(const struct pd_ranked_run *run, const char *form, int64_t *date)
{
    char plain[128] = "";
    simplify(run->rank, plain, sizeof plain);
    for (const char *at = plain;;) {
        if (read_whole_date(at, form, run->date_ns / 1000000000, date))
            return true;
        if (!isalpha((unsigned char)*at))
            return false;
        while (isalpha((unsigned char)*at))
            at++;
        at += *at == ' ';
    }
}

static bool is_hash(const char *text)
{
    enum { SHORTEST_HASH = 6 };
    size_t length = strspn(text, "0123456789abcdefABCDEF");
    return length >= SHORTEST_HASH && !isalnum((unsigned char)text[length]) && text[length] != '.';
}

/* A hash may be the end of a name, as in main-4f2a91c. */
static const char *first_number(const char *text)
{
    const char *digit = text + strcspn(text, "0123456789");
    while (*digit && digit > text && isxdigit((unsigned char)digit[-1]))
        digit--;
    return digit;
}

static bool has_no_order(const pd_ranked_runs *runs)
{
    size_t hashes = 0, with_letters = 0, without_digits = 0;
    VEC_FOREACH (run, runs) {
        const char *number = *first_number(run->rank) ? first_number(run->rank) : run->rank;
        hashes += is_hash(number);
        with_letters +=
            is_hash(number) && isxdigit((unsigned char)number[strspn(number, "0123456789")]);
        without_digits += !strpbrk(run->rank, "0123456789");
    }
    return (2 * hashes > runs->count && with_letters) || without_digits == runs->count;
}

static perfdata_error *key_by_first_run(pd_ranked_runs *runs)
{
    AUTO(pd_strings_free) struct pd_strings values = {0};
    VEC_FOREACH (run, runs) {
        uint32_t number;
        TRY(pd_strings_add(&values, run->rank, &number));
        run->key = number;
    }
    return NULL;
}

/* A form of NULL is a version. The runs are left in the order of their dates. */
static bool key_by_form(pd_ranked_runs *runs, const char *form)
{
    struct pd_ranked_run *items = runs->items;
    for (size_t i = 0; form && i < runs->count; i++)
        if (!read_date(&items[i], form, &items[i].key))
            return false;
    if (form)
        return true;
    qsort(items, runs->count, sizeof *items, by_version);
    for (size_t i = 0; i < runs->count; i++)
        items[i].key =
            i ? items[i - 1].key + !!compare_versions(items[i - 1].rank, items[i].rank) : 0;
    qsort(items, runs->count, sizeof *items, by_date);
    return true;
}

/* How often the key falls from one run to the next. */
static size_t count_falls(const pd_ranked_runs *runs)
{
    size_t falls = 0;
    for (size_t i = 1; i < runs->count; i++)
        falls += runs->items[i].key < runs->items[i - 1].key;
    return falls;
}

/* A year in full or a month's name makes a date of a value. Of other readings, such as 26.12.25,
 * the first with the fewest falls is taken, and a version comes first. Of two for a certain date,
 * the one that spans less time is. */
static const char *choose_form(pd_ranked_runs *runs)
{
    const char *best = NULL;
    key_by_form(runs, NULL);
    size_t fewest = count_falls(runs);
    int64_t shortest = -1;
    for (const char *const *form = date_forms; form < date_forms + COUNT_OF(date_forms); form++) {
        bool is_certain = strpbrk(*form, "Yb") && strchr(*form, ' ');
        if (!key_by_form(runs, *form) || (shortest >= 0 && !is_certain))
            continue;
        int64_t first = INT64_MAX, last = INT64_MIN;
        VEC_FOREACH (run, runs) {
            first = MIN(first, run->key);
            last = MAX(last, run->key);
        }
        size_t falls = count_falls(runs);
        bool is_better = is_certain ? shortest < 0 || falls < fewest ||
                                          (falls == fewest && last - first < shortest)
                                    : falls < fewest && (!falls || strchr(runs->items->rank, '/'));
        if (!is_better)
            continue;
        best = *form;
        fewest = falls;
        shortest = is_certain ? last - first : shortest;
    }
    return best;
}

perfdata_error *pd_order_runs(pd_ranked_runs *runs, enum pd_run_order *order)
{
    AUTO(pd_locale_restore) struct pd_locale locale = pd_locale_plain();
    TRY_ALLOC(locale.plain);
    *order = PD_AS_DATES;
    if (!runs->count)
        return NULL;
    qsort(runs->items, runs->count, sizeof *runs->items, by_date);
    if (!runs->items->rank)
        return NULL;
    if (has_no_order(runs)) {
        TRY(key_by_first_run(runs));
        *order = PD_BY_FIRST_RUN;
    } else {
        key_by_form(runs, choose_form(runs));
        *order = count_falls(runs) ? PD_AGAINST_DATES : PD_AS_DATES;
    }
    qsort(runs->items, runs->count, sizeof *runs->items, by_key);
    return NULL;
}
