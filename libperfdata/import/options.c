#include "import/options.h"

#include <errno.h>
#include <sched.h>
#include <sys/stat.h>

enum { MOST_JOBS = 256, MOST_JOBS_BY_DEFAULT = 8 };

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

perfdata_error *pd_settle_options(struct perfdata_import_options *options,
                                  const struct perfdata_import_options *given)
{
    TRY(pd_copy_options(options, sizeof *options, given));
    if ((unsigned)options->unwind > PERFDATA_UNWIND_LBR ||
        (unsigned)options->code > PERFDATA_CODE_ALL ||
        (unsigned)options->members > PERFDATA_MEMBERS_READABLE ||
        (unsigned)options->existing > PERFDATA_EXISTING_APPEND)
        return pd_error(PERFDATA_ERROR_ARGUMENT, "an import option has a value outside its enum");
    cpu_set_t cpus;
    if (!options->jobs && !sched_getaffinity(0, sizeof cpus, &cpus))
        options->jobs = MIN(CPU_COUNT(&cpus), MOST_JOBS_BY_DEFAULT);
    options->jobs = MIN(options->jobs, MOST_JOBS);
    for (const char *const *folder = options->debug_dirs; folder && *folder; folder++)
        TRY(check_path("--debug-dir", *folder, true));
    TRY(check_path("--with-source", options->source_dir, true));
    TRY(check_path("--symfs", options->symfs, true));
    TRY(check_path("--buildid-dir", options->buildid_dir, true));
    TRY(check_path("--kallsyms", options->kallsyms, false));
    return check_path("--vmlinux", options->vmlinux, false);
}
