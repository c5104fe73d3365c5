/* Room to put a name together. A short mangled name can expand without bound, so the room is fixed,
 * and whoever runs out of it keeps the name that they started from. */
#ifndef PD_SYMBOLS_NAME_BUFFER_H
#define PD_SYMBOLS_NAME_BUFFER_H

#include "base/base.h"

struct pd_name_buffer {
    size_t length;
    bool overflowed;
    char text[1 << 16]; /* has no NUL */
};

static inline void pd_name_clear(struct pd_name_buffer *name)
{
    name->length = 0;
    name->overflowed = false;
}

static inline void pd_name_add_bytes(struct pd_name_buffer *name, const char *text, size_t length)
{
    name->overflowed |= length > sizeof name->text - name->length;
    if (name->overflowed)
        return;
    memcpy(name->text + name->length, text, length);
    name->length += length;
}

static inline void pd_name_add(struct pd_name_buffer *name, const char *text)
{
    pd_name_add_bytes(name, text, strlen(text));
}

#endif
