/* The answers that are rows: those of the reports, and those of the user's SQL. */
#include "analysis/report.h"
#include "export/flame.h"
#include "view/answer.h"

#include <inttypes.h>
#include <perfdata/latency.h>

enum { MOST_SQL_ROWS = 1000, LONGEST_CELL = 4000, LONGEST_ANSWER = 16 << 20 };

static void read_kind(const struct pd_question *question, struct perfdata_report_options *options)
{
    const char *by = pd_asked(question, "by") ?: "function";
    options->kind = !strcmp(by, "calls")          ? PERFDATA_REPORT_CALLS
                    : !strcmp(by, "source")       ? PERFDATA_REPORT_SOURCE
                    : !strcmp(by, "instructions") ? PERFDATA_REPORT_INSTRUCTIONS
                                                  : PERFDATA_REPORT_FUNCTIONS;
    options->by = options->kind ? NULL : by;
}

/* A list of functions or lines has only those of the function that is named, or of the search. */
static perfdata_error *sift_rows(const struct pd_answer *answer, struct pd_report *report)
{
    AUTO_FREE bool *named = NULL;
    if (report->options.kind != PERFDATA_REPORT_FUNCTIONS)
        return NULL;
    if (report->options.function)
        TRY(pd_report_marks(report, &named));
    const bool *wanted = named ?: answer->cached->functions.matches;
    size_t kept = 0;
    VEC_FOREACH (row, &report->rows)
        if (!wanted || (row->values && !row->function_number) || wanted[row->function_number])
            report->rows.items[kept++] = *row;
    report->rows.count = kept;
    return NULL;
}

static perfdata_error *make_display_names(const struct pd_report *report,
                                          struct pd_display_names **display_names)
{
    VEC_FOREACH (row, &report->rows)
        if (row->function.type)
            TRY(pd_display_names_add(display_names, row->function.text,
                                     pd_string_of(row->short_function)));
    return pd_display_names_settle(*display_names, PD_WIDEST_DISPLAY_NAME);
}

/* An address or a field can be too large for a number in JavaScript. */
static void put_label(struct pd_json *json, const char *key, struct pd_value value)
{
    char digits[32];
    if (value.type == PD_INTEGER && (!strcmp(key, "address") || !strcmp(key, "loop_start"))) {
        snprintf(digits, sizeof digits, "%" PRIx64, (uint64_t)value.integer);
        value = pd_string(digits);
    }
    bool is_exact = value.type == PD_REAL ||
                    (value.type == PD_INTEGER && value.integer == (int32_t)value.integer);
    if (value.type)
        (is_exact ? pd_json_raw : pd_json_text)(json, key, pd_value_text(value, digits));
}

static void put_row(const struct pd_answer *answer, const struct pd_report *report,
                    const struct pd_display_names *display_names, const struct pd_report_row *row)
{
    struct pd_json *json = answer->json;
    pd_json_object(json, NULL);
    pd_json_unsigned(json, "self", row->cost.self.period);
    pd_json_unsigned(json, "total", row->cost.total.period);
    pd_json_unsigned(json, "selfSamples", row->cost.self.samples);
    pd_json_unsigned(json, "totalSamples", row->cost.total.samples);
    const char *title =
        pd_string_of(row->function) ?: answer->cached->functions.titles[row->function_number];
    if (title)
        pd_json_text(json, "name", pd_display_name(display_names, title));
    for (__auto_type label = report->labels; label->name; label++)
        if (strcmp(label->name, "short_function") != 0)
            put_label(json, label->name, pd_label_of(row, label));
    pd_json_end(json);
}

static perfdata_error *make_report(const struct pd_answer *answer, struct pd_report *report)
{
    const struct pd_question *question = answer->question;
    report->options = (struct perfdata_report_options){
        .by_total = pd_same_text(pd_asked(question, "sort"), "total"),
        .function = pd_asked(question, "function"),
        .source_dir = answer->options->source_dir,
        .intel_syntax = pd_same_text(pd_asked(question, "syntax"), "intel"),
        .full_names = pd_asked(question, "full-names") != NULL,
    };
    read_kind(question, &report->options);
    if (report->options.kind != PERFDATA_REPORT_FUNCTIONS) {
        AUTO_FREE bool *marks = NULL;
        TRY(pd_report_marks(report, &marks));
        TRY(pd_require_presence(report, marks));
    }
    TRY(pd_report_make(report));
    return sift_rows(answer, report);
}

perfdata_error *pd_answer_report(const struct pd_answer *answer)
{
    AUTO(pd_report_free)
    struct pd_report report = {.selection = answer->cached->selection, .confines_sources = true};
    AUTO(pd_display_names_free) struct pd_display_names *display_names = NULL;
    uint64_t limit = SIZE_MAX;
    TRY(pd_asked_number(answer->question, "limit", UINT32_MAX, &limit));
    TRY(make_report(answer, &report));
    pd_json_unsigned(answer->json, "count", report.rows.count);
    report.rows.count = MIN(report.rows.count, limit);
    if (!report.options.full_names)
        TRY(make_display_names(&report, &display_names));
    pd_json_texts(answer->json, "warnings", report.warnings.items, report.warnings.count);
    pd_json_array(answer->json, "columns");
    for (__auto_type label = report.labels; label->name; label++)
        pd_json_text(answer->json, NULL, label->name);
    pd_json_end(answer->json);
    pd_json_array(answer->json, "rows");
    VEC_FOREACH (row, &report.rows)
        put_row(answer, &report, display_names, row);
    pd_json_end(answer->json);
    return NULL;
}

/* Each row is an object of the columns that it has. */
static perfdata_error *put_named_rows(perfdata_rows *rows, struct pd_json *json)
{
    pd_json_array(json, "rows");
    for (int found = 0;;) {
        TRY(perfdata_rows_next(rows, &found));
        if (!found)
            break;
        pd_json_object(json, NULL);
        for (size_t i = 0; i < perfdata_rows_columns(rows); i++) {
            enum perfdata_type type = perfdata_rows_type(rows, i);
            if (type != PERFDATA_NULL)
                (type == PERFDATA_TEXT ? pd_json_text : pd_json_raw)(
                    json, perfdata_rows_name(rows, i), perfdata_rows_text(rows, i));
        }
        pd_json_end(json);
    }
    pd_json_end(json);
    pd_json_array(json, "warnings");
    for (size_t i = 0; perfdata_rows_warning(rows, i); i++)
        pd_json_text(json, NULL, perfdata_rows_warning(rows, i));
    pd_json_end(json);
    return NULL;
}

static perfdata_error *read_counts(const struct pd_question *question, size_t *limit, size_t *worst)
{
    uint64_t asked[2] = {0};
    TRY(pd_asked_number(question, "limit", INT32_MAX, &asked[0]));
    TRY(pd_asked_number(question, "worst", INT32_MAX, &asked[1]));
    *limit = asked[0];
    *worst = asked[1];
    return NULL;
}

perfdata_error *pd_answer_latency(const struct pd_answer *answer)
{
    AUTO(pd_rows_cleanup) perfdata_rows *rows = NULL;
    struct perfdata_latency_options options = {sizeof options};
    TRY(read_counts(answer->question, &options.limit, &options.worst));
    TRY(perfdata_latency(answer->cached->selection, &options, &rows));
    return put_named_rows(rows, answer->json);
}

perfdata_error *pd_answer_spans(const struct pd_answer *answer)
{
    AUTO(pd_rows_cleanup) perfdata_rows *rows = NULL;
    struct perfdata_spans_options options = {sizeof options};
    TRY(read_counts(answer->question, &options.limit, &options.worst));
    TRY(perfdata_spans(answer->cached->selection, &options, &rows));
    return put_named_rows(rows, answer->json);
}

/* A number is given as its digits in a list of one, so that it keeps them all. */
static perfdata_error *put_cell(const perfdata_rows *rows, size_t column, struct pd_json *json)
{
    enum perfdata_type type = perfdata_rows_type(rows, column);
    const char *text = perfdata_rows_text(rows, column);
    if (type == PERFDATA_NULL) {
        pd_json_text(json, NULL, NULL);
        return NULL;
    }
    TRY_ALLOC(text);
    char cut[LONGEST_CELL + sizeof "…"];
    int length = (int)strnlen(text, LONGEST_CELL);
    while ((text[length] & 0xc0) == 0x80) /* inside a character */
        length--;
    snprintf(cut, sizeof cut, "%.*s%s", length, text, text[length] ? "…" : "");
    if (type == PERFDATA_TEXT)
        pd_json_text(json, NULL, cut);
    else
        pd_json_texts(json, NULL, (const char *const[]){cut}, 1);
    return NULL;
}

static perfdata_error *put_sql_rows(perfdata_rows *rows, struct pd_json *json)
{
    int found = 0;
    pd_json_array(json, "rows");
    for (size_t count = 0;; count++) {
        TRY(perfdata_rows_next(rows, &found));
        if (!found || count == MOST_SQL_ROWS || ftell(json->out) > LONGEST_ANSWER)
            break;
        pd_json_array(json, NULL);
        for (size_t i = 0; i < perfdata_rows_columns(rows); i++)
            TRY(put_cell(rows, i, json));
        pd_json_end(json);
    }
    pd_json_end(json);
    pd_json_flag(json, "hasMore", found);
    return NULL;
}

/* A temporary table or a transaction would outlast the question, and could hide a view. */
perfdata_error *pd_answer_sql(const struct pd_answer *answer)
{
    AUTO(pd_rows_cleanup) perfdata_rows *rows = NULL;
    TRY(perfdata_db_query(answer->db, pd_asked(answer->question, "sql") ?: "", NULL, &rows));
    if (!rows || !pd_rows_only_read(rows))
        return pd_error(PERFDATA_ERROR_ARGUMENT,
                        "only a statement that reads can be run here, such as a SELECT");
    perfdata_rows_set_stop(rows, answer->question->stop.wanted, answer->question->stop.context);
    AUTO_VEC VEC(const char *) names = {0};
    for (size_t i = 0; i < perfdata_rows_columns(rows); i++)
        TRY(VEC_PUSH(&names, perfdata_rows_name(rows, i)));
    pd_json_texts(answer->json, "columns", names.items, names.count);
    return put_sql_rows(rows, answer->json);
}
