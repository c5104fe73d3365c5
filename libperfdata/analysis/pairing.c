#include "analysis/pairing.h"

#include <math.h>

enum {
    FEWEST_SAMPLES = 5,   /* for a cost to be evidence */
    MOST_CELLS = 1 << 22, /* in the table that lines up two lists */
};

static bool has(const struct pd_relative *relative, unsigned variables)
{
    return relative->canonical->variables & variables;
}

static bool have_one_name(const struct pd_relative *a, const struct pd_relative *b)
{
    return a->canonical->name == b->canonical->name;
}

static const char *file_of(const struct pd_relative *relative, size_t *length)
{
    const char *file = pd_declared_file(relative->canonical, length);
    if (!file)
        *length = (file = relative->evidence.file) ? strlen(file) : 0;
    const char *slash = file ? memrchr(file, '/', *length) : NULL;
    *length -= slash ? slash + 1 - file : 0;
    return slash ? slash + 1 : file;
}

/* A function can have lines in a header or in a macro's file. It has them in two files of C only
 * where nothing says what was inlined, and then its address shows that it is one. */
static bool are_in_different_units(const struct pd_relative *a, const struct pd_relative *b)
{
    size_t a_length, b_length;
    const char *a_file = file_of(a, &a_length), *b_file = file_of(b, &b_length);
    if (!a_file || !b_file || (a_length == b_length && !memcmp(a_file, b_file, a_length)) ||
        (a->evidence.start && a->evidence.start == b->evidence.start))
        return false;
    const char *a_dot = memrchr(a_file, '.', a_length), *b_dot = memrchr(b_file, '.', b_length);
    return a_dot && b_dot && a_dot[1] == 'c' && b_dot[1] == 'c';
}

/* `[a.c]` and `[a.c:12]` can be one function, since a name has only as much as its run needs. */
static bool declarations_differ(const struct pd_canonical *a, const struct pd_canonical *b)
{
    const char *x = a->name + a->undeclared, *y = b->name + b->undeclared;
    while (*x && *x == *y)
        x++, y++;
    return *x && *y && !(*x == ']' && strchr(":#", *y)) && !(*y == ']' && strchr(":#", *x));
}

bool pd_are_distinct(const struct pd_relative *a, const struct pd_relative *b)
{
    const struct pd_canonical *x = a->canonical, *y = b->canonical;
    if (!a->build || a->build != b->build || (have_one_name(a, b) && x->variables))
        return false;
    bool stems_differ =
        x->undeclared != y->undeclared || memcmp(x->name, y->name, x->undeclared) != 0;
    return (stems_differ && has(a, ~PD_DECLARATION) && has(b, ~PD_DECLARATION)) ||
           declarations_differ(x, y) || are_in_different_units(a, b);
}

static void pair(struct pd_relative *a, struct pd_relative *b)
{
    a->partner = b;
    b->partner = a;
}

/* Two that have one key, which no other has, are partners. A key of 0 is none. */
typedef uint64_t key_fn(const struct pd_relative *relative);

static uint64_t by_name(const struct pd_relative *relative)
{
    return (uintptr_t)relative->canonical->name;
}

static uint64_t by_code(const struct pd_relative *relative)
{
    return relative->evidence.fingerprint;
}

static uint64_t by_name_and_code(const struct pd_relative *relative)
{
    return by_code(relative) ? pd_hash_pair(by_name(relative), by_code(relative)) : 0;
}

/* A number or a line can pass to a neighbour, and a bare name can be that of any namesake. */
static uint64_t by_firm_name(const struct pd_relative *relative)
{
    const struct pd_canonical *canonical = relative->canonical;
    bool is_firm =
        !canonical->is_anonymous &&
        (has(relative, PD_POSITION) ||
         (has(relative, PD_DECLARATION) && !strchr(canonical->name + canonical->undeclared, ':')));
    return is_firm ? by_name(relative) : 0;
}

/* A script's family has the name of its file, so there the folder around that is what counts. */
static uint64_t by_file(const struct pd_relative *relative)
{
    const char *name = relative->canonical->name, *slash = strrchr(name, '/');
    size_t length = 0;
    const char *file = file_of(relative, &length);
    if (!relative->build && slash && has(relative, PD_QUALIFIER) &&
        (file = memrchr(name, '/', slash - name)))
        length = slash - file;
    return file && !relative->canonical->is_anonymous ? pd_hash_bytes(file, length) : 0;
}

static uint64_t by_start_in_build(const struct pd_relative *relative)
{
    return relative->build && relative->evidence.start
               ? pd_hash_pair(relative->build, relative->evidence.start)
               : 0;
}

static uint64_t by_line_in_build(const struct pd_relative *relative)
{
    return relative->build && relative->evidence.line
               ? pd_hash_pair(relative->build, relative->evidence.line)
               : 0;
}

static uint64_t by_callee(const struct pd_relative *relative)
{
    return relative->target;
}

/* The values are places from 1, or UINT64_MAX for a key that several have. */
static perfdata_error *index_by(const pd_relatives *list, key_fn *key_of, struct pd_map *index)
{
    for (size_t i = 0; i < list->count; i++) {
        uint64_t key = list->items[i]->partner ? 0 : key_of(list->items[i]);
        if (key)
            TRY(pd_map_set(index, key, pd_map_get(index, key) ? UINT64_MAX : i + 1));
    }
    return NULL;
}

static perfdata_error *pair_by(const struct pd_family *family, key_fn *key_of)
{
    AUTO(pd_map_free) struct pd_map earlier = {0}, later = {0};
    TRY(index_by(&family->earlier, key_of, &earlier));
    TRY(index_by(&family->later, key_of, &later));
    MAP_FOREACH (slot, &later) {
        uint64_t place = pd_map_get(&earlier, slot->key);
        if (!place || place == UINT64_MAX || slot->value == UINT64_MAX)
            continue;
        struct pd_relative *a = family->earlier.items[place - 1];
        struct pd_relative *b = family->later.items[slot->value - 1];
        if (!pd_are_distinct(a, b))
            pair(a, b);
    }
    return NULL;
}

/* Several earlier ones can have had one name. The last to have it is likeliest to have it still. */
static perfdata_error *pair_namesakes(const struct pd_family *family)
{
    AUTO(pd_map_free) struct pd_map later = {0};
    TRY(index_by(&family->later, by_name, &later));
    for (size_t i = family->earlier.count; i--;) {
        struct pd_relative *a = family->earlier.items[i];
        uint64_t place = a->partner ? 0 : pd_map_get(&later, by_name(a));
        struct pd_relative *b =
            place && place != UINT64_MAX ? family->later.items[place - 1] : NULL;
        if (b && !b->partner && !pd_are_distinct(a, b))
            pair(a, b);
    }
    return NULL;
}

static bool are_declared_apart(const struct pd_relative *a, const struct pd_relative *b)
{
    size_t a_length, b_length;
    const char *a_file = pd_declared_file(a->canonical, &a_length);
    const char *b_file = pd_declared_file(b->canonical, &b_length);
    return a_file && b_file && (a_length != b_length || memcmp(a_file, b_file, a_length) != 0);
}

static bool may_be_one(const struct pd_relative *a, const struct pd_relative *b)
{
    return a->canonical->column == b->canonical->column && !pd_are_distinct(a, b) &&
           !are_declared_apart(a, b);
}

static bool are_alone(const struct pd_family *family)
{
    return family->earlier.count == 1 && family->later.count == 1;
}

/* The only function of its name is the same one, wherever it has moved to. */
static void pair_if_alone(const struct pd_family *family)
{
    struct pd_relative *a = family->earlier.items[0], *b = family->later.items[0];
    if (!are_alone(family) || a->partner || pd_are_distinct(a, b) || are_declared_apart(a, b))
        return;
    if (!a->canonical->is_anonymous || !has(a, ~0U) || !has(b, ~0U) ||
        (family->is_same_work && has(a, PD_POSITION) && may_be_one(a, b)))
        pair(a, b);
}

static double ratio(double a, double b)
{
    return fmin(a, b) / fmax(a, b);
}

/* From 0 to 1. Runs can differ in length, or in all but this function. */
static double likeness(const struct pd_function_evidence *a, const struct pd_function_evidence *b)
{
    double fewer = fmin(a->samples, b->samples);
    if (fewer < FEWEST_SAMPLES)
        return 0;
    return fmax(ratio(a->samples, b->samples), ratio(a->share, b->share)) * fewer / (fewer + 2);
}

/* Any pair is worth half of a perfect likeness, so two functions that only traded costs keep their
 * names. A line and a column stay the same by chance less often than a number does. */
static float score(const struct pd_family *family, const struct pd_relative *a,
                   const struct pd_relative *b)
{
    double alike = likeness(&a->evidence, &b->evidence);
    bool are_built = a->build && b->build;
    if (have_one_name(a, b))
        return pd_are_distinct(a, b) ? 0 : (float)(alike + (a->canonical->column ? 1.1 : 0.8));
    if (!family->is_same_work && (!are_built || are_alone(family)))
        return 0;
    return alike >= (are_built ? 0.2 : 0.5) && may_be_one(a, b) ? (float)(alike + 0.5) : 0;
}

static const char *place_in_source(const struct pd_relative *relative)
{
    const char *name = relative->canonical->name;
    return has(relative, PD_POSITION) ? strrchr(name, '/') ?: name : name;
}

static int in_source_order(const void *first, const void *second)
{
    const struct pd_relative *const *a = first, *const *b = second;
    return strverscmp(place_in_source(*a), place_in_source(*b))
               ?: strcmp((*a)->canonical->name, (*b)->canonical->name) ?: (*a > *b) - (*a < *b);
}

static perfdata_error *list_single(const pd_relatives *all, pd_relatives *single)
{
    VEC_FOREACH (relative, all)
        if (!(*relative)->partner && (*relative)->evidence.samples >= FEWEST_SAMPLES)
            TRY(VEC_PUSH(single, *relative));
    if (single->count)
        qsort(single->items, single->count, sizeof(void *), in_source_order);
    return NULL;
}

/* Finds the pairs with the highest score in all that keep both lists' order. */
static perfdata_error *line_up(const struct pd_family *family)
{
    AUTO_VEC pd_relatives a = {0}, b = {0};
    TRY(list_single(&family->earlier, &a));
    TRY(list_single(&family->later, &b));
    size_t width = b.count + 1;
    if (!a.count || !b.count || a.count > MOST_CELLS / width)
        return NULL;
    AUTO_FREE float *best = calloc((a.count + 1) * width, sizeof *best);
    TRY_ALLOC(best);
    for (size_t i = a.count; i--;) {
        for (size_t j = b.count; j--;) {
            float *cell = &best[i * width + j];
            *cell = fmaxf(fmaxf(cell[1], cell[width]),
                          cell[width + 1] + score(family, a.items[i], b.items[j]));
        }
    }
    for (size_t i = 0, j = 0; i < a.count && j < b.count;) {
        const float *cell = &best[i * width + j];
        if (*cell <= cell[width])
            i++;
        else if (*cell <= cell[1])
            j++;
        else
            pair(a.items[i++], b.items[j++]);
    }
    return NULL;
}

perfdata_error *pd_pair_relatives(struct pd_family *family)
{
    static key_fn *const keys[] = {by_start_in_build, by_firm_name,     by_name_and_code, by_file,
                                   by_code,           by_line_in_build, by_callee};
    if (!family->earlier.count || !family->later.count)
        return NULL;
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        TRY(pair_by(family, keys[i]));
    pair_if_alone(family);
    TRY(line_up(family));
    return pair_namesakes(family);
}
