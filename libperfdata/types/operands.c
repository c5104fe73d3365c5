#include "types/operands.h"

enum { LARGEST_FUNCTION = 1 << 20 };

struct namer {
    const struct pd_operand_request *request;
    struct pd_debug_info info;
    struct pd_function_code code;
    struct pd_variables variables;
    pd_variable_list locals;
    pd_operands operands;
};

static void free_namer(struct namer *namer)
{
    VEC_FREE(&namer->operands);
    VEC_FREE(&namer->locals);
    pd_variables_free(&namer->variables);
    pd_debug_info_free(&namer->info);
}

static perfdata_error *name_all(void *context)
{
    struct namer *namer = context;
    const struct pd_operand_request *request = namer->request;
    const struct pd_debug_info *info = &namer->info;
    struct pd_function_code *code = &namer->code;
    namer->variables.dwarf = info->dwarf;
    namer->variables.path = info->path;
    *code = (struct pd_function_code){.is_arm64 = info->own.header.e_machine == EM_AARCH64,
                                      .has_fixed_addresses = info->own.header.e_type == ET_EXEC,
                                      .frames = {info->eh_frame, dwarf_getcfi(info->dwarf)}};
    TRY(pd_variables_index(&namer->variables));
    for (size_t i = 0; i < request->count; i++) {
        code->address = request->starts[i];
        TRY(request->read(request->context, i, &code->bytes));
        if (pd_left(&code->bytes) > LARGEST_FUNCTION)
            continue;
        TRY(pd_variables_of(&namer->variables, i, &namer->locals));
        TRY(pd_follow_pointers(&namer->variables, &namer->locals, code, &namer->operands));
        TRY_ALLOC(!namer->variables.types.lacked_memory);
        TRY(request->take(request->context, i, &namer->operands));
    }
    return NULL;
}

perfdata_error *pd_name_operands(const struct pd_operand_request *request)
{
    AUTO(free_namer)
    struct namer namer = {.request = request,
                          .variables = {.wanted = request->starts, .wanted_count = request->count}};
    return request->count ? pd_with_debug_info(&namer.info, request->binary, name_all, &namer)
                          : NULL;
}
