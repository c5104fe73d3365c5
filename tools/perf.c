#include "perf.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Without --no-bpf-event, perf takes up to a second to end. */
const char *const *begin_perf_command(void)
{
    static const char *const start[] = {"perf", "record", "-N", "--no-bpf-event"};
    const char *const *words = NULL;
    for (size_t i = 0; i < COUNT_OF(start); i++)
        append(&words, start[i]);
    return words;
}

void append_words(const char *const **words, char *flags)
{
    for (const char *word; (word = strtok_r(flags, " \t\n", &flags));)
        append(words, word);
}

void find_program(const char *name, char path[PATH_MAX])
{
    for (const char *folder = getenv("PATH"); folder && !strchr(name, '/');
         folder = strchr(folder, ':')) {
        folder += *folder == ':';
        snprintf(path, PATH_MAX, "%.*s/%s", (int)strcspn(folder, ":"), folder, name);
        if (!access(path, X_OK))
            return;
    }
    snprintf(path, PATH_MAX, "%s", name);
}

void fail_to_start_perf(int number)
{
    if (number == ENOENT)
        fail(
            "this command needs perf, which is not on PATH; install it with `sudo apt install "
            "linux-perf` on Debian, `sudo apt install linux-tools-$(uname -r)` on Ubuntu, or `sudo "
            "dnf install perf` on Fedora");
    fail("cannot run perf: %s", strerror(number));
}

struct perf_log read_perf_log(const char *path)
{
    struct perf_log log = {""};
    FILE *file = fopen(path, "re");
    if (!file)
        return log;
    fseek(file, -LOG_TAIL, SEEK_END);
    log.text[fread(log.text, 1, LOG_TAIL, file)] = '\0';
    fclose(file);
    return log;
}

void show_perf_log(struct perf_log log)
{
    char *rest = strlen(log.text) == LOG_TAIL ? strchr(log.text, '\n') ?: log.text : log.text;
    for (const char *line; (line = strtok_r(rest, "\n", &rest));)
        if (strncmp(line, "[ perf record: ", strlen("[ perf record: ")) != 0)
            notice("| %s", line);
}

long read_paranoia(void)
{
    char text[16] = "";
    FILE *setting = fopen("/proc/sys/kernel/perf_event_paranoid", "re");
    long level = setting && fgets(text, sizeof text, setting) ? strtol(text, NULL, 10) : 0;
    if (setting)
        fclose(setting);
    return level;
}

void fail_to_record(struct perf_log log, const char *flags)
{
    show_perf_log(log);
    if (!strstr(log.text, "perf_event_paranoid") && !strcasestr(log.text, "permission") &&
        !strstr(log.text, "not permitted"))
        fail("`perf record %s` does not work here; see its messages above, and give other flags "
             "with --perf-flags",
             flags);
    long level = read_paranoia();
    if (level > 1)
        fail(
            "perf is not permitted to record, as kernel.perf_event_paranoid is %ld; run `sudo "
            "sysctl kernel.perf_event_paranoid=1`, on the host if this is a container, and start a "
            "container with `--cap-add PERFMON`",
            level);
    fail("perf is not permitted to record; start a container with `--cap-add PERFMON`, or run this "
         "as root");
}
