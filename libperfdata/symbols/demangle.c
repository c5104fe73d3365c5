/* libiberty's callback interface, which neither allocates nor exits. */
#include "symbols/demangle.h"

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>
#include <setjmp.h>

/* The demanglers use stack in proportion to a name's length, and a short name can expand without
 * bound. Past these sizes a name stays mangled. */
enum { LONGEST_MANGLED = 1 << 13, LONGEST_DEMANGLED = 1 << 16 };

struct output {
    jmp_buf too_long;
    size_t length;
    char text[LONGEST_DEMANGLED];
};

static void append(const char *text, size_t length, void *context)
{
    struct output *output = context;
    if (length > sizeof output->text - output->length)
        longjmp(output->too_long, 1);
    memcpy(output->text + output->length, text, length);
    output->length += length;
}

static bool demangle(const char *name, struct output *output)
{
    if (setjmp(output->too_long))
        return false;
    output->length = 0;
    if (rust_demangle_callback(name, 0, append, output))
        return true;
    output->length = 0;
    return cplus_demangle_v3_callback(name, DMGL_PARAMS | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT, append,
                                      output);
}

const char *pd_demangle(struct pd_arena *arena, const char *name)
{
    /* Go's names can hold an @ of their own; a version has no / or blank after it. */
    const char *at = strchr(name, '@');
    bool is_versioned = at && at > name && !strpbrk(at, "/ ") && !memchr(name, '/', at - name);
    size_t length = is_versioned ? (size_t)(at - name) : strlen(name);
    const char *suffix = is_versioned && !strcmp(at, "@plt") ? at : "";
    if (name[0] == '_' && (name[1] == 'Z' || name[1] == 'R') && length < LONGEST_MANGLED) {
        char bare[LONGEST_MANGLED];
        *(char *)mempcpy(bare, name, length) = '\0';
        struct output output;
        if (demangle(bare, &output))
            return pd_arena_printf(arena, "%.*s%s", (int)output.length, output.text, suffix);
    }
    return is_versioned && !*suffix ? pd_arena_copy(arena, name, length) : name;
}
