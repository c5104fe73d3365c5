/* All that is read with libdw: the types of each function's operands, its call sites, and whether
 * it was optimised. */
#include "binary.h"

#include "types/call_sites.h"
#include "types/operands.h"
#include "types/optimisation.h"

enum { MOST_FUNCTIONS = 32, MOST_BYTES = 512 };

struct functions {
    struct pd_native *native;
    size_t count;
    uint64_t starts[MOST_FUNCTIONS], sizes[MOST_FUNCTIONS];
    uint8_t code[MOST_BYTES];
};

static perfdata_error *read_code(void *context, size_t number, struct pd_cursor *bytes)
{
    struct functions *functions = context;
    struct pd_native *native = functions->native;
    uint64_t offset;
    bool was_read = pd_segments_offset(&native->segments, functions->starts[number], &offset) &&
                    pd_elf_read(&native->elf, functions->code, functions->sizes[number], offset);
    *bytes = pd_cursor(functions->code, was_read ? functions->sizes[number] : 0, false);
    return NULL;
}

static perfdata_error *take_operands(void *context, size_t number, const pd_operands *operands)
{
    const struct functions *functions = context;
    VEC_FOREACH (operand, operands) {
        REQUIRE(operand->offset < functions->sizes[number]);
        REQUIRE(operand->before < operands->count || operand->before == PD_SEVERAL_BEFORE);
        touch(operand->text);
        touch(operand->type);
        touch(operand->member);
    }
    return NULL;
}

static void read_types(struct pd_binary *binary, struct pd_native *native)
{
    struct functions functions = {.native = native};
    AUTO_VEC pd_compiled_places places = {0};
    VEC_FOREACH (symbol, &native->symbols.symbols) {
        if (functions.count == MOST_FUNCTIONS)
            break;
        functions.starts[functions.count] = symbol->start;
        functions.sizes[functions.count++] = MIN(symbol->end - symbol->start, MOST_BYTES);
        must(VEC_PUSH(&places, (struct pd_compiled_place){.address = symbol->start}));
    }
    accepted(pd_name_operands(&(struct pd_operand_request){
        binary, functions.starts, functions.count, &functions, read_code, take_operands}));
    must(pd_mark_unoptimised(binary, &places));

    AUTO(pd_call_sites_free) struct pd_call_sites sites = {0};
    must(pd_read_call_sites(&sites, binary));
    VEC_FOREACH (site, &sites.list)
        touch(pd_call_site_target(&sites, site->return_address).name);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    with_binary(pd_cursor(data, size, false), read_types);
    return 0;
}
