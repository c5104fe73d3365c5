#include "symbols/demangle.h"

#include "base/text.h"
#include "names/pieces.h"
#include "names/suffix.h"

#include <ctype.h>

/* libiberty's demanglers, kept from exiting and from running without end. */
/* The demanglers of C++ and Rust hand their output to a callback, and never exit. Those of D
 * and Ada call xmalloc(), and libiberty's own exits when memory runs out. It is linked statically,
 * so the one here takes its place. */

enum pd_iberty_language {
    PD_IBERTY_CXX_OR_RUST,
    PD_IBERTY_CXX_SCOPE,
    PD_IBERTY_CXX_OUTLINE, /* only scopes and names; of a symbol that has been demangled whole */
    PD_IBERTY_D,
    PD_IBERTY_ADA,
};

enum pd_iberty_result { PD_IBERTY_DONE, PD_IBERTY_REFUSED, PD_IBERTY_NO_MEMORY };

/* Adds the demangled name to an empty buffer. The stack that this needs grows with the name. */
enum pd_iberty_result pd_iberty_demangle(const char *name, enum pd_iberty_language language,
                                         struct pd_name_buffer *output);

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

static bool call_iberty(struct call *call, const char *name, enum pd_iberty_language language)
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
        result = call_iberty(&call, name, language) ? PD_IBERTY_DONE : PD_IBERTY_REFUSED;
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

/* Past this a name stays mangled, as the demanglers use stack in proportion. */
enum { LONGEST_MANGLED = 1 << 13 };

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

bool pd_is_legacy_rust(const char *name)
{
    enum { HASH_DIGITS = 16 };
    for (const char *at = name; pd_starts_with(name, "_ZN") && (at = strstr(at + 1, "17h"));)
        if (strspn(at + 3, "0123456789abcdef") == HASH_DIGITS && at[3 + HASH_DIGITS] == 'E')
            return true;
    return false;
}

/* camlList__map_123 is List.map_123, and $3e is the byte of that value. The number stays, as it is
 * all that tells a module's anonymous functions apart. */
static bool demangle_ocaml(const char *name, struct pd_name_buffer *output)
{
    if (!pd_starts_with(name, "caml") || name[4] < 'A' || name[4] > 'Z')
        return false;
    for (const char *at = name + 4; *at; at++) {
        char byte = *at;
        if (at[0] == '_' && at[1] == '_') {
            byte = '.';
            at++;
        } else if (*at == '$' && isxdigit((unsigned char)at[1]) && isxdigit((unsigned char)at[2])) {
            byte = (char)strtol((char[]){at[1], at[2], '\0'}, NULL, 16);
            at += 2;
        }
        pd_name_add_bytes(output, &byte, byte != '\0');
    }
    return true;
}

/* gfortran's __grid_MOD_smooth is grid::smooth. It writes the names themselves in lower case. */
static bool demangle_fortran(const char *name, struct pd_name_buffer *output)
{
    const char *mark = pd_starts_with(name, "__") ? strstr(name, "_MOD_") : NULL;
    if (!mark || name[2] < 'a' || name[2] > 'z')
        return false;
    pd_name_add_bytes(output, name + 2, mark - name - 2);
    pd_name_add(output, "::");
    pd_name_add(output, mark + strlen("_MOD_"));
    return true;
}

/* Adds the Java type that `at` starts with. Returns what follows it, or NULL if there is none. */
static const char *add_java_type(const char *at, struct pd_name_buffer *output)
{
    static const char codes[] = "BCDFIJSZV";
    static const char *const names[] = {"byte", "char",  "double",  "float", "int",
                                        "long", "short", "boolean", "void"};
    size_t dimensions = strspn(at, "[");
    at += dimensions;
    if (*at == 'L' && strchr(at, ';')) {
        while (*++at != ';')
            pd_name_add_bytes(output, *at == '/' ? "." : at, 1);
    } else if (*at && strchr(codes, *at)) {
        pd_name_add(output, names[strchr(codes, *at) - codes]);
    } else {
        return NULL;
    }
    while (dimensions--)
        pd_name_add(output, "[]");
    return at + 1;
}

/* Ljava/lang/String;indexOf(II)I is java.lang.String.indexOf(int, int). */
static bool demangle_java(const char *name, struct pd_name_buffer *output)
{
    const char *method = *name == 'L' ? add_java_type(name, output) : NULL;
    const char *at = method ? strchr(method, '(') : NULL;
    if (!at || *method == ':')
        return false;
    pd_name_add(output, ".");
    pd_name_add_bytes(output, method, ++at - method);
    for (const char *gap = ""; at && *at != ')'; gap = ", ") {
        pd_name_add(output, gap);
        at = add_java_type(at, output);
    }
    pd_name_add(output, ")");
    size_t length = output->length;
    at = at ? add_java_type(at + 1, output) : NULL; /* the result's type is not shown */
    output->length = length;
    return at && !*at;
}

/* `name` may be changed, and is whole again afterwards. */
static enum pd_iberty_result demangle(char *name, enum pd_mangling mangling,
                                      struct pd_name_buffer *output)
{
    if (pd_is_mangled(name))
        return pd_iberty_demangle(name, PD_IBERTY_CXX_OR_RUST, output);
    if (mangling == PD_MANGLING_JIT)
        return demangle_java(name, output) ? PD_IBERTY_DONE : PD_IBERTY_REFUSED;
    if (demangle_ocaml(name, output) || demangle_fortran(name, output))
        return PD_IBERTY_DONE;
    if (mangling != PD_MANGLING_ADA && !pd_starts_with(name, "_D"))
        return PD_IBERTY_REFUSED;
    /* These two do not know the suffixes of clones. */
    char *clone = strchrnul(name, '.'), first = *clone;
    *clone = '\0';
    enum pd_iberty_result result =
        pd_iberty_demangle(name, pd_starts_with(name, "_D") ? PD_IBERTY_D : PD_IBERTY_ADA, output);
    *clone = first;
    pd_name_add(output, is_digit(clone[first != '\0']) ? "" : clone);
    return result;
}

/* The length of a name without its version. Go's names can hold an @ of their own, but a version
 * has no / or blank in it or before it. */
static size_t unversioned_length(const char *name)
{
    const char *at = strchr(name, '@');
    return at && at > name && !strpbrk(name, "/ ") ? (size_t)(at - name) : strlen(name);
}

const char *pd_demangle(struct pd_arena *arena, const char *name, enum pd_mangling mangling)
{
    bool is_symbol = mangling != PD_MANGLING_JIT;
    size_t length = is_symbol ? unversioned_length(name) : strlen(name);
    if (mangling == PD_MANGLING_NONE || length >= LONGEST_MANGLED)
        return name;
    const char *suffix = strcmp(name + length, "@plt") ? "" : "@plt";
    char bare[LONGEST_MANGLED];
    *(char *)mempcpy(bare, name, length) = '\0';
    const char *part = is_symbol ? pd_part_suffix(bare) : NULL;
    if (part)
        bare[length = part - bare] = '\0';

    struct pd_name_buffer output;
    pd_name_clear(&output);
    enum pd_iberty_result result = demangle(bare, mangling, &output);
    if (result == PD_IBERTY_NO_MEMORY)
        return NULL;
    pd_name_add(&output, suffix);
    if (result == PD_IBERTY_DONE && !output.overflowed)
        return pd_arena_copy(arena, output.text, output.length);
    return !name[length] || *suffix ? name : pd_arena_copy(arena, name, length);
}

const char *pd_shorten_symbol(struct pd_arena *arena, const char *symbol, const char *demangled)
{
    if (!pd_starts_with(symbol, "_Z") || pd_is_mangled(demangled) || pd_is_legacy_rust(symbol) ||
        strlen(symbol) >= LONGEST_MANGLED)
        return pd_short_name(arena, demangled);
    struct pd_name_buffer output;
    pd_name_clear(&output);
    enum pd_iberty_result result = pd_iberty_demangle(symbol, PD_IBERTY_CXX_OUTLINE, &output);
    pd_name_add(&output, pd_ends_with(symbol, "@plt") ? "@plt" : "");
    const char *outline =
        result == PD_IBERTY_DONE ? pd_arena_copy(arena, output.text, output.length) : demangled;
    return outline ? pd_short_name(arena, outline) : NULL;
}

const char *pd_demangle_scope(struct pd_arena *arena, const char *name)
{
    struct pd_name_buffer output;
    pd_name_clear(&output);
    return strlen(name) < LONGEST_MANGLED &&
                   pd_iberty_demangle(name, PD_IBERTY_CXX_SCOPE, &output) == PD_IBERTY_DONE
               ? pd_arena_copy(arena, output.text, output.length)
               : name;
}
