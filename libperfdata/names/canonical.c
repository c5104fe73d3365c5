#include "names/canonical.h"

#include "base/map.h"
#include "base/text.h"
#include "names/language.h"
#include "names/suffix.h"
#include "names/tidy.h"

static const char digits[] = "0123456789", hex_digits[] = "0123456789abcdef";

enum { HASH_DIGITS = 16 };

/* Goes through a name, and copies each part to those of the two names that have it. */
struct writer {
    struct pd_spelling spelling;
    const char *at, *stem_end;
    char *name, *family;
    struct pd_canonical result;
};

static void put_in_both(struct writer *writer, const char *text, size_t length)
{
    writer->name = mempcpy(writer->name, text, length);
    writer->family = mempcpy(writer->family, text, length);
}

static void keep(struct writer *writer, const char *end)
{
    put_in_both(writer, writer->at, end - writer->at);
    writer->at = end;
}

static void vary(struct writer *writer, const char *end, enum pd_variable variable)
{
    writer->name = mempcpy(writer->name, writer->at, end - writer->at);
    writer->result.variables |= end > writer->at ? variable : 0;
    writer->at = end;
}

static void drop_copy(struct writer *writer, const char *end)
{
    writer->result.is_copy |= end > writer->at;
    writer->at = end;
}

/* A number or a hash that a compiler or a runtime puts in a name. */
static const struct counter {
    enum pd_language language;
    enum pd_variable variable;
    const char *before, *bytes;
    const char *after; /* NULL for the end of a word */
} counters[] = {
    {PD_CXX, PD_NUMBER, "#", digits, "}"}, /* g++'s {lambda()#1} and Rust's {closure#0} */
    {PD_CXX, PD_NUMBER, "$_", digits},     /* clang's lambdas */
    {PD_CXX, PD_NUMBER, "'lambda", digits, "'"},
    {PD_CXX, PD_NUMBER, "'unnamed", digits, "'"},
    {PD_CXX, PD_NUMBER, "._anon_", digits},
    {PD_DOTTED, PD_NUMBER, ".func", "0123456789."}, /* Go's closures, and those inside them */
    {PD_DOTTED, PD_NUMBER, ".gowrap", digits},
    {PD_DOTTED, PD_NUMBER, ".deferwrap", digits},
    {PD_DOTTED, PD_NUMBER, "-range", digits},
    {PD_DOTTED, PD_NUMBER, ".init.", digits},
    {PD_JVM, PD_RUNTIME_NUMBER, "$Proxy", digits},
    {PD_JVM, PD_RUNTIME_NUMBER, "jdk.proxy", digits},
    {PD_JVM, PD_RUNTIME_NUMBER, "jdk/proxy", digits},
    {PD_JVM, PD_RUNTIME_NUMBER, "GeneratedMethodAccessor", digits},
    {PD_JVM, PD_RUNTIME_NUMBER, "ConstructorAccessor", digits},
    {PD_JVM, PD_QUALIFIER, "CGLIB$$", hex_digits},
    {PD_JVM, PD_QUALIFIER, "$MockitoMock$", NULL},
    {PD_JVM, PD_QUALIFIER, "$HibernateProxy$", NULL},
    {PD_JVM, PD_QUALIFIER, "$ByteBuddy$", NULL},
    {PD_JVM, PD_NUMBER, "$", digits},        /* lambda$main$0, and anonymous classes */
    {PD_JVM, PD_NUMBER, "$lambda-", digits}, /* Kotlin */
    {PD_JVM, PD_NUMBER, "_closure", digits}, /* Groovy */
    {PD_JVM, PD_NUMBER, "__", digits},       /* Clojure */
    {PD_DOTNET, PD_NUMBER, ">b__", "0123456789_"},
    {PD_DOTNET, PD_NUMBER, ">d__", digits},
    {PD_DOTNET, PD_NUMBER, "__DisplayClass", "0123456789_"},
    {PD_DOTNET, PD_NUMBER, "|", "0123456789_"},
    {PD_DOTNET, PD_RUNTIME_NUMBER, "lambda_method", digits},
    {PD_OTHER_LANGUAGE, PD_NUMBER, "-fun-", digits, "-"}, /* Erlang */
    {PD_OTHER_LANGUAGE, PD_NUMBER, "closure #", digits},  /* Swift */
};

static const char *end_of_counter(const struct counter *counter, const char *start)
{
    const char *end = start + (counter->bytes ? strspn(start, counter->bytes) : 0);
    while (!counter->bytes && pd_is_word_byte(*end) && *end != '$')
        end++;
    while (end > start && end[-1] == '.')
        end--;
    if (counter->after) /* LLVM's demangler gives the first lambda no number */
        return pd_starts_with(end, counter->after) ? end : NULL;
    return end > start && (!pd_is_word_byte(*end) || *end == '$') ? end : NULL;
}

static bool take_counter(struct writer *writer, enum pd_language language)
{
    for (const struct counter *counter = counters; counter < counters + COUNT_OF(counters);
         counter++) {
        if (counter->language != language || !pd_starts_with(writer->at, counter->before))
            continue;
        const char *start = writer->at + strlen(counter->before);
        const char *end = end_of_counter(counter, start);
        if (!end || end > writer->stem_end)
            continue;
        keep(writer, start);
        vary(writer, end, counter->variable);
        writer->result.variables |= counter->variable;
        writer->result.is_anonymous |= counter->variable != PD_QUALIFIER;
        return true;
    }
    return false;
}

/* The address of a hidden class, or before Java 15 its hash. */
static const char *end_of_address(const char *at)
{
    if (*at != '/' && *at != '.' && *at != '+')
        return at;
    bool is_hex = pd_starts_with(at + 1, "0x");
    const char *start = at + 1 + 2 * (size_t)is_hex;
    const char *end = start + strspn(start, is_hex ? hex_digits : digits);
    return end > start && (*end == '.' || *end == ';') ? end : at;
}

/* Up to Java 20 a lambda's class has a number, and the address adds nothing. Other hidden classes
 * differ only by their address, whose last digits count from where the JVM keeps its classes. */
static bool take_hidden_class(struct writer *writer)
{
    enum { OFFSET_DIGITS = 6 };
    const char *at = writer->at, *end = end_of_address(at);
    size_t word = pd_starts_with(at, "$$Lambda$") ? strlen("$$Lambda$") : 0;
    if (word && strspn(at + word, digits)) {
        keep(writer, at + word);
        vary(writer, writer->at + strspn(writer->at, digits), PD_RUNTIME_NUMBER);
        writer->at = end_of_address(writer->at);
    } else if (end > at) {
        if (at[2] == 'x' && end - at > 3 + OFFSET_DIGITS) {
            keep(writer, at + 3);
            writer->at = end - OFFSET_DIGITS;
        }
        vary(writer, end, PD_RUNTIME_NUMBER);
    }
    writer->result.is_anonymous |= writer->at > at;
    return writer->at > at;
}

/* Rust's newer names can have crate[hash]. */
static bool take_crate_hash(struct writer *writer)
{
    enum { SHORTEST = 8 };
    const char *at = writer->at;
    size_t hash = *at == '[' ? strspn(at + 1, hex_digits) : 0;
    if (hash >= SHORTEST && pd_starts_with(at + 1 + hash, "]::"))
        vary(writer, MIN(at + hash + 2, writer->stem_end), PD_QUALIFIER);
    return writer->at > at;
}

/* Its legacy names end in a hash, which tells apart both the instances of a generic function and
 * the closures of any. C++'s names are long, so only the bytes that can start a counter are tried.
 */
static void take_cxx_stem(struct writer *writer)
{
    const char *name = writer->spelling.name, *end = writer->stem_end;
    writer->stem_end = name + pd_unhashed_length(name, end);
    while (writer->at < writer->stem_end)
        if (!take_crate_hash(writer) && !take_counter(writer, PD_CXX))
            keep(writer, MIN(writer->at + 1 + strcspn(writer->at + 1, "#$'.["), writer->stem_end));
    if (writer->at > name && writer->at[-1] == '}')
        vary(writer, end, PD_QUALIFIER);
    drop_copy(writer, end);
}

static void take_stem(struct writer *writer, enum pd_language language)
{
    while (writer->at < writer->stem_end)
        if (!(language == PD_JVM && take_hidden_class(writer)) && !take_counter(writer, language))
            keep(writer, writer->at + 1);
}

/* bpf_prog_TAG_name, where TAG is a hash of the program. */
static void take_bpf_tag(struct writer *writer)
{
    if (!pd_starts_with(writer->at, "bpf_prog_"))
        return;
    const char *tag = writer->at + strlen("bpf_prog_");
    if (strspn(tag, hex_digits) == HASH_DIGITS && tag[HASH_DIGITS] == '_') {
        keep(writer, tag);
        vary(writer, tag + HASH_DIGITS + 1, PD_QUALIFIER);
    }
}

static const char *start_of_digits(const char *start, const char *end)
{
    while (end > start && end[-1] >= '0' && end[-1] <= '9')
        end--;
    return end;
}

/* OCaml ends each name with a number, which any edit above the function changes. */
static void take_ocaml_stamp(struct writer *writer)
{
    const char *stamp = start_of_digits(writer->at, writer->stem_end) - 1;
    if (*writer->at < 'A' || *writer->at > 'Z' || stamp + 1 == writer->stem_end || *stamp != '_')
        return;
    keep(writer, stamp);
    writer->result.is_anonymous =
        memmem(writer->spelling.name, stamp + 1 - writer->spelling.name, "fun_", strlen("fun_"));
    vary(writer, writer->stem_end, PD_NUMBER);
}

/* A script's path, with a line and a column if it has them. */
static void take_place(struct writer *writer, const char *end)
{
    const char *position = end;
    for (int i = 0; i < 2; i++) {
        const char *number = start_of_digits(writer->at, position);
        if (number == position || number == writer->at || number[-1] != ':')
            break;
        writer->result.column = i ? strtoul(position + 1, NULL, 10) : 0;
        position = number - 1;
    }
    const char *slash = memrchr(writer->at, '/', position - writer->at);
    bool is_absolute = *writer->at == '/' || pd_starts_with(writer->at, "file://");
    if (slash && is_absolute && !writer->spelling.keeps_folder)
        vary(writer, slash + 1, PD_QUALIFIER);
    keep(writer, position);
    vary(writer, end, PD_POSITION);
}

/* Old versions of V8 tell by the kind too how a function was compiled, and WebAssembly's tier ends
 * its name. */
static void take_script(struct writer *writer, struct pd_script_name parts)
{
    const char *end = parts.end;
    if (pd_ends_with(parts.kind, "-liftoff") || pd_ends_with(parts.kind, "-turbofan"))
        end = strrchr(parts.kind, '-');
    if (strchr("LFI", *parts.kind)) {
        put_in_both(writer, "JS:", strlen("JS:"));
        drop_copy(writer, parts.tier);
    }
    keep(writer, parts.tier);
    drop_copy(writer, parts.function);
    keep(writer, MIN(parts.place, end));
    take_place(writer, end);
    drop_copy(writer, parts.end);
    writer->result.is_anonymous = parts.gap == parts.function;
}

static void take_located(struct writer *writer)
{
    const char *path = pd_located_path(writer->at), *end = path + strlen(path);
    keep(writer, path);
    take_place(writer, end - (path[-1] == '('));
    keep(writer, end);
    writer->result.is_anonymous = true; /* the line may be any of the function's */
}

static void take_suffixes(struct writer *writer)
{
    enum pd_suffix kind;
    for (size_t length; (length = pd_suffix_length(writer->at, &kind));) {
        if (kind == PD_SUFFIX_DECLARATION && !(writer->result.variables & PD_DECLARATION))
            writer->result.undeclared = writer->name - writer->result.name;
        if (kind <= PD_SUFFIX_CLONE)
            drop_copy(writer, writer->at + length);
        else
            vary(writer, writer->at + length,
                 kind == PD_SUFFIX_PRIVATE ? PD_QUALIFIER : PD_DECLARATION);
    }
}

/* Where a symbol's version starts, or .NET's tier; else the end of the stem. */
static const char *end_of_original(const struct writer *writer, enum pd_language language)
{
    const char *name = writer->at, *end = writer->stem_end;
    const char *found = language == PD_DOTNET && end[-1] == ']' ? memrchr(name, '[', end - name)
                        : language == PD_CXX                    ? memchr(name, '@', end - name)
                                                                : NULL;
    if (!found || found == name)
        return end;
    bool is_version = found[1] == '@' || pd_starts_with(found, "@GLIBC");
    return (*found == '[' ? found[-1] == ')' : is_version) ? found : end;
}

static void take_compiled(struct writer *writer, enum pd_language language)
{
    const char *suffixes = writer->stem_end;
    writer->stem_end = end_of_original(writer, language);
    take_bpf_tag(writer);
    if (language == PD_DOTTED && writer->spelling.is_symbol)
        take_ocaml_stamp(writer);
    if (language == PD_CXX)
        take_cxx_stem(writer);
    else
        take_stem(writer, language);
    writer->result.is_anonymous |= strstr(writer->spelling.name, "{{closure}}") != NULL;
    drop_copy(writer, suffixes);
    take_suffixes(writer);
}

/* A range of unnamed code, `[libz.so+0x10..0x4f]`, ends at its last sample. */
static void take_range(struct writer *writer, const char *dots)
{
    keep(writer, dots);
    vary(writer, dots + strcspn(dots, "]"), PD_QUALIFIER);
    keep(writer, writer->at + strlen(writer->at));
}

struct pd_canonical pd_write_canonical(struct pd_spelling spelling, char *room)
{
    const char *name = spelling.name, *dots = *name == '[' ? strstr(name, "..0x") : NULL;
    size_t length = strlen(name);
    size_t stem = pd_is_unsuffixed(name, spelling.short_name) ? length
                  : spelling.is_symbol                        ? pd_symbol_stem_length(name)
                                                              : pd_stem_length(name);
    struct writer writer = {.spelling = spelling, .at = name, .stem_end = name + stem};
    writer.result.name = writer.name = room;
    writer.result.family = writer.family = room + length + 1;
    struct pd_script_name parts;
    enum pd_language language = pd_language_of(name, stem);
    if (dots)
        take_range(&writer, dots);
    else if (pd_read_script_name(name, &parts))
        take_script(&writer, parts);
    else if (language == PD_LOCATED)
        take_located(&writer);
    else if (length)
        take_compiled(&writer, language);
    *writer.name = *writer.family = '\0';
    if (!(writer.result.variables & PD_DECLARATION))
        writer.result.undeclared = writer.name - room;
    return writer.result;
}

/* All else that is dropped starts with one of these signs. */
bool pd_is_plain_name(const char *name)
{
    size_t length = strcspn(name, ".@[/+$");
    return !name[length] && pd_unhashed_length(name, name + length) == length &&
           !pd_read_script_name(name, &(struct pd_script_name){0});
}

perfdata_error *pd_canonicalize(struct pd_arena *arena, struct pd_spelling spelling,
                                struct pd_canonical *canonical)
{
    char *room = pd_arena_alloc(arena, 2 * (strlen(spelling.name) + 1));
    TRY_ALLOC(room);
    *canonical = pd_write_canonical(spelling, room);
    return NULL;
}

perfdata_error *pd_canonical_name(struct pd_arena *arena, const char *name, const char *short_name,
                                  const char **canonical)
{
    struct pd_canonical whole = {.name = (char *)name};
    if (name && !pd_is_plain_name(name))
        TRY(pd_canonicalize(arena, (struct pd_spelling){name, short_name}, &whole));
    *canonical = whole.name;
    return NULL;
}

uint64_t pd_function_hash(const char *path, const char *name)
{
    return pd_hash_pair(path ? pd_hash_bytes(path, strlen(path)) : 0,
                        name ? pd_hash_bytes(name, strlen(name)) : 0);
}

const char *pd_declared_file(const struct pd_canonical *canonical, size_t *length)
{
    if (!(canonical->variables & PD_DECLARATION))
        return NULL;
    const char *file = canonical->name + canonical->undeclared + strlen(" [");
    *length = strcspn(file, ":#]");
    return *length && !pd_starts_with(file, "0x") ? file : NULL;
}
