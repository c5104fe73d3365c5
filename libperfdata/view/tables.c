/* The answers that are rows: those of a report, and those of the user's SQL. */
#include "analysis/report.h"
#include "export/flame.h"
#include "view/answer.h"

#include <inttypes.h>

enum { MOST_SQL_ROWS = 1000, LONGEST_CELL = 4000, LONGEST_ANSWER = 16 << 20 };

static perfdata_error *read_kind(const struct pd_question *question,
                                 enum perfdata_report_kind *kind)
{
    static const char *const names[] = {
        [PERFDATA_REPORT_FUNCTIONS] = "function",
        [PERFDATA_REPORT_LINES] = "line",
        [PERFDATA_REPORT_FILES] = "file",
        [PERFDATA_REPORT_OBJECTS] = "object",
        [PERFDATA_REPORT_THREADS] = "thread",
        [PERFDATA_REPORT_PROCESSES] = "process",
        [PERFDATA_REPORT_CALLS] = "calls",
        [PERFDATA_REPORT_SOURCE] = "source",
        [PERFDATA_REPORT_INSTRUCTIONS] = "instructions",
    };
    const char *name = pd_asked(question, "by") ?: *names;
    for (*kind = 0; *kind < COUNT_OF(names); ++*kind)
        if (pd_same_text(names[*kind], name))
            return NULL;
    return pd_error(PERFDATA_ERROR_ARGUMENT, "there is no report by '%s'", name);
}

/* A list of functions or lines has only those of the function that is named, or of the search. */
static perfdata_error *sift_rows(const struct pd_answer *answer, struct pd_report *report)
{
    AUTO_FREE bool *named = NULL;
    if (report->options.kind > PERFDATA_REPORT_LINES)
        return NULL;
    if (report->options.function)
        TRY(pd_report_marks(report, &named));
    const bool *wanted = named ?: answer->cached->functions.matches;
    size_t kept = 0;
    VEC_FOREACH (row, &report->rows)
        if (!wanted || wanted[row->function_number])
            report->rows.items[kept++] = *row;
    report->rows.count = kept;
    return NULL;
}

static perfdata_error *make_captions(const struct pd_report *report, struct pd_captions **captions)
{
    VEC_FOREACH (row, &report->rows)
        if (row->function.type)
            TRY(pd_captions_add(captions, row->function.text, pd_string_of(row->short_function)));
    return pd_captions_settle(*captions, PD_WIDEST_CAPTION);
}

/* An address can be too large for a number in JavaScript. */
static void put_label(FILE *out, const char *key, struct pd_value value)
{
    if (value.type == PD_TEXT)
        pd_put_text_member(out, key, value.text);
    else if (value.type && (!strcmp(key, "address") || !strcmp(key, "loop_start")))
        fprintf(out, ",\"%s\":\"%" PRIx64 "\"", key, (uint64_t)value.integer);
    else if (value.type)
        fprintf(out, ",\"%s\":%" PRId64, key, value.integer);
}

static void put_row(const struct pd_answer *answer, const struct pd_report *report,
                    const struct pd_captions *captions, const struct pd_report_row *row)
{
    FILE *out = answer->out;
    fprintf(out, "{\"self\":%" PRIu64, row->cost.self.period);
    pd_put_number_member(out, "total", row->cost.total.period);
    pd_put_number_member(out, "selfSamples", row->cost.self.samples);
    pd_put_number_member(out, "totalSamples", row->cost.total.samples);
    const char *title =
        pd_string_of(row->function) ?: answer->cached->functions.titles[row->function_number];
    if (title)
        pd_put_text_member(out, "name", pd_caption(captions, title));
    for (__auto_type label = report->labels; label->name; label++)
        if (label->offset != offsetof(struct pd_report_row, short_function))
            put_label(out, label->name, pd_label_of(row, label));
    fputc('}', out);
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
    TRY(read_kind(question, &report->options.kind));
    TRY(pd_report_make(report));
    return sift_rows(answer, report);
}

perfdata_error *pd_answer_report(const struct pd_answer *answer)
{
    AUTO(pd_report_free)
    struct pd_report report = {.selection = answer->cached->selection, .confines_sources = true};
    AUTO(pd_captions_free) struct pd_captions *captions = NULL;
    uint64_t limit = SIZE_MAX;
    TRY(pd_asked_number(answer->question, "limit", UINT32_MAX, &limit));
    TRY(make_report(answer, &report));
    pd_put_number_member(answer->out, "count", report.rows.count);
    report.rows.count = MIN(report.rows.count, limit);
    if (!report.options.full_names)
        TRY(make_captions(&report, &captions));
    pd_put_texts_member(answer->out, "warnings", report.warnings.items, report.warnings.count);
    fputs(",\"rows\":[", answer->out);
    VEC_FOREACH (row, &report.rows) {
        fputs(row == report.rows.items ? "" : ",\n", answer->out);
        put_row(answer, &report, captions, row);
    }
    fputc(']', answer->out);
    return NULL;
}

/* A number is given as its digits in a list of one, so that it keeps them all. */
static perfdata_error *put_cell(const perfdata_rows *rows, size_t column, FILE *out)
{
    enum perfdata_type type = perfdata_rows_type(rows, column);
    const char *text = perfdata_rows_text(rows, column);
    if (type == PERFDATA_NULL) {
        fputs("null", out);
        return NULL;
    }
    TRY_ALLOC(text);
    char cut[LONGEST_CELL + sizeof "…"];
    int length = (int)strnlen(text, LONGEST_CELL);
    while ((text[length] & 0xc0) == 0x80) /* inside a character */
        length--;
    snprintf(cut, sizeof cut, "%.*s%s", length, text, text[length] ? "…" : "");
    fputs(type == PERFDATA_TEXT ? "" : "[", out);
    pd_put_page_string(out, cut);
    fputs(type == PERFDATA_TEXT ? "" : "]", out);
    return NULL;
}

static perfdata_error *put_sql_rows(perfdata_rows *rows, FILE *out)
{
    int found = 0;
    fputs(",\"rows\":[", out);
    for (size_t count = 0;; count++) {
        TRY(perfdata_rows_next(rows, &found));
        if (!found || count == MOST_SQL_ROWS || ftell(out) > LONGEST_ANSWER)
            break;
        fputs(count ? ",\n[" : "[", out);
        for (size_t i = 0; i < perfdata_rows_columns(rows); i++) {
            fputs(i ? "," : "", out);
            TRY(put_cell(rows, i, out));
        }
        fputc(']', out);
    }
    fprintf(out, "],\"hasMore\":%s", found ? "true" : "false");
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
    pd_put_texts_member(answer->out, "columns", names.items, names.count);
    return put_sql_rows(rows, answer->out);
}
