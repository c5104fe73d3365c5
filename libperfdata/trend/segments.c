#include "trend/segments.h"

#include "base/sort.h"
#include "diff/stats.h"

#include <math.h>

enum { WINDOW = 2 * PD_SHORTEST_SEGMENT - 1, FEWEST_BLOCKS = 12, LONGEST_BLOCK = 16 };
enum { MOST_BEGINNINGS = 80, YOUNG = 12, CLASSES_PER_DOUBLING = 3 };

static const double outlier = 3;           /* in standard deviations */
static const double median_square = 0.455; /* of the normal distribution */
static const double place_slack = 10;      /* in variances, for 99% of a step's places */

/* Raises `*least` to the variance that the differences of neighbouring blocks' means show. Changes
 * of level are the few that lie far out. */
static perfdata_error *variance_by_blocks(const double *values, size_t count, size_t block,
                                          double *least)
{
    AUTO_FREE double *squares = calloc(count, sizeof *squares);
    TRY_ALLOC(squares);
    size_t used = 0, kept = 0;
    for (size_t first = 0; first + 2 * block <= count; first += (block + 1) / 2) {
        double before = 0, after = 0;
        for (size_t i = first; i < first + block; i++) {
            before += values[i];
            after += values[i + block];
        }
        if (before != 0 || after != 0)
            squares[used++] = pow(after - before, 2) / (2 * (double)block);
    }
    if (!used)
        return NULL;
    TRY(pd_sort(squares, used,
                sizeof *squares)); /* positive numbers are in the order of their bits */
    double variance = squares[used / 2] / median_square, sum = 0;
    while (kept < used && squares[kept] <= pow(outlier + 0.5, 2) * variance) {
        sum += squares[kept++];
        variance = kept > used / 2 ? fmax(variance, sum / (double)kept) : variance;
    }
    *least = fmax(*least, sum / (double)kept);
    return NULL;
}

perfdata_error *pd_sequence_variance(const struct pd_sequence *sequence, double *variance)
{
    *variance = sequence->least_variance;
    return variance_by_blocks(sequence->values, sequence->count, 1, variance);
}

/* One or two slow runs are no change, so they are drawn in towards their neighbours' median. */
static void draw_in_outliers(const struct pd_sequence *sequence, double deviation, double *tamed)
{
    for (size_t i = 0; i < sequence->count; i++) {
        double window[WINDOW];
        size_t first = MIN(i - MIN(i, WINDOW / 2), sequence->count - WINDOW);
        memcpy(window, &sequence->values[first], sizeof window);
        for (size_t end = 1; end < WINDOW; end++)
            for (size_t at = end; at && window[at - 1] > window[at]; at--)
                SWAP(window[at - 1], window[at]);
        double median = window[WINDOW / 2], reach = outlier * deviation;
        tamed[i] = fmin(fmax(sequence->values[i], median - reach), median + reach);
    }
}

/* A machine is slow or fast for many runs on end, so that a long mean varies more than single runs
 * let one expect. This is the variance to divide by its length. */
static perfdata_error *long_run_variance(const double *values, size_t count, double *variance)
{
    for (size_t block = 2; block <= LONGEST_BLOCK && block * FEWEST_BLOCKS <= count; block *= 2)
        TRY(variance_by_blocks(values, count, block, variance));
    return NULL;
}

/* Takes the one step that fits best out of the values, and returns the variance that is left. */
static double remove_best_step(double *values, size_t count)
{
    double sum = 0, before = 0, best_before = 0, most = -1, squares = 0;
    size_t best = count / 2;
    for (size_t i = 0; i < count; i++)
        sum += values[i];
    for (size_t cut = 1; cut + PD_SHORTEST_SEGMENT <= count; cut++) {
        before += values[cut - 1];
        double gain =
            pow(before - sum * (double)cut / (double)count, 2) / (double)(cut * (count - cut));
        if (cut >= PD_SHORTEST_SEGMENT && gain > most) {
            most = gain;
            best = cut;
            best_before = before;
        }
    }
    for (size_t i = 0; i < count; i++) {
        values[i] -=
            i < best ? best_before / (double)best : (sum - best_before) / (double)(count - best);
        squares += values[i] * values[i];
    }
    return squares / (double)(count - 2);
}

/* Where one step explains a series, what is left measures its noise better than neighbours do. */
static perfdata_error *refine_variance(const struct pd_sequence *sequence, const double *values,
                                       double *variance, double *freedom)
{
    AUTO_FREE double *left = calloc(sequence->count, sizeof *left);
    TRY_ALLOC(left);
    memcpy(left, values, sequence->count * sizeof *left);
    double rest = remove_best_step(left, sequence->count);
    bool is_explained = rest <= 2 * *variance && sequence->is_uniform;
    *variance = is_explained ? fmax(rest, sequence->least_variance) : *variance;
    *freedom = is_explained ? (double)sequence->count - 2 : fmax((double)sequence->count / 3, 3);
    return long_run_variance(is_explained ? left : values, sequence->count, variance);
}

/* Of all values before a place, and the best fit of those. */
struct prefix {
    double sum, squares, moment;
    double loss;
    size_t last_first; /* of its last segment */
};

struct fitter {
    const struct pd_sequence *sequence;
    double *values;
    struct prefix *prefixes;
    double variance, cut_penalty, slope_penalty;
    double least_jump; /* in variances */
};

static void free_fitter(struct fitter *fitter)
{
    free(fitter->values);
    free(fitter->prefixes);
}

struct line {
    double mean, slope, loss;
};

static inline struct line fit_line(const struct fitter *fitter, size_t first, size_t end)
{
    const struct prefix *a = &fitter->prefixes[first], *b = &fitter->prefixes[end];
    double count = (double)(end - first), sum = b->sum - a->sum;
    double leverage = count * (count * count - 1) / 12;
    double covariance = b->moment - a->moment - sum * (double)(first + end - 1) / 2;
    struct line line = {.mean = sum / count};
    line.loss = b->squares - a->squares - sum * line.mean;
    if (covariance * covariance > fitter->slope_penalty * leverage) {
        line.slope = covariance / leverage;
        line.loss += fitter->slope_penalty - covariance * line.slope;
    }
    return line;
}

/* Where the last segment may begin, and how well all fits then. */
struct beginning {
    size_t first;
    double loss;
};
typedef VEC(struct beginning) beginnings;

static long age_class(size_t age)
{
    return lround(CLASSES_PER_DOUBLING * log2((double)age));
}

/* Keeps the best of those of about one age. */
static void thin_out(beginnings *list, size_t end)
{
    struct beginning *kept = list->items;
    for (struct beginning *next = kept + 1; next <= VEC_LAST(list); next++) {
        if (end - next->first <= YOUNG ||
            age_class(end - next->first) != age_class(end - kept->first))
            *++kept = *next;
        else if (next->loss < kept->loss)
            *kept = *next;
    }
    list->count = kept + 1 - list->items;
}

/* Optimal partitioning. A beginning that has fallen far behind can never catch up, and is dropped.
 * But in a steady series none does, so there they are thinned out, which keeps the time linear. */
static perfdata_error *find_best_cuts(struct fitter *fitter)
{
    const struct pd_sequence *sequence = fitter->sequence;
    struct prefix *prefixes = fitter->prefixes;
    double slack = 2 * fitter->cut_penalty + fitter->slope_penalty;
    AUTO_VEC beginnings list = {0};
    for (size_t end = PD_SHORTEST_SEGMENT; end <= sequence->count; end++) {
        size_t newest = end - PD_SHORTEST_SEGMENT, kept = 0;
        if (!newest || (newest >= PD_SHORTEST_SEGMENT && sequence->may_begin[newest]))
            TRY(VEC_PUSH(&list, (struct beginning){.first = newest}));
        struct beginning best = {.loss = INFINITY};
        VEC_FOREACH (next, &list) {
            next->loss = prefixes[next->first].loss + fitter->cut_penalty +
                         fit_line(fitter, next->first, end).loss;
            if (next->loss < best.loss)
                best = *next;
            if (next->loss < best.loss + slack)
                list.items[kept++] = *next;
        }
        prefixes[end].loss = best.loss;
        prefixes[end].last_first = best.first;
        if ((list.count = kept) > MOST_BEGINNINGS)
            thin_out(&list, end);
    }
    return NULL;
}

/* Puts each cut at the best place between its neighbours, which thinning may have dropped. */
static void settle_cuts(struct fitter *fitter)
{
    struct prefix *prefixes = fitter->prefixes;
    for (size_t end = fitter->sequence->count, best; (best = prefixes[end].last_first);
         end = best) {
        size_t first = prefixes[best].last_first;
        double least = fit_line(fitter, first, best).loss + fit_line(fitter, best, end).loss;
        for (size_t cut = first + PD_SHORTEST_SEGMENT; cut + PD_SHORTEST_SEGMENT <= end; cut++) {
            double loss = fit_line(fitter, first, cut).loss + fit_line(fitter, cut, end).loss;
            if (loss < least && fitter->sequence->may_begin[cut]) {
                least = loss;
                best = cut;
            }
        }
        prefixes[end].last_first = best;
        prefixes[best].last_first = first;
    }
}

/* Moves the cut one way for as long as the two levels fit nearly as well. */
static size_t furthest_place(const struct fitter *fitter, const struct pd_segment_fit *fit,
                             int step)
{
    double worse = 0;
    size_t furthest = fit->first;
    for (size_t cut = fit->first + step; cut > fit[-1].first && cut < fit->end; cut += step) {
        double value = fitter->values[step < 0 ? cut : cut - 1];
        worse += step * (pow(value - fit[-1].finish, 2) - pow(value - fit->start, 2));
        if (worse < place_slack * fitter->variance && fitter->sequence->may_begin[cut])
            furthest = cut;
    }
    return furthest;
}

/* The end of a sloping line is four times as uncertain as a level. */
static double end_variance(const struct fitter *fitter, const struct pd_segment_fit *fit)
{
    return fitter->variance * (fit->start != fit->finish ? 4 : 1) / (double)(fit->end - fit->first);
}

static perfdata_error *list_segments(const struct fitter *fitter, pd_segment_fits *fits)
{
    size_t count = 0;
    for (size_t end = fitter->sequence->count; end; end = fitter->prefixes[end].last_first)
        count++;
    TRY(VEC_EXTEND(fits, count));
    for (size_t end = fitter->sequence->count, first; end; end = first) {
        first = fitter->prefixes[end].last_first;
        struct line line = fit_line(fitter, first, end);
        double rise = line.slope * (double)(end - first - 1) / 2;
        fits->items[--count] = (struct pd_segment_fit){
            .first = first, .end = end, .start = line.mean - rise, .finish = line.mean + rise};
    }
    for (size_t i = 1; i < fits->count; i++) {
        struct pd_segment_fit *fit = &fits->items[i];
        fit->earliest = furthest_place(fitter, fit, -1);
        fit->latest = furthest_place(fitter, fit, 1);
        fit->jumps = pow(fit->start - fit[-1].finish, 2) /
                         (end_variance(fitter, fit) + end_variance(fitter, fit - 1)) >
                     fitter->least_jump;
    }
    return NULL;
}

/* A cut can be anywhere, so it pays for as many tests as there are values. A slope pays as much, so
 * that the one which fits better is taken. */
perfdata_error *pd_fit_segments(const struct pd_sequence *sequence, double alpha,
                                pd_segment_fits *fits)
{
    AUTO(free_fitter) struct fitter fitter = {.sequence = sequence};
    size_t count = sequence->count;
    TRY_ALLOC(fitter.values = calloc(count, sizeof *fitter.values));
    TRY_ALLOC(fitter.prefixes = calloc(count + 1, sizeof *fitter.prefixes));
    TRY(pd_sequence_variance(sequence, &fitter.variance));
    draw_in_outliers(sequence, sqrt(fitter.variance), fitter.values);
    double freedom;
    TRY(refine_variance(sequence, fitter.values, &fitter.variance, &freedom));
    fitter.cut_penalty = fitter.slope_penalty =
        fitter.variance * pow(pd_critical_value(alpha / (double)count, freedom), 2);
    fitter.least_jump = pow(pd_critical_value(alpha / 8, freedom), 2);
    for (size_t i = 0; i < count; i++) {
        const struct prefix *before = &fitter.prefixes[i];
        double value = fitter.values[i];
        fitter.prefixes[i + 1] = (struct prefix){.sum = before->sum + value,
                                                 .squares = before->squares + value * value,
                                                 .moment = before->moment + value * (double)i};
    }
    TRY(find_best_cuts(&fitter));
    if (count > MOST_BEGINNINGS)
        settle_cuts(&fitter);
    return list_segments(&fitter, fits);
}
