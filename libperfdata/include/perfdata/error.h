/* Errors, and the library's version. Include <perfdata.h>. */
#ifndef PERFDATA_ERROR_H
#define PERFDATA_ERROR_H

#ifdef __cplusplus
extern "C" {
#endif

typedef struct perfdata_error perfdata_error;

enum perfdata_error_kind {
    PERFDATA_ERROR_MEMORY = 1,      /* out of memory */
    PERFDATA_ERROR_SYSTEM = 2,      /* a file could not be opened, read or written */
    PERFDATA_ERROR_ARGUMENT = 3,    /* the request is wrong, or does not fit this input */
    PERFDATA_ERROR_FORMAT = 4,      /* the input is damaged, or is something else */
    PERFDATA_ERROR_UNSUPPORTED = 5, /* the input is too new, or past a limit */
    PERFDATA_ERROR_CANCELLED = 6,   /* a callback asked to stop */
};

enum perfdata_error_kind perfdata_error_kind(const perfdata_error *error);

/* The cause and, where there is one, the remedy. Lives as long as `error`. It can quote the input,
 * control characters included. */
const char *perfdata_error_message(const perfdata_error *error);

void perfdata_error_free(perfdata_error *error);

/* Cancels long work by returning anything but 0. It is called many times a second, on the thread
 * that does the work, and must not call the library. */
typedef int perfdata_stop_fn(void *context);

/* The release of the library in use, as "MAJOR.MINOR.PATCH". */
const char *perfdata_version(void);

#ifdef __cplusplus
}
#endif

#endif
