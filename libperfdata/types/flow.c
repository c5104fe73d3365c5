#include "types/flow.h"

#include "base/sort.h"
#include "base/text.h"

#include <dwarf.h>

enum { MOST_LINKS = 8 << 20, MOST_PASSES = 64, NONE_BEFORE = PD_SEVERAL_BEFORE - 1 };

struct registers {
    struct pd_contents in[PD_NO_REGISTER + 1];
};

/* What is kept beside each instruction. */
struct step {
    uint32_t block;      /* from 1, if it starts one */
    uint32_t first_link; /* from 1: the variables that matter here, outer scopes first */
    uint8_t frame_register;
    int32_t frame_offset; /* from that register to the canonical frame address */
};

struct block {
    uint32_t first;
    bool is_reached, is_pending;
    struct registers entry;
};

struct link {
    uint32_t variable, next;
};

struct flow {
    struct pd_variables *variables;
    const pd_variable_list *locals;
    const struct pd_function_code *code;
    pd_operands *operands;
    uint8_t stack_pointer;

    VEC(struct step) steps;
    VEC(struct block) blocks; /* block 0 is where indirect jumps go */
    VEC(struct link) links;
};

static void free_flow(struct flow *flow)
{
    VEC_FREE(&flow->steps);
    VEC_FREE(&flow->blocks);
    VEC_FREE(&flow->links);
}

static void find_frame(const struct flow *flow, uint64_t address, struct step *step)
{
    step->frame_register = PD_NO_REGISTER;
    for (size_t i = 0; i < COUNT_OF(flow->code->frames); i++) {
        AUTO_FREE Dwarf_Frame *frame = NULL;
        Dwarf_Op *rule;
        size_t count;
        if (dwarf_cfi_addrframe(flow->code->frames[i], address, &frame) ||
            dwarf_frame_cfa(frame, &rule, &count) || count != 1 || rule->atom != DW_OP_bregx ||
            rule->number >= PD_GENERAL_REGISTERS)
            continue;
        step->frame_register = rule->number;
        step->frame_offset = (int32_t)rule->number2;
        return;
    }
}

static perfdata_error *decode(struct flow *flow)
{
    const struct pd_function_code *code = flow->code;
    for (struct pd_cursor at = code->bytes; pd_left(&at);) {
        struct pd_operand operand = {.offset = at.at - code->bytes.at, .before = NONE_BEFORE};
        struct step step = {0};
        uint64_t address = code->address + operand.offset;
        operand.effect = (code->is_arm64 ? pd_arm64_effect : pd_x86_effect)(at, address);
        find_frame(flow, address, &step);
        at.at += operand.effect.size;
        TRY(VEC_PUSH(flow->operands, operand));
        TRY(VEC_PUSH(&flow->steps, step));
    }
    return NULL;
}

static bool is_jump(const struct pd_effect *effect)
{
    return effect->flow.has_target && !effect->flow.is_call && !effect->flow.is_through_slot;
}

/* Returns false unless it jumps to an instruction of the function. */
static bool find_target(const struct flow *flow, const struct pd_effect *effect, uint32_t *target)
{
    uint64_t offset = effect->flow.target - flow->code->address;
    if (!is_jump(effect))
        return false;
    *target = VEC_COUNT_UP_TO(flow->operands, offset) - 1;
    return flow->operands->items[*target].offset == offset;
}

/* Padding after a jump is in no block. */
static perfdata_error *find_blocks(struct flow *flow)
{
    bool is_cut_off = true;
    for (uint32_t i = 0, target; i < flow->steps.count; i++) {
        const struct pd_effect *effect = &flow->operands->items[i].effect;
        if (is_cut_off && effect->is_padding && i)
            continue;
        flow->steps.items[i].block |= is_cut_off;
        is_cut_off = effect->flow.never_continues;
        if (find_target(flow, effect, &target))
            flow->steps.items[target].block = true;
    }
    TRY(VEC_EXTEND(&flow->blocks, 1));
    VEC_FOREACH (step, &flow->steps) {
        if (!step->block)
            continue;
        step->block = flow->blocks.count;
        TRY(VEC_PUSH(&flow->blocks, (struct block){.first = step - flow->steps.items}));
    }
    return NULL;
}

static bool reads(const struct pd_effect *effect, uint8_t reg)
{
    for (size_t i = 0; i < effect->assignment_count; i++)
        if (effect->assignments[i].sum.base == reg || effect->assignments[i].sum.index == reg)
            return true;
    return effect->accesses && (effect->address.base == reg || effect->address.index == reg);
}

/* A register keeps its value when its variable's range ends, so a range's start matters too. */
static perfdata_error *link_variables(struct flow *flow)
{
    uint64_t base = flow->code->address;
    for (uint32_t number = flow->locals->count; number--;) {
        const struct pd_placed_variable *variable = &flow->locals->items[number];
        size_t first = variable->start > base
                           ? VEC_COUNT_UP_TO(flow->operands, variable->start - base - 1)
                           : 0;
        for (size_t i = first;
             i < flow->steps.count && base + flow->operands->items[i].offset < variable->end; i++) {
            const struct pd_effect *effect = &flow->operands->items[i].effect;
            struct step *step = &flow->steps.items[i];
            if (i != first && !step->block && !reads(effect, variable->reg) &&
                !(variable->where == PD_IN_MEMORY && effect->accesses))
                continue;
            TRY(VEC_PUSH(&flow->links, (struct link){number, step->first_link}));
            step->first_link = flow->links.count;
        }
        if (flow->links.count > MOST_LINKS) { /* the function is left without names */
            VEC_FOREACH (step, &flow->steps)
                step->first_link = 0;
            break;
        }
    }
    return NULL;
}

#define VARIABLES_FOREACH(variable, flow, step)                                                    \
    for (uint32_t link = (step)->first_link; link; link = (flow)->links.items[link - 1].next)      \
        for (const struct pd_placed_variable *variable =                                           \
                 &(flow)->locals->items[(flow)->links.items[link - 1].variable];                   \
             variable; variable = NULL)

static struct pd_contents object_at(const struct pd_placed_variable *variable, int64_t offset)
{
    return (struct pd_contents){PD_OBJECT, true, offset, 0, variable->type, variable->name};
}

static struct pd_contents pointer_in(const struct pd_accessed *target)
{
    return target->pointee && (target->pointee->size || target->pointee->kind == PD_ARRAY)
               ? (struct pd_contents){PD_OBJECT, .type = target->pointee, .name = target->operand}
               : PD_ANYTHING;
}

/* What a variable says of its register. */
static struct pd_contents told_by(struct pd_types *types, const struct pd_placed_variable *variable)
{
    struct pd_accessed target = {.operand = variable->name};
    if (variable->where == PD_IN_MEMORY)
        return object_at(variable, (int64_t)variable->piece - variable->offset);
    if (variable->type->kind == PD_POINTER)
        target.pointee = pd_type_of(types, &variable->type->entry);
    else if (variable->type->kind != PD_SCALAR && variable->piece_size == 8)
        pd_contents_target(types, object_at(variable, (int64_t)variable->piece), 8, &target);
    return pd_contents_add(pointer_in(&target), (struct pd_contents){.offset = -variable->offset});
}

static void apply_variables(const struct flow *flow, const struct step *step, struct registers *now)
{
    struct pd_types *types = &flow->variables->types;
    const struct pd_placed_variable *last[PD_GENERAL_REGISTERS] = {0};
    uint32_t contradicted = 0;
    if (now->in[flow->stack_pointer].base != PD_STACK)
        now->in[flow->stack_pointer] = (struct pd_contents){PD_STACK, .stride = 1};
    if (step->frame_register != PD_NO_REGISTER)
        now->in[step->frame_register] =
            (struct pd_contents){PD_STACK, .offset = -(int64_t)step->frame_offset};
    VARIABLES_FOREACH(variable, flow, step)
    {
        uint8_t reg = variable->reg;
        if (reg >= PD_GENERAL_REGISTERS || contradicted & BIT(reg) ||
            (now->in[reg].base == PD_STACK &&
             (variable->where == PD_IN_MEMORY || reg == flow->stack_pointer ||
              reg == step->frame_register)) ||
            (variable->where == PD_IN_MEMORY && variable->piece_size < variable->type->size))
            continue;
        struct pd_contents told = told_by(types, variable);
        if (told.base != PD_OBJECT)
            continue;
        now->in[reg] = pd_contents_choose(types, now->in[reg], told,
                                          last[reg] && last[reg]->depth == variable->depth);
        contradicted |= now->in[reg].base == PD_OBJECT ? 0 : BIT(reg);
        last[reg] = variable;
    }
}

static struct pd_contents evaluate(const struct registers *now, struct pd_register_sum sum)
{
    struct pd_contents constant = {sum.is_address ? PD_ADDRESS : PD_NUMBER,
                                   .offset = sum.displacement};
    return pd_contents_add(pd_contents_add(now->in[sum.base], constant),
                           pd_contents_times(now->in[sum.index], sum.scale));
}

/* Turns an address on the stack or in the file into one in a variable, if it is. */
static struct pd_contents in_variable(const struct flow *flow, const struct step *step,
                                      const struct registers *now, struct pd_contents address)
{
    struct pd_contents found = address;
    struct pd_placed_variable global;
    if ((address.base == PD_ADDRESS ||
         (address.base == PD_NUMBER && flow->code->has_fixed_addresses)) &&
        pd_global_at(flow->variables, address.offset, &global))
        found = object_at(&global, (int64_t)(address.offset - global.start));
    VARIABLES_FOREACH(variable, flow, step)
    {
        struct pd_contents base = variable->reg == PD_FRAME_ADDRESS
                                      ? (struct pd_contents){.base = PD_STACK}
                                      : now->in[variable->reg];
        uint64_t inside = (uint64_t)address.offset - base.offset - variable->offset;
        if (address.base == PD_STACK && variable->where == PD_IN_MEMORY && base.base == PD_STACK &&
            !base.stride && inside < variable->piece_size)
            found = object_at(variable, (int64_t)(variable->piece + inside));
    }
    found.stride = address.stride;
    return found;
}

/* Names the operand, and sets what it loads. */
static void access_memory(const struct flow *flow, uint32_t number, struct registers *now)
{
    struct pd_operand *operand = &flow->operands->items[number];
    const struct pd_effect *effect = &operand->effect;
    const struct step *step = &flow->steps.items[number];
    struct pd_types *types = &flow->variables->types;
    struct pd_accessed target;
    now->in[PD_LOADED] = now->in[PD_LOADED_SECOND] = PD_ANYTHING;
    operand->text = operand->type = operand->member = NULL;
    if (!effect->access_size)
        return;
    struct pd_contents plain = evaluate(now, effect->address), address = plain;
    if (plain.base != PD_STACK || effect->address.base != flow->stack_pointer ||
        !now->in[flow->stack_pointer].stride)
        address = in_variable(flow, step, now, plain);
    if (!pd_contents_target(types, address, effect->access_size, &target)) {
        operand->member = plain.base == PD_STACK ? "[stack]" : NULL;
        return;
    }
    operand->text = target.operand;
    operand->type = pd_type_name(types, target.type);
    operand->member = target.member;
    now->in[PD_LOADED] = pointer_in(&target);
    for (int i = 0; i < 2 && effect->access_size == 16 && effect->assignment_count > 1; i++) {
        struct pd_contents half = pd_contents_add(address, (struct pd_contents){.offset = 8L * i});
        if (pd_contents_target(types, half, 8, &target))
            now->in[PD_LOADED + i] = pointer_in(&target);
    }
}

static struct pd_contents result_of(const struct flow *flow, const struct registers *now,
                                    const struct pd_assignment *assignment)
{
    struct pd_register_sum sum = assignment->sum;
    struct pd_contents result = now->in[sum.base];
    if (assignment->how == PD_ASSIGNS_EITHER) {
        pd_contents_join(flow->variables, &result, now->in[sum.index]);
    } else if (assignment->how == PD_ASSIGNS_PRODUCT) {
        struct pd_contents factor = now->in[assignment->factor], other = now->in[sum.index];
        if (factor.base != PD_NUMBER || factor.stride)
            SWAP(factor, other);
        bool is_constant = factor.base == PD_NUMBER && !factor.stride;
        result = pd_contents_add(result, is_constant ? pd_contents_times(other, factor.offset)
                                                     : PD_ANYTHING);
    } else {
        result = evaluate(now, sum);
    }
    return assignment->is_narrow && result.base != PD_NUMBER ? PD_ANYTHING : result;
}

static void execute(const struct flow *flow, uint32_t number, struct registers *now)
{
    const struct pd_effect *effect = &flow->operands->items[number].effect;
    struct pd_contents results[COUNT_OF(effect->assignments)];
    apply_variables(flow, &flow->steps.items[number], now);
    access_memory(flow, number, now);
    for (uint32_t reg = 0; reg < PD_GENERAL_REGISTERS; reg++) {
        struct pd_contents *value = &now->in[reg];
        if (value->stride && !value->origin) {
            value->origin = 1 + number * PD_GENERAL_REGISTERS + reg;
            value->multiple = (int64_t)value->stride;
        }
    }
    for (size_t i = 0; i < effect->assignment_count; i++)
        results[i] = result_of(flow, now, &effect->assignments[i]);
    for (size_t reg = 0; reg < PD_GENERAL_REGISTERS; reg++)
        if (effect->clobbered & BIT(reg))
            now->in[reg] = PD_ANYTHING;
    for (size_t i = 0; i < effect->assignment_count; i++)
        now->in[effect->assignments[i].to] = results[i];
}

static void reach(const struct flow *flow, struct block *block, const struct registers *now)
{
    if (!block->is_reached)
        *block = (struct block){block->first, .is_reached = true, .is_pending = true, *now};
    for (size_t reg = 0; reg < PD_GENERAL_REGISTERS; reg++)
        block->is_pending |= pd_contents_join(flow->variables, &block->entry.in[reg], now->in[reg]);
}

static void run_block(const struct flow *flow, struct block *block)
{
    struct registers now = block->entry;
    const struct step *steps = flow->steps.items;
    block->is_pending = false;
    for (uint32_t i = block->first, target; i < flow->steps.count; i++) {
        const struct pd_effect *effect = &flow->operands->items[i].effect;
        if (i != block->first && steps[i].block) {
            reach(flow, &flow->blocks.items[steps[i].block], &now);
            return;
        }
        execute(flow, i, &now);
        if (find_target(flow, effect, &target))
            reach(flow, &flow->blocks.items[steps[target].block], &now);
        else if (effect->is_indirect_jump)
            reach(flow, flow->blocks.items, &now);
        if (effect->flow.never_continues)
            return;
    }
}

/* A block that no direct path leads to is a case of a switch, or a handler of exceptions. It starts
 * with the types that all indirect jumps have, but with no numbers, since more jumps may be found.
 */
static void enter_from_anywhere(const struct flow *flow, struct block *block)
{
    struct registers now = {0};
    for (size_t reg = 0; reg < PD_GENERAL_REGISTERS; reg++) {
        struct pd_contents known = flow->blocks.items->entry.in[reg];
        now.in[reg] = known.base == PD_NUMBER ? PD_ANYTHING : known;
    }
    reach(flow, block, &now);
}

/* Returns false if it does not settle. */
static bool run(const struct flow *flow)
{
    struct block *first = flow->blocks.items + 1, *end = flow->blocks.items + flow->blocks.count;
    enter_from_anywhere(flow, first);
    for (int pass = 0; pass < MOST_PASSES; pass++) {
        bool has_run = false;
        for (struct block *block = first; block < end; block++) {
            if (!block->is_reached && flow->operands->items[block->first].before == NONE_BEFORE)
                enter_from_anywhere(flow, block);
            has_run |= block->is_pending;
            if (block->is_pending)
                run_block(flow, block);
        }
        if (!has_run)
            return true;
    }
    return false;
}

static void note_before(const struct flow *flow, struct pd_operand *operand, uint32_t number)
{
    const struct pd_operand *all = flow->operands->items, *new = &all[number];
    if (operand->before == NONE_BEFORE) {
        operand->before = number;
    } else if (operand->before != PD_SEVERAL_BEFORE) {
        const struct pd_operand *old = &all[operand->before];
        if (old->effect.accesses != new->effect.accesses || !pd_same_text(old->type, new->type) ||
            !pd_same_text(old->member, new->member))
            operand->before = PD_SEVERAL_BEFORE;
    }
}

/* After a call, it was the callee's last instruction that ran before. */
static void find_those_before(const struct flow *flow)
{
    struct pd_operand *all = flow->operands->items;
    bool is_cut_off = false;
    VEC_FOREACH (operand, flow->operands)
        operand->before = operand == all ? PD_SEVERAL_BEFORE : NONE_BEFORE;
    for (uint32_t i = 0, target; i < flow->steps.count; i++) {
        const struct pd_effect *effect = &all[i].effect;
        if (is_cut_off && !flow->steps.items[i].block)
            continue;
        uint32_t cause = i - (i && is_jump(effect) && !effect->flow.never_continues &&
                              all[i - 1].effect.is_comparison && !flow->steps.items[i].block);
        is_cut_off = effect->flow.never_continues;
        if (find_target(flow, effect, &target))
            note_before(flow, &all[target], cause);
        if (i + 1 < flow->steps.count && effect->flow.is_call)
            all[i + 1].before = PD_SEVERAL_BEFORE;
        else if (i + 1 < flow->steps.count && !is_cut_off)
            note_before(flow, &all[i + 1], cause);
    }
}

perfdata_error *pd_follow_pointers(struct pd_variables *variables, const pd_variable_list *locals,
                                   const struct pd_function_code *code, pd_operands *operands)
{
    AUTO(free_flow) struct flow flow = {variables, locals, code, operands, code->is_arm64 ? 31 : 7};
    operands->count = 0;
    TRY(decode(&flow));
    if (!operands->count)
        return NULL;
    TRY(find_blocks(&flow));
    TRY(link_variables(&flow));
    find_those_before(&flow); /* for now, only whether there are any */
    if (!run(&flow))
        VEC_FOREACH (operand, operands)
            operand->text = operand->type = operand->member = NULL;
    find_those_before(&flow);
    VEC_FOREACH (operand, operands)
        if (operand->before == NONE_BEFORE)
            operand->before = PD_SEVERAL_BEFORE;
    return NULL;
}
