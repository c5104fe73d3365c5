#include "format/layout.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

void pd_visit(const struct pd_visitor *visitor, const char *name, const char *format, ...)
{
    char value[PATH_MAX + 128];
    va_list args;
    va_start(args, format);
    vsnprintf(value, sizeof value, format, args);
    va_end(args);
    visitor->visit(visitor->context, name, value);
}

static void visit_field(const struct pd_visitor *visitor, struct pd_cursor *in, const char *name,
                        char type)
{
    if (type == 't' || type == 's') {
        const char *text = type == 't' ? pd_text(in) : pd_sized_text(in);
        if (!in->failed)
            visitor->visit(visitor->context, name, text);
        return;
    }
    uint64_t value = pd_unsigned(in, type == 'h' ? 2 : (type == 'u' || type == 'd' ? 4 : 8));
    if (in->failed)
        return;
    if (type == 'x')
        pd_visit(visitor, name, "0x%" PRIx64, value);
    else if (type == 'd')
        pd_visit(visitor, name, "%" PRId32, (int32_t)value);
    else
        pd_visit(visitor, name, "%" PRIu64, value);
}

static const char *after_group(const char *layout)
{
    for (int depth = 1; depth; layout++)
        depth += (*layout == '[' || *layout == '{') - (*layout == ']' || *layout == '}');
    return layout;
}

void pd_visit_layout(const struct pd_visitor *visitor, struct pd_cursor *in, const char *layout)
{
    while (!in->failed && *layout && *layout != ']' && *layout != '}') {
        if (*layout == ' ') {
            layout++;
        } else if (*layout == '[' || *layout == '{') {
            for (uint64_t n = pd_unsigned(in, *layout == '[' ? 4 : 8); n && !in->failed; n--)
                pd_visit_layout(visitor, in, layout + 1);
            layout = after_group(layout + 1);
        } else {
            char name[32];
            int length = (int)strcspn(layout, ":");
            snprintf(name, sizeof name, "%.*s", length, layout);
            visit_field(visitor, in, name, layout[length + 1]);
            layout += length + 2;
        }
    }
}
