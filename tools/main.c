/* The `perfdata` program: finds the command and runs it. */
#include "filter.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

extern const struct command import_command, info_command, view_command, report_command,
    annotate_command, latency_command, flamegraph_command, diff_command, compare_command,
    trend_command, query_command, script_command, export_command, dump_command, symbolize_command,
    list_command, remove_command, reduce_command, relabel_command, record_command, spans_command,
    summary_command;

static const struct {
    const char *heading;
    const struct command *const *commands; /* ending in NULL */
} groups[] = {
#define GROUP(heading, ...)                                                                        \
    {                                                                                              \
        heading, (const struct command *const[])                                                   \
        {                                                                                          \
            __VA_ARGS__, NULL                                                                      \
        }                                                                                          \
    }
    GROUP("Make a database", &record_command, &import_command, &info_command, &symbolize_command),
    GROUP("See where the time went", &summary_command, &view_command, &report_command,
          &annotate_command, &latency_command, &spans_command, &flamegraph_command, &query_command),
    GROUP("Find what got slower", &compare_command, &diff_command, &trend_command),
    GROUP("Keep many runs", &list_command, &relabel_command, &reduce_command, &remove_command),
    GROUP("Write for other tools", &export_command, &script_command, &dump_command),
};

static void print_usage(FILE *out)
{
    fputs("Usage: perfdata COMMAND [ARGUMENT...]\n"
          "Turn `perf record` output into an SQLite database of symbolized samples.\n"
          "Most commands take a recording or a database, by default perf.data.\n"
          "Start with `perfdata record -- COMMAND`, or with `perfdata summary`.\n",
          out);
    for (size_t i = 0; i < COUNT_OF(groups); i++) {
        fprintf(out, "\n%s:\n", groups[i].heading);
        for (const struct command *const *command = groups[i].commands; *command; command++)
            fprintf(out, "  %-12s%s\n", (*command)->name, (*command)->summary);
    }
    fputs("\n`perfdata COMMAND --help` lists a command's options, and `perfdata --version`\n"
          "prints the release.\n\nExit status: 0 success, 1 a regression was found, 2 any error.\n",
          out);
}

static const struct command *find_command(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(groups); i++)
        for (const struct command *const *command = groups[i].commands; *command; command++)
            if (!strcmp(name, (*command)->name))
                return *command;
    fail("'%s' is not a command; `perfdata --help` lists them", name);
}

static int dispatch(int argc, char **argv)
{
    if (argc < 2) {
        print_usage(stderr);
        return EXIT_ERROR;
    }
    if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help")) {
        print_usage(stdout);
        return EXIT_SUCCESS;
    }
    if (!strcmp(argv[1], "--version")) {
        printf("perfdata %s\n", perfdata_version());
        return EXIT_SUCCESS;
    }
    const struct command *command = find_command(argv[1]);
    static char name[32];
    snprintf(name, sizeof name, "perfdata %s", command->name);
    argv[1] = name;
    return command->run(argc - 1, argv + 1);
}

int main(int argc, char **argv)
{
    argp_err_exit_status = EXIT_ERROR;
    /* A closed pipe ends us quietly, whatever the parent chose; a file size limit is an error. */
    signal(SIGPIPE, SIG_DFL);
    signal(SIGXFSZ, SIG_IGN);
    make_filter_flags();
    int status = dispatch(argc, argv);
    if (fflush(stdout) || ferror(stdout))
        fail("cannot write the output: %s", strerror(errno));
    return status;
}
