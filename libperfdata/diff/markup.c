#include "diff/markup.h"

#include "export/output.h"

enum { LONGEST_NAME = 160 };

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

void pd_markup_text(const struct pd_markup *markup, const char *text)
{
    if (markup->format == PERFDATA_DIFF_HTML)
        pd_put_markup(markup->out, text);
    else /* a note can quote a path, in which these would make links, tags or mentions */
        pd_put_plain(markup->out, text, markup->format == PERFDATA_DIFF_MARKDOWN ? "<[@&" : "");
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
