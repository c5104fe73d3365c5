#include "export/output.h"

#include <errno.h>

perfdata_error *pd_finish_output(FILE *out)
{
    return fflush(out) || ferror(out) ? pd_system_error(errno, "cannot write the output") : NULL;
}

const char *pd_thread_title(struct pd_arena *arena, const struct pd_task *task)
{
    return pd_arena_printf(arena, "%s %lld/%lld", task->comm ? task->comm : "[unknown]",
                           pd_known_or_minus_one(task->pid), pd_known_or_minus_one(task->tid));
}

uint32_t *pd_function_files(const struct pd_profile *profile)
{
    uint32_t *files = calloc(profile->functions.count, sizeof *files);
    VEC_FOREACH (location, &profile->locations)
        if (files && !files[location->function])
            files[location->function] = location->file;
    return files;
}
