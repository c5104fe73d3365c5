#include "web/files.h"

#include "base/base.h"
#include "base/embed.h"
#include "base/text.h"

// clang-format off
#define FILES(X) \
    X(address, js) X(boxes, js) X(colours, js) X(columns, js) X(commands, js) X(compare_tab, js) \
    X(dom, js) X(empty_view, js) X(explorer, css) X(explorer, html) X(explorer, js) \
    X(filter, js) X(flame, js) X(flame_layout, js) X(flame_painter, js) X(flame_tab, js) \
    X(format, js) X(functions_tab, js) X(heading, js) X(heatmap, js) X(history_tab, js) \
    X(icon, svg) X(known, js) X(matcher, js) X(moment, js) X(overview, js) X(page, css) \
    X(page, js) X(ranges, js) X(runs, js) X(server, js) X(source_tab, js) X(spans_tab, js) \
    X(sql_tab, js) X(steps, js) X(summary_tab, js) X(table, js) X(time, js) X(timeline, js) \
    X(timeline_painter, js) X(timeline_rows, js) X(tooltip, js) X(tracks, js) X(tree_tab, js) \
    X(waits_tab, js)
// clang-format on

#define EMBED(stem, suffix) EMBED_TEXT(pd_web_##stem##_##suffix, "web/" #stem "." #suffix);
#define LIST(stem, suffix) {.name = #stem "." #suffix, .text = pd_web_##stem##_##suffix},

FILES(EMBED)

static const struct file {
    const char *name, *text;
} files[] = {FILES(LIST)};

static const struct file *find(const char *name, size_t length)
{
    for (size_t i = 0; i < COUNT_OF(files); i++)
        if (strlen(files[i].name) == length && !memcmp(files[i].name, name, length))
            return &files[i];
    return NULL;
}

const char *pd_web_file(const char *name)
{
    const struct file *file = find(name, strlen(name));
    return file ? file->text : NULL;
}

static const char *next_line(const char *line)
{
    return line + strcspn(line, "\n") + 1;
}

/* What a module imports comes before it. */
static void join(const struct file *module, bool *written, FILE *out)
{
    if (!module || written[module - files])
        return;
    written[module - files] = true;
    for (const char *line = module->text; *line; line = next_line(line)) {
        const char *name = pd_starts_with(line, "import ") ? strchr(line, '/') : NULL;
        if (name)
            join(find(name + 1, strcspn(name + 1, "\"")), written, out);
    }
    for (const char *line = module->text; *line; line = next_line(line))
        if (!pd_starts_with(line, "import "))
            fwrite(line, 1, next_line(line) - line, out);
}

void pd_write_joined_modules(const char *name, FILE *out)
{
    bool written[COUNT_OF(files)] = {0};
    join(find(name, strlen(name)), written, out);
}
