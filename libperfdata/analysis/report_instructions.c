/* A function's instructions, each with its cost, its line and where it goes. It disassembles only
 * the stored code of the functions that were asked for. */
#include "analysis/parts.h"
#include "analysis/report_source.h"
#include "base/sort.h"
#include "symbols/demangle.h"

#include <inttypes.h>

struct writer {
    struct pd_parts parts;
    struct pd_strings paths;
    VEC(pd_source_lines) sources; /* by the number of a path, less 1 */

    /* Of the part that is being written. */
    const struct pd_part *part;
    struct pd_map exits;      /* by distance and whether it is a slot */
    VEC(const char *) chains; /* by scope */
};

static void free_writer(struct writer *writer)
{
    pd_parts_free(&writer->parts);
    pd_strings_free(&writer->paths);
    VEC_FOREACH (lines, &writer->sources)
        VEC_FREE(lines);
    VEC_FREE(&writer->sources);
    pd_map_free(&writer->exits);
    VEC_FREE(&writer->chains);
}

/* NULL when memory runs out. */
static const char *display_name(struct pd_report *report, struct pd_raw_name name)
{
    const char *text =
        pd_demangle(&report->arena, name.text, MIN(name.mangling, (uint8_t)PD_MANGLING_NONE));
    if (text && !report->options.full_names)
        text = pd_shorten_symbol(&report->arena, name.text, text);
    return text ? pd_valid_text(&report->arena, text, strlen(text)) : NULL;
}

static perfdata_error *start_part(struct writer *writer, const struct pd_part *part)
{
    struct pd_report *report = writer->parts.report;
    writer->part = part;
    writer->chains.count = 0;
    pd_map_free(&writer->exits);
    VEC_FOREACH (exit, &part->excerpt.exits)
        TRY(pd_map_add_pointer(&writer->exits, exit->distance << 1 | exit->is_slot, exit));
    TRY(VEC_EXTEND(&writer->chains, part->excerpt.scopes.count));
    for (size_t i = 1; i < part->excerpt.scopes.count; i++) {
        const struct pd_scope *scope = &part->excerpt.scopes.items[i];
        const char *callee = display_name(report, scope->function);
        TRY_ALLOC(callee);
        TRY_ALLOC(writer->chains.items[i] =
                      pd_extend_chain(&report->arena, writer->chains.items[scope->parent], callee,
                                      scope->call_file, scope->call_line));
    }
    return NULL;
}

/* As objdump writes it: `call 1030 <memcpy@plt>`. NULL when memory runs out. */
static const char *text_of(const struct writer *writer, const struct pd_listed *listed)
{
    struct pd_report *report = writer->parts.report;
    struct pd_flow flow = listed->flow;
    const char *text = listed->text;
    if (!flow.has_target)
        return text;
    if (!flow.is_through_slot)
        text = pd_arena_printf(&report->arena, "%s %" PRIx64, text, flow.target);
    uint64_t distance = flow.target - writer->part->address;
    const struct pd_exit *exit =
        pd_map_get_pointer(&writer->exits, distance << 1 | flow.is_through_slot);
    const char *name = exit ? display_name(report, exit->name) : NULL;
    if (!exit && flow.is_call && !distance) /* it calls itself */
        name = report->options.full_names ? writer->part->function : writer->part->short_function;
    if (!text || !name)
        return exit ? NULL : text;
    return exit && exit->offset
               ? pd_arena_printf(&report->arena, "%s <%s+0x%" PRIx64 ">", text, name, exit->offset)
               : pd_arena_printf(&report->arena, "%s <%s>", text, name);
}

static perfdata_error *add_source(struct writer *writer, const char *path,
                                  struct pd_report_row *row)
{
    struct pd_report *report = writer->parts.report;
    uint32_t number;
    TRY(pd_strings_add_valid(&writer->paths, path, &number));
    if (!number)
        return NULL;
    path = pd_strings_get(&writer->paths, number);
    if (number > writer->sources.count) {
        TRY(VEC_EXTEND(&writer->sources, number));
        TRY(pd_read_source_lines(report, writer->part->recording_id, path,
                                 VEC_LAST(&writer->sources)));
    }
    row->source =
        pd_string(pd_source_line(&writer->sources.items[number - 1], pd_integer_of(row->line)));
    TRY_ALLOC(path = pd_arena_copy(&report->arena, path, strlen(path)));
    row->file = pd_string(path);
    return NULL;
}

static perfdata_error *add_row(struct writer *writer, size_t place)
{
    const struct pd_part *part = writer->part;
    const struct pd_listed *listed = &part->listing.items[place];
    struct pd_spot spot = part->spots.items[place];
    size_t spans = VEC_COUNT_UP_TO(&part->excerpt.spans, listed->offset);
    if (spans) {
        const struct pd_line_run *span = &part->excerpt.spans.items[spans - 1];
        spot.file = span->file;
        spot.line = span->line;
        spot.chain = writer->chains.items[span->scope];
    }
    struct pd_report_row row = {
        .cost = spot.cost,
        .function = pd_string(part->function),
        .short_function = pd_string(part->short_function),
        .object = pd_string(part->object),
        .line = pd_nonzero(spot.line),
        .address = pd_integer(part->address + listed->offset),
        .inline_chain = pd_string(spot.chain),
        .operand = pd_string(spot.operand),
        .part = pd_integer(part - writer->parts.list.items + 1),
        .loop_start = PD_INTEGER_IF(listed->ends_loop, listed->flow.target),
        .taken = PD_INTEGER_IF(writer->parts.has_branches, spot.taken),
        .mispredicted = PD_INTEGER_IF(writer->parts.has_predictions, spot.mispredicted),
    };
    if (listed->text) {
        row.instruction = pd_string(text_of(writer, listed));
        TRY_ALLOC(row.instruction.text);
    }
    TRY(add_source(writer, spot.file, &row));
    return VEC_PUSH(&writer->parts.report->rows, row);
}

static int by_cost(const void *first, const void *second)
{
    const struct pd_part *a = first, *b = second;
    return (a->period < b->period) - (a->period > b->period)
               ?: (a->address > b->address) - (a->address < b->address);
}

static int by_address(const void *first, const void *second)
{
    uint64_t a = ((const struct pd_report_row *)first)->address.integer;
    uint64_t b = ((const struct pd_report_row *)second)->address.integer;
    return (a > b) - (a < b);
}

static bool was_met(const struct pd_part *part)
{
    VEC_FOREACH (spot, &part->spots)
        if (spot->cost.total.samples || spot->taken)
            return true;
    return false;
}

static perfdata_error *add_part(struct writer *writer, const struct pd_part *part)
{
    __auto_type rows = &writer->parts.report->rows;
    size_t first = rows->count;
    TRY(start_part(writer, part));
    for (size_t i = 0; i < part->listing.count; i++)
        TRY(add_row(writer, i));
    if (!part->content_id)
        qsort(&rows->items[first], rows->count - first, sizeof *rows->items, by_address);
    return NULL;
}

perfdata_error *pd_report_instructions(struct pd_report *report)
{
    AUTO(free_writer) struct writer writer = {.parts.report = report};
    __auto_type parts = &writer.parts.list;
    const char *name = report->options.function;
    bool has_code = false;
    TRY(pd_find_parts(&writer.parts));
    VEC_FOREACH (part, parts)
        has_code |= part->content_id != 0;
    if (!has_code)
        return pd_error(PERFDATA_ERROR_ARGUMENT, "there is no code of '%s': %s", name,
                        writer.parts.why_no_code ?: "it is hidden, or only a label");
    if (writer.parts.why_no_code)
        TRY(pd_report_warn(report, "some of '%s' has only addresses: %s", name,
                           writer.parts.why_no_code));
    qsort(parts->items, parts->count, sizeof *parts->items, by_cost);
    VEC_FOREACH (part, parts)
        if (was_met(part))
            TRY(add_part(&writer, part));
    return NULL;
}
