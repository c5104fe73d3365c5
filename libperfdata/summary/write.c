/* A summary as text, Markdown or JSON. All three have the same sentences. */
#include "base/escape.h"
#include "base/file.h"
#include "summary/state.h"

enum { WIDTH = 110, LABEL_WIDTH = 10, FINDING_INDENT = 3, LONGEST_TITLE = 90 };

struct fact {
    const char *label, *sentence;
};
typedef VEC(struct fact) facts;

static perfdata_error *add_fact(facts *list, const char *label, const char *sentence)
{
    TRY_ALLOC(sentence);
    return VEC_PUSH(list, (struct fact){label, sentence});
}

static const char *describe_work(struct pd_summary *summary)
{
    const char *event = summary->main.selection->summary.event;
    unsigned long long samples = summary->cost.samples;
    if (!summary->cpu_ns || !summary->elapsed_ns)
        return PD_SAY(summary, "%llu sample%s of " PD_NAME, samples, pd_plural(samples), event);
    const char *machine = summary->processors ? PD_SAY(summary, " of %u", summary->processors) : "";
    const char *kernel =
        summary->kernel_share >= 0.005
            ? PD_SAY(summary, ", %s in the kernel", pd_share_of(summary->kernel_share, 1).text)
            : "";
    if (!machine || !kernel)
        return NULL;
    return PD_SAY(summary, "%.2f%s processors busy: %s of processor time%s, by %llu sample%s",
                  (double)summary->cpu_ns / (double)summary->elapsed_ns, machine,
                  pd_duration((double)summary->cpu_ns).text, kernel, samples, pd_plural(samples));
}

static perfdata_error *list_facts(struct pd_summary *summary, facts *list)
{
    if (summary->elapsed_ns)
        TRY(add_fact(list, "Elapsed",
                     PD_SAY(summary, "%s", pd_duration((double)summary->elapsed_ns).text)));
    TRY(add_fact(list, "Work", describe_work(summary)));
    if (summary->dominant)
        TRY(add_fact(list, "Who", summary->dominant));
    if (summary->peak_bytes)
        TRY(add_fact(list, "Memory",
                     PD_SAY(summary, "%s at the peak",
                            pd_amount("bytes", (double)summary->peak_bytes).text)));
    VEC_FOREACH (doubt, &summary->doubts)
        TRY(add_fact(list, "Doubt", *doubt));
    return summary->doubts.count
               ? NULL
               : add_fact(list, "Trust", "little or nothing is lost, cut or unnamed");
}

static const char *headline(struct pd_summary *summary, const struct pd_summary_finding *finding)
{
    const char *place = "";
    if (finding->function && finding->file && finding->line)
        place = PD_SAY(summary, " in " PD_NAME " (" PD_NAME ":%u)", finding->short_function,
                       basename(finding->file), finding->line);
    else if (finding->function)
        place = PD_SAY(summary, " in " PD_NAME, finding->short_function);
    return place ? PD_SAY(summary, "%s%s: up to %s of %s", pd_finding_rules[finding->kind].title,
                          place, pd_share_of(finding->share, 1).text, finding->whole)
                 : NULL;
}

/* For a shell. */
static perfdata_error *spell_command(struct pd_summary *summary, const char *const *words,
                                     const char **command)
{
    AUTO_FREE char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    TRY_ALLOC(out);
    fprintf(out, "perfdata %s", *words);
    for (const char *const *word = summary->options.arguments; word && *word; word++)
        pd_put_shell_word(out, *word);
    bool has_event = strcmp(*words, "report") != 0 || pd_same_text(words[1], "--event");
    if (!has_event && summary->main.filter.event != summary->filter.event) {
        pd_put_shell_word(out, "--event");
        pd_put_shell_word(out, summary->main.filter.event);
    }
    while (*++words)
        pd_put_shell_word(out, *words);
    TRY(pd_close_memory(out, &text));
    TRY_ALLOC(*command = pd_valid_text(&summary->arena, text, size));
    return NULL;
}

/* A copy without the marks of its names. NULL when memory runs out, or for NULL. */
static char *unmarked(struct pd_summary *summary, const char *sentence)
{
    char *copy = sentence ? pd_arena_copy(&summary->arena, sentence, strlen(sentence)) : NULL;
    for (char *to = copy; to && (*to = *sentence); sentence++)
        to += *to != PD_NAME_MARK;
    return copy;
}

/* Goes on from column `indent`, and breaks lines between words. */
static perfdata_error *put_wrapped(struct pd_summary *summary, const char *sentence, size_t indent,
                                   FILE *out)
{
    char *rest = unmarked(summary, sentence);
    TRY_ALLOC(rest);
    size_t column = indent;
    for (const char *word; (word = strsep(&rest, " ")); column += pd_put_plain(out, word, "")) {
        if (column > indent && column + 1 + pd_put_plain(NULL, word, "") > WIDTH)
            fprintf(out, "\n%*s", (int)(column = indent), "");
        else if (column > indent)
            column += fputc(' ', out) != EOF;
    }
    fputc('\n', out);
    return NULL;
}

/* A sentence of the recording's health has its names unmarked, so all the rest is escaped too. */
static perfdata_error *put_markdown(struct pd_summary *summary, const char *sentence, FILE *out)
{
    char *rest = sentence ? pd_arena_copy(&summary->arena, sentence, strlen(sentence)) : NULL;
    TRY_ALLOC(rest);
    bool is_name = false;
    for (const char *part; (part = strsep(&rest, (char[]){PD_NAME_MARK, 0})); is_name = !is_name)
        is_name ? pd_put_markdown_code(out, part, false) : pd_put_markdown_text(out, part);
    return NULL;
}

static const char *const overview[] = {"report", "--my-code", "--top-down", NULL};

static const char *title_of(struct pd_summary *summary)
{
    const char *title = summary->title ?: "The recording";
    size_t length = strnlen(title, LONGEST_TITLE);
    while ((title[length] & 0xc0) == 0x80) /* inside a character */
        length--;
    return PD_SAY(summary, "%.*s%s", (int)length, title, title[length] ? "..." : "");
}

static const char *without_findings(const struct pd_summary *summary)
{
    return !summary->cost.samples ? "There are no samples to go by."
           : summary->doubts.count
               ? "Nothing stands out, though the doubts may hide something. "
                 "The call tree shows how the cost is spread:"
               : "Nothing stands out. The call tree shows how the cost is spread:";
}

static perfdata_error *put_command(struct pd_summary *summary, const char *const *words, FILE *out)
{
    const char *command;
    TRY(spell_command(summary, words, &command));
    if (summary->options.format == PERFDATA_DIFF_MARKDOWN) {
        pd_put_markdown_code(out, command, false);
    } else {
        fprintf(out, "%*s$ ", FINDING_INDENT, "");
        pd_put_plain(out, command, "");
    }
    fputc('\n', out);
    return NULL;
}

static const char *body_of(struct pd_summary *summary, const struct pd_summary_finding *finding)
{
    return PD_SAY(summary, "%s%s%s", finding->evidence, finding->advice ? " " : "",
                  finding->advice ?: "");
}

static perfdata_error *write_text(struct pd_summary *summary, const facts *list, FILE *out)
{
    TRY(put_wrapped(summary, title_of(summary), 0, out));
    VEC_FOREACH (fact, list) {
        fprintf(out, "  %-*s", LABEL_WIDTH - 2, fact->label);
        TRY(put_wrapped(summary, fact->sentence, LABEL_WIDTH, out));
    }
    VEC_FOREACH (finding, &summary->findings) {
        fprintf(out, "\n%td. ", finding - summary->findings.items + 1);
        TRY(put_wrapped(summary, headline(summary, finding), FINDING_INDENT, out));
        fprintf(out, "%*s", FINDING_INDENT, "");
        TRY(put_wrapped(summary, body_of(summary, finding), FINDING_INDENT, out));
        TRY(put_command(summary, finding->words, out));
    }
    if (!summary->findings.count)
        fprintf(out, "\n%s\n", without_findings(summary));
    return summary->findings.count || !summary->cost.samples ? NULL
                                                             : put_command(summary, overview, out);
}

static perfdata_error *write_markdown(struct pd_summary *summary, const facts *list, FILE *out)
{
    const char *title = title_of(summary);
    TRY_ALLOC(title);
    fputs("### ", out);
    pd_put_markdown_code(out, title, false);
    fputs("\n", out);
    VEC_FOREACH (fact, list) {
        fprintf(out, "\n- **%s:** ", fact->label);
        TRY(put_markdown(summary, fact->sentence, out));
    }
    fputs("\n\n", out);
    VEC_FOREACH (finding, &summary->findings) {
        fprintf(out, "%td. **", finding - summary->findings.items + 1);
        TRY(put_markdown(summary, headline(summary, finding), out));
        fputs(".** ", out);
        TRY(put_markdown(summary, body_of(summary, finding), out));
        fputs("\\\n   ", out);
        TRY(put_command(summary, finding->words, out));
    }
    if (!summary->findings.count)
        fprintf(out, "%s\n", without_findings(summary));
    return summary->findings.count || !summary->cost.samples ? NULL
                                                             : put_command(summary, overview, out);
}

static perfdata_error *put_sentence(struct pd_summary *summary, struct pd_json *json,
                                    const char *key, const char *sentence)
{
    TRY_ALLOC(sentence = unmarked(summary, sentence));
    pd_json_text(json, key, sentence);
    return NULL;
}

static void put_if_known(struct pd_json *json, const char *key, uint64_t number)
{
    number ? pd_json_unsigned(json, key, number) : pd_json_raw(json, key, NULL);
}

static perfdata_error *put_finding(struct pd_summary *summary,
                                   const struct pd_summary_finding *finding, struct pd_json *json)
{
    const char *command;
    TRY(spell_command(summary, finding->words, &command));
    pd_json_object(json, NULL);
    pd_json_text(json, "kind", pd_finding_rules[finding->kind].name);
    pd_json_text(json, "function", finding->function);
    pd_json_text(json, "short_function", finding->short_function);
    pd_json_text(json, "file", finding->file);
    put_if_known(json, "line", finding->file ? finding->line : 0);
    pd_json_real(json, "share", finding->share);
    pd_json_text(json, "share_of", finding->whole);
    TRY(put_sentence(summary, json, "title", headline(summary, finding)));
    TRY(put_sentence(summary, json, "evidence", finding->evidence));
    pd_json_text(json, "advice", finding->advice);
    pd_json_text(json, "command", command);
    if (json->is_for_page)
        pd_json_texts(json, "words", finding->words, PD_MOST_WORDS);
    pd_json_end(json);
    return NULL;
}

perfdata_error *pd_put_summary_json(struct pd_summary *summary, struct pd_json *json,
                                    const char *key)
{
    AUTO_VEC facts list = {0};
    TRY(list_facts(summary, &list));
    pd_json_object(json, key);
    pd_json_integer(json, "recording_id", summary->main.selection->summary.recording_id);
    pd_json_text(json, "title", summary->title);
    pd_json_text(json, "event", summary->main.selection->summary.event);
    pd_json_unsigned(json, "samples", summary->cost.samples);
    put_if_known(json, "elapsed_ns", summary->elapsed_ns);
    put_if_known(json, "cpu_time_ns", summary->cpu_ns);
    put_if_known(json, "peak_memory_bytes", summary->peak_bytes);
    pd_json_real(json, "tracing_share", summary->tracing_share);
    pd_json_array(json, "shape");
    VEC_FOREACH (fact, &list) {
        pd_json_object(json, NULL);
        pd_json_text(json, "label", fact->label);
        TRY(put_sentence(summary, json, "text", fact->sentence));
        pd_json_end(json);
    }
    pd_json_end(json);
    pd_json_array(json, "findings");
    VEC_FOREACH (finding, &summary->findings)
        TRY(put_finding(summary, finding, json));
    pd_json_end(json);
    pd_json_end(json);
    return NULL;
}

perfdata_error *pd_write_summary(struct pd_summary *summary, FILE *out)
{
    AUTO_VEC facts list = {0};
    if (summary->options.format == PERFDATA_DIFF_JSON) {
        TRY(pd_put_summary_json(summary, &(struct pd_json){out, .is_indented = true}, NULL));
        fputc('\n', out);
        return NULL;
    }
    TRY(list_facts(summary, &list));
    return (summary->options.format == PERFDATA_DIFF_TEXT ? write_text
                                                          : write_markdown)(summary, &list, out);
}
