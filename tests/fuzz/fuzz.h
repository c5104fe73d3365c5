/* What the fuzz targets share. Each defines the function below, and aborts on a broken promise. */
#pragma once

#include "base/cursor.h"
#include "base/file.h"

#include <stdio.h>
#include <sys/mman.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define REQUIRE(condition)                                                                         \
    ((condition) ? (void)0                                                                         \
                 : (fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition), abort()))

static inline void must(perfdata_error *error)
{
    if (error) {
        fprintf(stderr, "%s\n", perfdata_error_message(error));
        abort();
    }
}

/* Bad input may be refused, but only as bad input. Returns whether it was accepted. */
static inline bool accepted(perfdata_error *error)
{
    if (!error)
        return true;
    enum perfdata_error_kind kind = perfdata_error_kind(error);
    if (kind == PERFDATA_ERROR_MEMORY || kind == PERFDATA_ERROR_SYSTEM)
        must(error);
    REQUIRE(*perfdata_error_message(error));
    perfdata_error_free(error);
    return false;
}

/* Reads a string to its end, so that the sanitizers see it. */
static inline void touch(const char *text)
{
    REQUIRE(!text || strlen(text) < SIZE_MAX / 2);
}

/* A copy with a NUL after it, for the caller to free. */
static inline char *text_of(const uint8_t *data, size_t size)
{
    char *text = calloc(1, size + 1);
    REQUIRE(text);
    return memcpy(text, data, size);
}

struct memory_file {
    int fd;
    char path[32];
};

static inline struct memory_file memory_file(const void *data, size_t size)
{
    struct memory_file file = {memfd_create("input", MFD_CLOEXEC)};
    REQUIRE(file.fd >= 0 && pd_write_at(file.fd, data, size, 0));
    snprintf(file.path, sizeof file.path, "/proc/self/fd/%d", file.fd);
    return file;
}
