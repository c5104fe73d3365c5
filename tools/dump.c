/* perfdata dump: every record and header field, decoded. */
#include "cli.h"
#include "screen.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Fields that repeat, such as a callchain's, are printed as one list. */
struct line {
    char last_name[32];
};

static error_t parse(int key, char *arg, struct argp_state *state)
{
    if (key != ARGP_KEY_ARG || state->arg_num)
        return ARGP_ERR_UNKNOWN;
    *(const char **)state->input = arg;
    return 0;
}

static void print_record_field(void *context, const char *name, const char *value)
{
    struct line *line = context;
    if (!strcmp(name, line->last_name))
        putchar(',');
    else
        printf(" %s=", name);
    snprintf(line->last_name, sizeof line->last_name, "%s", name);
    put_visible(stdout, value);
}

static void print_header_field(void *context, const char *name, const char *value)
{
    (void)context;
    printf("# %s: ", name);
    put_visible(stdout, value);
    putchar('\n');
}

static void print_record(perfdata_reader *reader, const struct perfdata_record *record)
{
    printf("%#" PRIx64 " %s(%" PRIu32 ") misc=%#" PRIx32, record->offset, record->type_name,
           record->type, record->misc);
    if (record->time_ns)
        printf(" time=%" PRIu64, record->time_ns);
    if (record->cpu >= 0)
        printf(" cpu=%" PRId32, record->cpu);
    if (record->pid >= 0)
        printf(" thread=%" PRId32 "/%" PRId32, record->pid, record->tid);
    struct line line = {""};
    if (record->type == PERFDATA_RECORD_SAMPLE)
        print_record_field(&line, "event", record->event);
    check(perfdata_reader_record_fields(reader, print_record_field, &line));
    putchar('\n');
}

static int run(int argc, char **argv)
{
    static const struct argp parser = {
        NULL, parse, "[RECORDING]",
        "Print a recording's records, one to a line in the order written, and then its header, "
        "which a piped recording carries in its records. The text is for people, and may change."};
    const char *path = "perf.data";
    parse_arguments(&parser, argc, argv, 0, &path);

    perfdata_reader *reader;
    check(perfdata_reader_open(path, &reader));
    for (const struct perfdata_record *record;;) {
        check(perfdata_reader_next(reader, &record));
        if (!record)
            break;
        print_record(reader, record);
    }
    check(perfdata_reader_header_fields(reader, print_header_field, NULL));
    const char *warning;
    for (size_t i = 0; (warning = perfdata_reader_warning(reader, i)); i++)
        notice("warning: %s", warning);
    perfdata_reader_close(reader);
    return EXIT_SUCCESS;
}

const struct command dump_command = {"dump", "Print every record and header field, decoded", run};
