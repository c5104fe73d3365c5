/* Error objects, and the other conventions of the public interface. */
#include "base/base.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

struct perfdata_error {
    enum perfdata_error_kind kind;
    char *message;
};

static const perfdata_error no_memory = {
    PERFDATA_ERROR_MEMORY,
    (char *)"out of memory; raise the memory limit, or use a shorter recording",
};

perfdata_error *pd_no_memory(void)
{
    return (perfdata_error *)&no_memory;
}

perfdata_error *pd_error(enum perfdata_error_kind kind, const char *format, ...)
{
    perfdata_error *error = malloc(sizeof *error);
    TRY_ALLOC(error);
    va_list args;
    va_start(args, format);
    int length = vasprintf(&error->message, format, args);
    va_end(args);
    if (length < 0) {
        free(error);
        return pd_no_memory();
    }
    error->kind = kind;
    return error;
}

perfdata_error *pd_system_error(int number, const char *format, ...)
{
    char subject[PATH_MAX + 256];
    va_list args;
    va_start(args, format);
    vsnprintf(subject, sizeof subject, format, args);
    va_end(args);
    errno = number;
    return pd_error(PERFDATA_ERROR_SYSTEM, "%s: %m", subject);
}

perfdata_error *pd_first_error(perfdata_error *first, perfdata_error *second)
{
    if (!first)
        return second;
    perfdata_error_free(second);
    return first;
}

perfdata_error *pd_copy_options(void *ours, size_t size, const void *theirs)
{
    memset(ours, 0, size);
    if (!theirs)
        return NULL;
    size_t their_size = *(const size_t *)theirs;
    if (their_size < sizeof their_size)
        return pd_error(PERFDATA_ERROR_ARGUMENT, "the options have no size; set it with sizeof");
    for (size_t i = size; i < their_size; i++)
        if (((const char *)theirs)[i])
            return pd_error(PERFDATA_ERROR_UNSUPPORTED,
                            "an option is newer than libperfdata %s; upgrade the library",
                            PACKAGE_VERSION);
    memcpy(ours, theirs, MIN(size, their_size));
    return NULL;
}

enum perfdata_error_kind perfdata_error_kind(const perfdata_error *error)
{
    return error->kind;
}

const char *perfdata_error_message(const perfdata_error *error)
{
    return error->message;
}

void perfdata_error_free(perfdata_error *error)
{
    if (!error || error->kind == PERFDATA_ERROR_MEMORY)
        return;
    free(error->message);
    free(error);
}

const char *perfdata_version(void)
{
    return PACKAGE_VERSION;
}
