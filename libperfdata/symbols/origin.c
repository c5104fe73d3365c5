#include "symbols/origin.h"

static void find_in_user_code(struct pd_resolver *resolver, uint64_t offset,
                              struct pd_code_origin *origin)
{
    const struct pd_binary *binary = resolver->binary;
    struct pd_native *native = resolver->native;
    uint64_t address, start, end;
    if (!native->elf.elf || binary->is_debug_file || !pd_binary_address(binary, offset, &address) ||
        !pd_native_range(native, address, &start, &end))
        return;
    offset -= address - start;
    *origin = (struct pd_code_origin){.offset = offset,
                                      .size = end - start,
                                      .address = start,
                                      .file = &native->elf,
                                      .file_offset = offset - binary->member_offset,
                                      .native = native,
                                      .native_address = start,
                                      .symbols = {&native->symbols},
                                      .symbol_address = start};
}

/* The running kernel has patched its code, so a copy of its memory is better than its image. A
 * module's file is of no use, since it is not relocated. */
static perfdata_error *find_in_kernel(struct pd_kernel_names *names, uint64_t offset,
                                      struct pd_code_origin *origin)
{
    struct pd_kernel_names *kernel = names->kernel ?: names;
    const struct pd_object *object = names->binary->object;
    const struct pd_symbol_table *symbols = names->listed
                                                ?: names->native ? &names->native->symbols
                                                                 : NULL;
    uint64_t address = offset - names->slide, start, end;
    if (!symbols || (names->kernel && !names->listed) ||
        !pd_symbols_range(symbols, address, &start, &end))
        return NULL;
    offset -= address - start;
    uint64_t running = offset + (names->kernel ? object->first.start : 0);
    bool has_lines = !names->listed || pd_module_file_agrees(names, offset);
    *origin = (struct pd_code_origin){
        .offset = offset,
        .size = end - start,
        .address = names->listed ? running : start,
        .native = has_lines ? names->native : NULL,
        .native_address = names->kernel ? offset : start,
        .symbols = {symbols, names->kernel ? &kernel->kallsyms.kernel : NULL},
        .symbol_address = start,
    };
    TRY(pd_kernel_open_core(kernel));
    if (pd_segments_offset(&kernel->core_segments, running - kernel->core_slide,
                           &origin->file_offset))
        origin->file = &kernel->core;
    else if (!names->listed &&
             pd_segments_offset(&names->native->segments, start, &origin->file_offset))
        origin->file = &names->native->elf;
    else
        origin->size = 0;
    return NULL;
}

static void find_in_jitdump(const struct pd_jit *jit, uint32_t piece, struct pd_code_origin *origin)
{
    const struct pd_jit_code *code = piece ? pd_piece_code(jit, piece) : NULL;
    if (code && code->bytes_at)
        *origin = (struct pd_code_origin){
            .offset = code->start, .size = code->size, .address = code->start, .placement = piece};
}

perfdata_error *pd_find_origin(struct pd_resolver *resolver, const struct pd_frame *frame,
                               struct pd_code_origin *origin)
{
    const struct pd_object *object = resolver->binary->object;
    uint64_t offset = pd_frame_inside(frame);
    if (pd_is_kernel_object(object))
        return find_in_kernel(&resolver->kernel, offset, origin);
    if (object->kind == PD_OBJECT_JIT)
        find_in_jitdump(resolver->jit.jit, frame->placement, origin);
    else
        find_in_user_code(resolver, offset, origin);
    return NULL;
}
