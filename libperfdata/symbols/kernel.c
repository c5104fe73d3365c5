#include "symbols/kernel.h"

static perfdata_error *load_elf(struct pd_kernel_names *names)
{
    TRY(pd_native_load(&names->native, names->binary));
    names->file = names->binary->file;
    names->debug_path = names->binary->debug_path;
    return NULL;
}

static perfdata_error *load_kallsyms(struct pd_kernel_names *kernel)
{
    if (kernel->searched_kallsyms)
        return NULL;
    kernel->searched_kallsyms = true;
    return pd_kallsyms_find(&kernel->kallsyms, kernel->binary);
}

/* An image is of use only with the slide, which is known from the recording's anchor symbol. */
static perfdata_error *load_kernel(struct pd_kernel_names *names)
{
    const struct pd_object *kernel = names->binary->object;
    const struct perfdata_import_options *options = names->binary->finder->options;
    if (options->vmlinux || !options->kallsyms)
        TRY(load_elf(names));
    VEC_FOREACH (symbol, &names->native.symbols.symbols) {
        if (kernel->first.pgoff && pd_same_text(symbol->name, kernel->anchor)) {
            names->slide = kernel->first.pgoff - symbol->start;
            return NULL;
        }
    }
    if (names->file.path)
        names->file = (struct pd_finding){
            PD_MISMATCHED, NULL, "the recording does not show where its vmlinux was loaded"};
    names->vmlinux_unused = names->file.why;
    TRY(load_kallsyms(names));
    names->debug_path = NULL;
    names->listed = &names->kallsyms.kernel;
    names->slide = names->kallsyms.slide;
    if (names->kallsyms.file.status >= names->file.status &&
        (names->kallsyms.file.status || !names->file.why))
        names->file = names->kallsyms.file;
    return NULL;
}

static perfdata_error *load_module(struct pd_kernel_names *names)
{
    struct pd_kernel_names *kernel = names->kernel;
    const struct pd_object *module = names->binary->object;
    TRY(load_kallsyms(kernel));
    if (!pd_kallsyms_has_module(&kernel->kallsyms, module)) {
        TRY(load_elf(names));
        if (!names->file.path && kernel->kallsyms.file.why)
            names->file = kernel->kallsyms.file;
        return NULL;
    }
    names->listed = &kernel->kallsyms.modules;
    names->slide = -module->first.start;
    names->file = kernel->kallsyms.file;
    return NULL;
}

perfdata_error *pd_kernel_names_load(struct pd_kernel_names *names)
{
    if (names->binary->object->kind == PD_OBJECT_KERNEL)
        return load_kernel(names);
    if (names->binary->object->kind == PD_OBJECT_MODULE)
        return load_module(names);
    names->file.status = PD_VERIFIED;
    return NULL;
}

perfdata_error *pd_kernel_places(struct pd_kernel_names *names, uint64_t offset, pd_places *places,
                                 uint32_t *symbol_offset)
{
    const struct pd_object *object = names->binary->object;
    uint64_t address = offset - names->slide;
    if (object->kind == PD_OBJECT_BPF) {
        *symbol_offset = offset;
        return VEC_PUSH(places, (struct pd_place){.function = object->path});
    }
    if (!names->listed)
        return pd_native_places(&names->native, address, places, symbol_offset);
    const struct pd_symbol *symbol = pd_symbols_find(names->listed, address);
    if (symbol)
        *symbol_offset = address - symbol->start;
    return VEC_PUSH(places, (struct pd_place){.function = symbol ? symbol->name : NULL});
}

void pd_kernel_names_free(struct pd_kernel_names *names)
{
    pd_native_free(&names->native);
    pd_kallsyms_free(&names->kallsyms);
}
