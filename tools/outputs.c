#include "outputs.h"

#include "filter.h"
#include "output.h"

#include <string.h>

enum { FORMAT = 0x1400, TITLE, FULL_NAMES };

static const struct argp_option flags[] = {
    {"format", FORMAT, "FORMAT", 0, "text, json, markdown or html (default: by the name of -o)"},
    {"output", 'o', "FILE", 0, "Write to this file (repeatable)"},
    {"title", TITLE, "TEXT", 0, "Put this before the result"},
    {"limit", 'n', "ROWS", 0, "The most rows of a kind; JSON has all"},
    FULL_NAMES_OPTION(FULL_NAMES),
    {0},
};

static error_t parse(int key, char *arg, struct argp_state *state)
{
    static const char *const formats[] = {"text", "json", "markdown", "html", NULL};
    struct outputs *outputs = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        outputs->format = -1;
        outputs->options.size = sizeof outputs->options;
        break;
    case FORMAT:
        outputs->format = parse_choice("--format", arg, formats);
        break;
    case FULL_NAMES:
        outputs->options.full_names = true;
        break;
    case TITLE:
        outputs->options.title = arg;
        break;
    case 'n':
        outputs->options.limit = parse_integer("--limit", arg, 0, INT32_MAX) ?: INT32_MAX;
        break;
    case 'o':
        check_output(arg);
        append(&outputs->paths, arg);
        break;
    default:
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

const struct argp output_flags = {.options = flags, .parser = parse};

/* Among several outputs, --format is only for those whose names do not tell. */
static enum perfdata_diff_format format_of(const struct outputs *outputs, const char *path)
{
    static const char *const extensions[] = {".txt", ".json", ".md", ".html"};
    const char *extension = strrchr(path, '.') ?: "";
    for (size_t i = 0; i < COUNT_OF(extensions); i++)
        if (!strcmp(extension, extensions[i]) &&
            (outputs->format < 0 || length_of(outputs->paths) > 1))
            return i;
    return outputs->format < 0 ? PERFDATA_DIFF_TEXT : outputs->format;
}

void write_outputs(const struct outputs *outputs, write_fn *write, const void *result)
{
    static const char *const standard[] = {"-", NULL};
    for (const char *const *path = outputs->paths ?: standard; *path; path++) {
        struct perfdata_diff_write_options options = outputs->options;
        options.format = format_of(outputs, *path);
        FILE *out = open_output(*path);
        check(write(result, &options, out));
        close_output(out, *path);
    }
}
