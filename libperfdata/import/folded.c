#include "import/folded.h"

#include "health/findings.h"
#include "import/describe.h"
#include "unwind/unwind.h"

#include <errno.h>
#include <inttypes.h>

enum { LONGEST_LINE = 64 << 20, LINES_IN_TICK = 1 << 10, MOST_QUOTED = 40 };
enum { LONGEST_COMMAND = 256 << 10, MOST_LINES_IN_COMMAND = 1 << 12 };

struct folded {
    perfdata_reader *reader;
    struct pd_sink *sink;
    struct pd_profile *profile;
    const struct pd_object *code;
    struct pd_function_index functions;
    struct pd_children branches;
    VEC(char) line;
    VEC(char *) names; /* in the line */
    uint64_t line_number, stacks, with_two_counts, truncated_samples;
};

static void free_folded(struct folded *folded)
{
    pd_function_index_free(&folded->functions);
    pd_children_free(&folded->branches);
    VEC_FREE(&folded->line);
    VEC_FREE(&folded->names);
}

NEVER_NULL static perfdata_error *refuse(const struct folded *folded, const char *text,
                                         const char *fault)
{
    return pd_error(PERFDATA_ERROR_FORMAT, "%s, line %" PRIu64 ": '%.*s' %s",
                    folded->reader->header.path, folded->line_number, MOST_QUOTED, text, fault);
}

/* Adds the file's next line to `line`, and a NUL unless that is still empty. */
static perfdata_error *append_line(struct folded *folded)
{
    struct pd_stream *stream = &folded->reader->data;
    folded->line_number++;
    for (const uint8_t *end = NULL; !end;) {
        struct pd_cursor bytes;
        TRY(pd_stream_peek(stream, 1, &bytes));
        if (!pd_left(&bytes))
            break;
        end = memchr(bytes.at, '\n', pd_left(&bytes));
        size_t size = end ? (size_t)(end + 1 - bytes.at) : pd_left(&bytes);
        if (memchr(bytes.at, '\0', size) || folded->line.count > LONGEST_LINE)
            return refuse(folded, "\\0",
                          "or over 64 MiB of text is in it, so the file is damaged; make it again");
        TRY(VEC_APPEND(&folded->line, bytes.at, size));
        TRY(pd_stream_take(stream, size, NULL));
    }
    if (folded->reader->header.incomplete) /* its last count may have lost digits */
        return pd_error(PERFDATA_ERROR_FORMAT, "%s is cut short; copy it again",
                        folded->reader->header.path);
    return folded->line.count ? VEC_PUSH(&folded->line, '\0') : NULL;
}

/* The last word of a line. It is the first too if the line has no blank. */
static char *last_word(char *line)
{
    char *word = line + strlen(line);
    while (word > line && !isblank((unsigned char)word[-1]))
        word--;
    return word;
}

static char *trimmed(char *text)
{
    char *end = text + strlen(text);
    while (end > text && isblank((unsigned char)end[-1]))
        end--;
    *end = '\0';
    return pd_past_blanks(text);
}

/* py-spy names a process by its command, as in `process 7:"python a.py"`, and escapes nothing in
 * it. Returns where the command starts, or NULL for any other name. */
static const char *command_of(const char *name)
{
    if (!pd_starts_with(name, "process "))
        return NULL;
    name += strlen("process ");
    name += strspn(name, "0123456789");
    return pd_starts_with(name, ":\"") ? name + 2 : NULL;
}

/* The semicolon or the NUL that ends a name. */
static char *end_of_name(char *name)
{
    const char *command = command_of(name);
    return command ? strchrnul(strstr(command, "\";") ?: strchr(name, '\0'), ';')
                   : strchrnul(name, ';');
}

/* Where a text ends without those of its last characters that are in `set`. */
static const char *end_before(const char *text, const char *end, const char *set)
{
    while (end > text && strchr(set, end[-1]))
        end--;
    return end;
}

static bool breaks_off_in_command(char *line, size_t length)
{
    char *name = pd_line_reader(line, length).at;
    if (line[length - 1] != '\n' || !command_of(name))
        return false;
    while (*end_of_name(name))
        name = end_of_name(name) + 1;
    const char *end = end_before(line, line + length, " \t\r\n");
    const char *count = end_before(line, end, "0123456789.");
    const char *stack_end = end_before(line, count, " \t");
    return count == end || stack_end == count || (command_of(name) && stack_end[-1] != '"');
}

/* Leaves `line` empty at the end of the file. A line break in a command becomes a blank. */
static perfdata_error *read_line(struct folded *folded)
{
    __auto_type line = &folded->line;
    line->count = 0;
    TRY(append_line(folded));
    for (int i = 0; i < MOST_LINES_IN_COMMAND && line->count && line->count < LONGEST_COMMAND &&
                    breaks_off_in_command(line->items, line->count - 1);
         i++) {
        line->count = end_before(line->items, VEC_LAST(line), "\r\n") - line->items;
        line->items[line->count++] = ' ';
        TRY(append_line(folded));
    }
    return NULL;
}

/* Some programs write a whole number as 12.0. Two or three zeros there may be thousands. */
static bool read_count(const char *word, uint64_t *count)
{
    char *end;
    errno = 0;
    *count = strtoull(word, &end, 10);
    return isdigit((unsigned char)*word) && !errno && (!*end || !strcmp(end, ".0"));
}

/* A name may end in _[k] for the kernel, or in another such mark for how it was compiled. */
static perfdata_error *frame_of(struct folded *folded, char *name, uint32_t *frame)
{
    struct pd_profile *profile = folded->profile;
    size_t length = strlen(name);
    struct pd_function function = {.object = folded->code->id};
    char *mark = length > 4 ? name + length - 4 : NULL;
    if (mark && pd_starts_with(mark, "_[") && strchr("kjiw01", mark[2]) && mark[3] == ']') {
        *mark = '\0';
        if (mark[2] == 'k') {
            TRY(pd_objects_kernel(&profile->objects));
            function.object = profile->objects.kernel->id;
        }
    }
    function.name = *name ? name : "[unknown]";
    TRY(pd_intern_function(profile, &folded->functions, function, frame));
    if (*frame < profile->frames.count) /* each function has one frame, of its own number */
        return NULL;
    TRY(VEC_PUSH(&profile->locations, (struct pd_location){.function = *frame}));
    return VEC_PUSH(&profile->frames, (struct pd_frame){.offset = *frame,
                                                        .object = function.object,
                                                        .levels = 1,
                                                        .first_location = *frame});
}

/* Some programs end each name with a semicolon, the last too. An empty stack has one empty name. */
static perfdata_error *split_names(struct folded *folded, char *text)
{
    folded->names.count = 0;
    while (*text || !folded->names.count) {
        char *name = text, *end = end_of_name(name);
        text = *end ? end + 1 : end;
        *end = '\0';
        TRY(VEC_PUSH(&folded->names, trimmed(name)));
    }
    return NULL;
}

/* As in a recording, a stack that is too deep keeps its innermost frames. */
static perfdata_error *add_stack(struct folded *folded, char *text, uint64_t count)
{
    char truncated[] = PD_TRUNCATED;
    size_t first = 0;
    TRY(split_names(folded, text));
    if (folded->names.count > PD_MAX_DEPTH) {
        first = folded->names.count - PD_MAX_DEPTH - 1;
        folded->names.items[first] = truncated;
        folded->truncated_samples += count;
    }
    struct pd_sample weight = {
        .time_ns = PD_UNKNOWN, .period = count, .count = count, .event = 1, .cpu = -1};
    for (size_t i = first; i < folded->names.count; i++) {
        uint32_t frame = 0;
        TRY(frame_of(folded, folded->names.items[i], &frame));
        TRY(pd_descend(&folded->branches, &folded->profile->stacks, frame, &weight.stack));
    }
    return pd_sink_sample(folded->sink, &weight);
}

static perfdata_error *add_line(struct folded *folded, char *line)
{
    if (!*line || (*line == '#' && (!line[1] || isblank((unsigned char)line[1]))))
        return NULL;
    char *word = last_word(line);
    uint64_t count, other, sum = folded->sink->recording->events.items->cost.period;
    /* A sample without a stack is a blank and its count. */
    bool follows_blank = word > folded->line.items && isblank((unsigned char)word[-1]);
    bool is_numeric = follows_blank && !word[strspn(word, "0123456789.,+-eE")];
    if (!is_numeric && !folded->stacks)
        return pd_unknown_text(folded->reader->header.path);
    if (!is_numeric)
        return refuse(folded, word, "is not a count; each line is a stack, a blank and a count");
    if (!read_count(word, &count))
        return refuse(folded, word,
                      "is not a whole number in plain digits; write the counts in a smaller unit, "
                      "without separators");
    if (count > INT64_MAX - sum)
        return refuse(folded, word, "takes the total past 2^63; write the counts in a larger unit");
    *word = '\0';
    line = trimmed(line);
    folded->stacks++;
    folded->with_two_counts += last_word(line) > line && read_count(last_word(line), &other);
    return count ? add_stack(folded, line, count) : NULL;
}

static perfdata_error *read_lines(struct folded *folded)
{
    const struct pd_source *source = &folded->reader->source;
    for (;;) {
        TRY(read_line(folded));
        if (!folded->line.count)
            return NULL;
        struct pd_line_reader lines = pd_line_reader(folded->line.items, folded->line.count - 1);
        for (char *line; (line = pd_next_line(&lines));) /* a carriage return ends one too */
            TRY(add_line(folded, line));
        if (folded->line_number % LINES_IN_TICK == 0) {
            TRY(folded->sink->grown(folded->sink));
            TRY(source->interrupted(source->context));
        }
    }
}

static perfdata_error *check_whole(const struct folded *folded)
{
    const struct pd_header *header = &folded->reader->header;
    if (!folded->stacks)
        return pd_unknown_text(header->path);
    if (folded->stacks > 1 && folded->with_two_counts == folded->stacks)
        return pd_error(PERFDATA_ERROR_FORMAT,
                        "%s has two counts on each line, as difffolded.pl writes them; give "
                        "`perfdata diff` the two files that it was made from",
                        header->path);
    return NULL;
}

static perfdata_error *judge_depth(const struct folded *folded)
{
    struct pd_finding finding = {
        .problem = "truncated",
        .reason = "depth-limit",
        .count = folded->truncated_samples,
        .total = folded->sink->recording->events.items->cost.period,
        .impact = PD_CERTAIN,
        .remedy = "there is no remedy: that is the most that a stack can have here"};
    return pd_add_share(&(struct pd_judge){.sink = folded->sink}, finding, "stacks",
                        "are truncated at 16,384 frames");
}

perfdata_error *pd_import_folded(perfdata_reader *reader, struct pd_sink *sink)
{
    struct pd_recording *recording = sink->recording;
    AUTO(free_folded)
    struct folded folded = {.reader = reader, .sink = sink, .profile = &recording->profile};
    TRY(VEC_PUSH(&recording->events, (struct pd_event){.name = "folded"}));
    TRY(pd_objects_add(&recording->profile.objects,
                       &(struct pd_object){.kind = PD_OBJECT_USER, .first.path = "[folded]"},
                       &folded.code));
    TRY(read_lines(&folded));
    TRY(check_whole(&folded));
    TRY(judge_depth(&folded));
    TRY(pd_sink_named(sink));
    const char *path = pd_string_of(recording->description.path);
    TRY(pd_describe_origin(recording, reader, 0));
    TRY(pd_describe_whole(sink, reader,
                          (struct pd_extent){.samples = recording->events.items->cost.samples}));
    recording->description.path = pd_string(path);
    recording->description.reduced = pd_integer(1);
    return sink->finish(sink);
}
