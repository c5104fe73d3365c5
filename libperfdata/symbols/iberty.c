/* The demanglers of C++ and Rust hand their output to a callback, and never exit. Those of D
 * and Ada call xmalloc(), and libiberty's own exits when memory runs out. It is linked statically,
 * so the one here takes its place. */
#include "symbols/iberty.h"

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>
#include <setjmp.h>

enum { MOST_ALLOCATED = 1 << 20 };

struct call {
    jmp_buf escape;
    struct pd_name_buffer *output;
    size_t allocated;
    void *volatile tree; /* the memory of its parts */
};

static _Thread_local struct call *current;

/* Weak, because a program that links statically may have functions of these names. What a call has
 * allocated when it is abandoned is lost. */
__attribute__((weak)) void *xrealloc(void *memory, size_t size)
{
    if (current && (current->allocated += size) > MOST_ALLOCATED)
        longjmp(current->escape, PD_IBERTY_REFUSED);
    memory = realloc(memory, MAX(size, 1));
    if (!memory && current)
        longjmp(current->escape, PD_IBERTY_NO_MEMORY);
    return memory;
}

__attribute__((weak)) void *xmalloc(size_t size)
{
    return xrealloc(NULL, size);
}

static void append(const char *text, size_t length, void *context)
{
    struct call *call = context;
    pd_name_add_bytes(call->output, text, length);
    if (call->output->overflowed)
        longjmp(call->escape, PD_IBERTY_REFUSED);
}

static struct demangle_component *outline_of(struct demangle_component *name);

/* A first argument such as char stays, since it makes a basic_string a string. */
static struct demangle_component *outline_of_template(struct demangle_component *name)
{
    struct demangle_component *arguments = name->u.s_binary.right;
    const struct demangle_component *first = arguments->u.s_binary.left;
    name->u.s_binary.left = outline_of(name->u.s_binary.left);
    if (!first || first->type != DEMANGLE_COMPONENT_BUILTIN_TYPE)
        return name->u.s_binary.left;
    arguments->u.s_binary.right = NULL;
    return name;
}

static struct demangle_component *outline_of(struct demangle_component *name)
{
    __auto_type parts = &name->u.s_binary;
    switch (name->type) {
    case DEMANGLE_COMPONENT_TEMPLATE:
        return outline_of_template(name);
    case DEMANGLE_COMPONENT_TYPED_NAME:
    case DEMANGLE_COMPONENT_TAGGED_NAME:
    case DEMANGLE_COMPONENT_CONST_THIS:
    case DEMANGLE_COMPONENT_VOLATILE_THIS:
    case DEMANGLE_COMPONENT_RESTRICT_THIS:
    case DEMANGLE_COMPONENT_REFERENCE_THIS:
    case DEMANGLE_COMPONENT_RVALUE_REFERENCE_THIS:
        return outline_of(parts->left);
    case DEMANGLE_COMPONENT_QUAL_NAME:
    case DEMANGLE_COMPONENT_LOCAL_NAME:
        parts->right = outline_of(parts->right);
        __attribute__((fallthrough));
    case DEMANGLE_COMPONENT_THUNK:
    case DEMANGLE_COMPONENT_VIRTUAL_THUNK:
    case DEMANGLE_COMPONENT_COVARIANT_THUNK:
    case DEMANGLE_COMPONENT_TRANSACTION_CLONE:
        parts->left = outline_of(parts->left);
        return name;
    default:
        return name;
    }
}

static bool demangle(struct call *call, const char *name, enum pd_iberty_language language)
{
    if (language == PD_IBERTY_D || language == PD_IBERTY_ADA) {
        AUTO_FREE char *text =
            language == PD_IBERTY_D ? dlang_demangle(name, 0) : ada_demangle(name, 0);
        if (text)
            pd_name_add(call->output, text);
        return text && *text != '<' && !call->output->overflowed; /* Ada's way to refuse */
    }
    if (language == PD_IBERTY_CXX_OUTLINE) {
        struct demangle_component *tree = cplus_demangle_v3_components(
            name, DMGL_ANSI | DMGL_NO_RECURSE_LIMIT, (void **)&call->tree);
        return tree && cplus_demangle_print_callback(DMGL_ANSI, outline_of(tree), append, call);
    }
    if (rust_demangle_callback(name, 0, append, call))
        return true;
    pd_name_clear(call->output);
    int options = DMGL_PARAMS | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT;
    return cplus_demangle_v3_callback(
        name, language == PD_IBERTY_CXX_SCOPE ? options | DMGL_RET_DROP : options, append, call);
}

enum pd_iberty_result pd_iberty_demangle(const char *name, enum pd_iberty_language language,
                                         struct pd_name_buffer *output)
{
    struct call call = {.output = output};
    enum pd_iberty_result result;
    current = &call;
    switch (setjmp(call.escape)) {
    case 0:
        result = demangle(&call, name, language) ? PD_IBERTY_DONE : PD_IBERTY_REFUSED;
        break;
    case PD_IBERTY_NO_MEMORY:
        result = PD_IBERTY_NO_MEMORY;
        break;
    default:
        result = PD_IBERTY_REFUSED;
    }
    current = NULL;
    free(call.tree);
    return result;
}
