/* The public entry to an import: its options, and the one transaction of all its recordings. */
#include "import/recording.h"

#include <errno.h>
#include <sched.h>

enum { MOST_JOBS = 256, MOST_JOBS_BY_DEFAULT = 8 };

struct wait {
    const struct perfdata_import_options *options;
    struct perfdata_progress progress;
};

static perfdata_error *report_wait(void *context)
{
    const struct wait *wait = context;
    return pd_tell_progress(wait->options, &wait->progress);
}

static perfdata_error *check_path(const char *flag, const char *path, bool is_folder)
{
    struct stat status;
    if (!path)
        return NULL;
    if (stat(path, &status) || access(path, R_OK))
        return pd_system_error(errno, "cannot use %s %s", flag, path);
    if (is_folder ? !S_ISDIR(status.st_mode) : !S_ISREG(status.st_mode))
        return pd_error(PERFDATA_ERROR_ARGUMENT, "%s needs a %s, and %s is not one", flag,
                        is_folder ? "folder" : "regular file", path);
    return NULL;
}

static perfdata_error *settle_options(struct perfdata_import_options *options,
                                      const struct perfdata_import_options *given)
{
    TRY(pd_copy_options(options, sizeof *options, given));
    if ((unsigned)options->unwind > PERFDATA_UNWIND_LBR ||
        (unsigned)options->existing > PERFDATA_EXISTING_APPEND)
        return pd_error(PERFDATA_ERROR_ARGUMENT, "an import option has a value outside its enum");
    cpu_set_t cpus;
    if (!options->jobs && !sched_getaffinity(0, sizeof cpus, &cpus))
        options->jobs = MIN(CPU_COUNT(&cpus), MOST_JOBS_BY_DEFAULT);
    options->jobs = MIN(options->jobs, MOST_JOBS);
    for (const char *const *folder = options->debug_dirs; folder && *folder; folder++)
        TRY(check_path("--debug-dir", *folder, true));
    TRY(check_path("--symfs", options->symfs, true));
    TRY(check_path("--buildid-dir", options->buildid_dir, true));
    TRY(check_path("--kallsyms", options->kallsyms, false));
    return check_path("--vmlinux", options->vmlinux, false);
}

perfdata_error *perfdata_import(const char *const *recordings, size_t count, const char *path,
                                const struct perfdata_import_options *given, perfdata_db **db)
{
    struct perfdata_import_options options;
    TRY(settle_options(&options, given));
    if (!count)
        return pd_error(PERFDATA_ERROR_ARGUMENT, "there is no recording to import; name one");
    struct wait wait = {&options, {.path = recordings[0], .waiting = true}};
    struct pd_target target = {
        .path = path, .existing = options.existing, .waiting = report_wait, .context = &wait};
    perfdata_error *error = pd_target_open(&target);
    for (size_t i = 0; i < count && !error; i++)
        error = pd_import_recording(&options, &target, recordings[i]);
    return pd_target_close(&target, error ? error : pd_target_commit(&target, db));
}
