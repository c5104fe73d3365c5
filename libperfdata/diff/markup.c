#include "diff/markup.h"

#include "base/file.h"
#include "export/output.h"

#include <stdarg.h>

enum { LONGEST_NAME = 160 };

static const char *const tone_classes[] = {
    [PD_NEUTRAL] = "", [PD_BAD] = "bad", [PD_GOOD] = "good", [PD_DOUBTFUL] = "doubtful"};

static const struct {
    const char *open, *close;
} syntax[][PD_ELEMENTS] = {
    [PERFDATA_DIFF_TEXT] = {[PD_TITLE] = {"", "\n"},
                            [PD_HEADING] = {"\n", "\n"},
                            [PD_PARAGRAPH] = {"\n", "\n"},
                            [PD_LIST] = {"", ""},
                            [PD_ITEM] = {"  ", "\n"}},
    [PERFDATA_DIFF_MARKDOWN] = {[PD_TITLE] = {"### ", "\n"},
                                [PD_HEADING] = {"\n#### ", "\n"},
                                [PD_PARAGRAPH] = {"\n", "\n"},
                                [PD_LIST] = {"\n", ""},
                                [PD_ITEM] = {"- ", "\n"}},
    [PERFDATA_DIFF_HTML] = {[PD_TITLE] = {"<h2>", "</h2>\n"},
                            [PD_HEADING] = {"<h3>", "</h3>\n"},
                            [PD_PARAGRAPH] = {"<p>", "</p>\n"},
                            [PD_LIST] = {"<ul>\n", "</ul>\n"},
                            [PD_ITEM] = {"<li>", "</li>\n"}},
};

void pd_markup_open(const struct pd_markup *markup, enum pd_element element)
{
    fputs(syntax[markup->format][element].open, markup->out);
}

void pd_markup_close(const struct pd_markup *markup, enum pd_element element)
{
    fputs(syntax[markup->format][element].close, markup->out);
}

void pd_markup_open_title(const struct pd_markup *markup, enum pd_tone tone)
{
    if (markup->format == PERFDATA_DIFF_HTML)
        fprintf(markup->out, "<h2 class=\"verdict %s\">", tone_classes[tone]);
    else
        pd_markup_open(markup, PD_TITLE);
}

struct pd_toned_word pd_markup_word(const struct pd_markup *markup, const char *word,
                                    enum pd_tone tone)
{
    struct pd_toned_word toned;
    if (markup->format == PERFDATA_DIFF_HTML && tone)
        snprintf(toned.text, sizeof toned.text, "<strong class=\"%s\">%s</strong>",
                 tone_classes[tone], word);
    else
        snprintf(toned.text, sizeof toned.text, "%s", word);
    return toned;
}

void pd_markup_paragraph(const struct pd_markup *markup, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    pd_markup_open(markup, PD_PARAGRAPH);
    vfprintf(markup->out, format, args);
    pd_markup_close(markup, PD_PARAGRAPH);
    va_end(args);
}

void pd_markup_open_section(const struct pd_markup *markup, const char *title)
{
    pd_markup_open(markup, PD_HEADING);
    fputs(title, markup->out);
    pd_markup_close(markup, PD_HEADING);
    pd_markup_open(markup, PD_LIST);
}

void pd_markup_notes(const struct pd_markup *markup, const char *const *notes)
{
    if (!*notes)
        return;
    pd_markup_open_section(markup, "Notes");
    for (; *notes; notes++) {
        pd_markup_open(markup, PD_ITEM);
        pd_markup_text(markup, *notes);
        pd_markup_close(markup, PD_ITEM);
    }
    pd_markup_close(markup, PD_LIST);
}

struct pd_tabulator pd_markup_table(const struct pd_markup *markup, const char *const *titles,
                                    size_t columns)
{
    static const enum pd_table_format formats[] = {[PERFDATA_DIFF_TEXT] = PD_TABLE_TEXT,
                                                   [PERFDATA_DIFF_MARKDOWN] = PD_TABLE_MARKDOWN,
                                                   [PERFDATA_DIFF_HTML] = PD_TABLE_HTML};
    fputs(markup->format == PERFDATA_DIFF_MARKDOWN ? "\n" : "", markup->out);
    return (struct pd_tabulator){.out = markup->out,
                                 .format = formats[markup->format],
                                 .titles = titles,
                                 .columns = columns,
                                 .indent = 2};
}

/* A word that Markdown could take for a link, a tag, a mention or emphasis becomes code. */
static void put_markdown_words(FILE *out, const char *text, bool in_table)
{
    while (*text) {
        char word[1024];
        size_t length = MIN(strcspn(text, " ") ?: 1, sizeof word - 1);
        snprintf(word, sizeof word, "%.*s", (int)length, text);
        if (strpbrk(word, "<>[]@&_*`|~\\"))
            pd_put_markdown_code(out, word, in_table);
        else
            pd_put_plain(out, word, "");
        text += length;
    }
}

static void put_text(const struct pd_markup *markup, const char *text, bool in_table)
{
    if (markup->format == PERFDATA_DIFF_HTML)
        pd_put_markup(markup->out, text);
    else if (markup->format == PERFDATA_DIFF_MARKDOWN)
        put_markdown_words(markup->out, text, in_table);
    else
        pd_put_plain(markup->out, text, "");
}

void pd_markup_text(const struct pd_markup *markup, const char *text)
{
    put_text(markup, text, false);
}

perfdata_error *pd_markup_text_cell(struct pd_markup markup, const char *text, char **cell)
{
    size_t size;
    TRY_ALLOC(markup.out = open_memstream(cell, &size));
    put_text(&markup, text, true);
    return pd_close_memory(markup.out, cell);
}

static void put_name(const struct pd_markup *markup, const char *name, bool in_table)
{
    char shortened[LONGEST_NAME + sizeof "..."];
    if (strlen(name) > LONGEST_NAME) {
        const char *end = name + strlen(name) - LONGEST_NAME;
        while ((*end & 0xc0) == 0x80)
            end++;
        snprintf(shortened, sizeof shortened, "...%s", end);
        name = shortened;
    }
    if (markup->format == PERFDATA_DIFF_MARKDOWN) {
        pd_put_markdown_code(markup->out, name, in_table);
    } else {
        fputs(markup->format == PERFDATA_DIFF_HTML ? "<code>" : "", markup->out);
        pd_markup_text(markup, name);
        fputs(markup->format == PERFDATA_DIFF_HTML ? "</code>" : "", markup->out);
    }
}

void pd_markup_name(const struct pd_markup *markup, const char *name)
{
    put_name(markup, name, false);
}

void pd_markup_name_in_cell(const struct pd_markup *markup, const char *name)
{
    put_name(markup, name, true);
}

void pd_markup_event(const struct pd_markup *markup, const char *name)
{
    if (markup->weight) {
        pd_markup_name(markup, markup->weight);
        fputs(" of ", markup->out);
    }
    pd_markup_name(markup, name);
}
