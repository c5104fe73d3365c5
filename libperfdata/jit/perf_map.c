#include "jit/perf_map.h"

#include "base/file.h"
#include "base/lines.h"

#include <errno.h>

enum { LARGEST_MAP = 1 << 30 };

perfdata_error *pd_read_perf_map(struct pd_jit_source *source, int fd, uint64_t size, bool finished)
{
    if (size > LARGEST_MAP)
        source->fault = PD_JIT_TOO_LARGE;
    if (size <= source->read_until || size > LARGEST_MAP)
        return NULL;
    AUTO_FREE char *text = malloc(size - source->read_until + 1);
    TRY_ALLOC(text);
    ssize_t got = pd_read_at(fd, text, size - source->read_until, source->read_until);
    if (got < 0) {
        source->fault = PD_JIT_UNREADABLE;
        source->error_number = errno;
        return NULL;
    }
    while (!finished && got && text[got - 1] != '\n')
        got--;
    text[got] = '\0';
    source->read_until += got;
    struct pd_line_reader lines = pd_line_reader(text, got);
    for (char *line; (line = pd_next_line(&lines));) {
        struct pd_jit_code code = {0};
        if (pd_take_hex(&line, &code.start) && pd_take_hex(&line, &code.size) && *line) {
            code.name = line;
            source->is_snapshot |= !strcmp(line, "Interpreter"); /* every JVM's map has it */
            TRY(pd_jit_source_add(source, code));
        }
    }
    if (!source->codes.count)
        source->fault = PD_JIT_FOREIGN;
    return NULL;
}
