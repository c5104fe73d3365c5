#include "diff/assertions.h"

#include "store/database.h"
#include "store/read/rows.h"

static const char tables[] =
    "CREATE TABLE functions (event TEXT, object TEXT, function TEXT, base_self REAL, "
    "head_self REAL, base_total REAL, head_total REAL, short_function TEXT);"
    "CREATE TABLE totals (event TEXT, unit TEXT, base REAL, head REAL, low REAL, high REAL, "
    "detectable REAL);"
    "CREATE TABLE runs (event TEXT, side TEXT, label TEXT, path TEXT, samples INTEGER, cost REAL);";

/* Runs a prepared INSERT, whose values are texts and then numbers. */
static perfdata_error *insert(sqlite3_stmt *statement, const char *const *texts, int text_count,
                              const double *numbers)
{
    for (int i = 0; i < sqlite3_bind_parameter_count(statement); i++) {
        if (i < text_count)
            sqlite3_bind_text(statement, i + 1, texts[i], -1, SQLITE_STATIC);
        else
            sqlite3_bind_double(statement, i + 1, numbers[i - text_count]);
    }
    sqlite3_step(statement);
    return sqlite3_reset(statement) ? pd_sql_error(sqlite3_db_handle(statement)) : NULL;
}

static perfdata_error *insert_functions(sqlite3 *sql, const struct pd_comparison *comparison)
{
    const struct pd_noise_model *model = &comparison->model;
    AUTO_FINALIZE sqlite3_stmt *statement = NULL;
    TRY(pd_sql_prepare(sql, &statement,
                       "INSERT INTO functions VALUES (?1, ?2, ?3, ?5, ?6, ?7, ?8, ?4)"));
    for (uint32_t i = 1; i < comparison->tree.functions.count; i++) {
        const struct pd_series *self = &comparison->functions[PD_SELF][i];
        const struct pd_series *total = &comparison->functions[PD_INCLUSIVE][i];
        const char *texts[] = {comparison->event.name, comparison->tree.functions.items[i].object,
                               pd_merged_names(&comparison->tree, i)->name,
                               pd_merged_names(&comparison->tree, i)->short_name};
        double costs[] = {pd_mean(model, self, PD_BASE), pd_mean(model, self, PD_HEAD),
                          pd_mean(model, total, PD_BASE), pd_mean(model, total, PD_HEAD)};
        if (total->side[PD_BASE].present || total->side[PD_HEAD].present)
            TRY(insert(statement, texts, COUNT_OF(texts), costs));
    }
    return NULL;
}

static perfdata_error *insert_total(sqlite3 *sql, const struct perfdata_diff_event *event)
{
    const struct perfdata_diff_change *total = event->changes[0];
    const char *texts[] = {event->name, event->unit};
    double numbers[] = {total->base, total->head, total->low, total->high, total->detectable};
    AUTO_FINALIZE sqlite3_stmt *statement = NULL;
    TRY(pd_sql_prepare(sql, &statement, "INSERT INTO totals VALUES (?, ?, ?, ?, ?, ?, ?)"));
    return insert(statement, texts, COUNT_OF(texts), numbers);
}

static perfdata_error *insert_runs(sqlite3 *sql, const struct pd_comparison *comparison)
{
    AUTO_FINALIZE sqlite3_stmt *statement = NULL;
    TRY(pd_sql_prepare(sql, &statement, "INSERT INTO runs VALUES (?, ?, ?, ?, ?, ?)"));
    VEC_FOREACH (cost, &comparison->runs) {
        const struct pd_run *run = cost->run;
        const char *texts[] = {comparison->event.name, pd_side_name(run->side), run->label,
                               run->path};
        double numbers[] = {(double)cost->sum.samples,
                            cost->exact_total > 0 ? cost->exact_total
                                                  : (double)cost->sum.period * cost->scale};
        TRY(insert(statement, texts, COUNT_OF(texts), numbers));
    }
    return NULL;
}

/* The measures whose rows an assertion sees, as bits. Its sums would mix times and bytes, so it
 * sees elapsed time and memory only if it names their events, or if nothing else is judged. */
static unsigned measures_of(const perfdata_diff *diff, const char *assertion)
{
    unsigned measures = BIT(diff->comparisons.items->event.measure);
    for (enum perfdata_measure measure = 0; measure < PERFDATA_MEASURES; measure++) {
        char quoted[32];
        snprintf(quoted, sizeof quoted, "'%s'", pd_measures[measure].event ?: "");
        measures |= pd_measures[measure].event && strstr(assertion, quoted) ? BIT(measure) : 0;
    }
    return measures;
}

static perfdata_error *make_database(const perfdata_diff *diff, unsigned measures, perfdata_db **db)
{
    sqlite3 *sql = NULL;
    perfdata_error *error = sqlite3_open(":memory:", &sql) ? pd_no_memory() : NULL;
    if (!error) {
        /* Or a misspelt "column" would be a string, and the assertion would quietly hold. */
        sqlite3_db_config(sql, SQLITE_DBCONFIG_DQS_DML, 0, NULL);
        error = pd_sql_run(sql, "%s", tables);
    }
    VEC_FOREACH (comparison, &diff->comparisons) {
        if (!(measures & BIT(comparison->event.measure)))
            continue;
        error = error ?: insert_functions(sql, comparison);
        error = error ?: insert_total(sql, &comparison->event);
        error = error ?: insert_runs(sql, comparison);
    }
    if (!error)
        return pd_db_wrap(sql, NULL, db);
    sqlite3_close(sql);
    return error;
}

/* It holds if it has rows, and all are true. A function that was renamed thus fails its budget, and
 * does not escape it. */
static perfdata_error *evaluate(perfdata_db *db, const char *sql, int *holds)
{
    AUTO(pd_rows_cleanup) perfdata_rows *rows = NULL;
    TRY(perfdata_db_query(db, sql, NULL, &rows));
    if (!rows || perfdata_rows_columns(rows) != 1)
        return pd_error(PERFDATA_ERROR_ARGUMENT, "it must be a SELECT of one condition");
    int found, seen = 0, all = 1;
    for (;; seen = 1) {
        TRY(perfdata_rows_next(rows, &found));
        if (!found)
            break;
        enum perfdata_type type = perfdata_rows_type(rows, 0);
        int64_t value = perfdata_rows_integer(rows, 0);
        if (type != PERFDATA_NULL && (type != PERFDATA_INTEGER || value < 0 || value > 1))
            return pd_error(PERFDATA_ERROR_ARGUMENT,
                            "it gives %s, which is neither true nor false; select a comparison",
                            perfdata_rows_text(rows, 0));
        all &= value == 1;
    }
    *holds = seen && all;
    return NULL;
}

static perfdata_error *add_assertion(perfdata_diff *diff, perfdata_db *db, const char *sql)
{
    struct perfdata_diff_assertion *assertion = pd_arena_alloc(&diff->arena, sizeof *assertion);
    TRY_ALLOC(assertion && (assertion->sql = pd_valid_text(&diff->arena, sql, strlen(sql))));
    perfdata_error *error = evaluate(db, sql, &assertion->holds);
    if (error) {
        perfdata_error *placed = pd_error(perfdata_error_kind(error), "assertion `%s`: %s", sql,
                                          perfdata_error_message(error));
        return pd_first_error(placed, error);
    }
    diff->result.failed |= !assertion->holds;
    return VEC_PUSH(&diff->assertions, assertion);
}

perfdata_error *pd_diff_assert(perfdata_diff *diff)
{
    perfdata_db *dbs[1 << PERFDATA_MEASURES] = {0};
    perfdata_error *error = NULL;
    for (const char *const *sql = diff->options.assertions; !error && sql && *sql; sql++) {
        unsigned measures = measures_of(diff, *sql);
        error = dbs[measures] ? NULL : make_database(diff, measures, &dbs[measures]);
        error = error ?: add_assertion(diff, dbs[measures], *sql);
    }
    for (size_t i = 0; i < COUNT_OF(dbs); i++)
        perfdata_db_close(dbs[i]);
    return error;
}
