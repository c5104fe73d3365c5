#include "export/trace_expression.h"

#include "base/text.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>

enum { DEEPEST = 100, LONGEST_TEXT = 8192, LONGEST_WORD = 64 };

static const struct pd_trace_value unknown = {0};

static struct pd_trace_value number(uint64_t value)
{
    return (struct pd_trace_value){.kind = PD_TRACE_NUMBER, .number = value};
}

static struct pd_trace_value text(const char *value)
{
    return (struct pd_trace_value){.kind = PD_TRACE_TEXT, .text = value};
}

static char peek(struct pd_trace_reader *reader)
{
    reader->at += strspn(reader->at, " \t\n");
    return reader->failed ? '\0' : *reader->at;
}

bool pd_trace_accept(struct pd_trace_reader *reader, const char *token)
{
    bool found = peek(reader) && pd_starts_with(reader->at, token);
    reader->at += found ? strlen(token) : 0;
    return found;
}

static void expect(struct pd_trace_reader *reader, const char *token)
{
    reader->failed |= !pd_trace_accept(reader, token);
}

void pd_trace_append(struct pd_trace_reader *reader, const char **start, const char *format, ...)
{
    char joined[LONGEST_TEXT];
    size_t length = (size_t)snprintf(joined, sizeof joined, "%s", *start);
    va_list args;
    va_start(args, format);
    if (length < sizeof joined)
        length += (size_t)vsnprintf(joined + length, sizeof joined - length, format, args);
    va_end(args);
    if ((reader->failed |= length >= sizeof joined))
        return;
    const char *copy = pd_arena_copy(reader->arena, joined, length);
    reader->failed = reader->lacked_memory = !copy;
    *start = copy ?: "";
}

struct word {
    char text[LONGEST_WORD];
};

static struct word read_word(struct pd_trace_reader *reader)
{
    struct word word = {""};
    peek(reader);
    for (size_t i = 0;
         i + 1 < LONGEST_WORD && (isalnum((unsigned char)*reader->at) || *reader->at == '_'); i++)
        word.text[i] = *reader->at++;
    return word;
}

/* Neighbouring literals are one. */
static struct pd_trace_value read_literal(struct pd_trace_reader *reader, char quote)
{
    char letters[LONGEST_TEXT];
    size_t length = 0;
    while (peek(reader) == quote) {
        for (reader->at++; *reader->at && *reader->at != quote && length < sizeof letters;) {
            bool is_escaped = *reader->at == '\\' && reader->at[1];
            char letter = reader->at[is_escaped];
            letters[length++] = is_escaped && (letter == 'n' || letter == 't') ? ' ' : letter;
            reader->at += 1 + is_escaped;
        }
        reader->failed |= *reader->at != quote;
        reader->at += !reader->failed;
    }
    const char *value = "";
    pd_trace_append(reader, &value, "%.*s", (int)length, letters);
    return quote == '"' ? text(value) : number((unsigned char)*value);
}

static struct pd_trace_value value_of(json_object *json)
{
    switch (json_object_get_type(json)) {
    case json_type_int:
        return number(json_object_get_int64(json));
    case json_type_string:
        return text(json_object_get_string(json));
    case json_type_array:
        return (struct pd_trace_value){.kind = PD_TRACE_ARRAY, .array = json};
    default:
        return unknown;
    }
}

static struct pd_trace_value read_field(struct pd_trace_reader *reader)
{
    struct word name = read_word(reader);
    return value_of(json_object_object_get(reader->fields, name.text));
}

static struct pd_trace_value item_of(struct pd_trace_value array, uint64_t index)
{
    if (array.kind == PD_TRACE_TEXT)
        return number(index < strlen(array.text) ? (unsigned char)array.text[index] : 0);
    return array.kind == PD_TRACE_ARRAY && index < json_object_array_length(array.array)
               ? value_of(json_object_array_get_idx(array.array, index))
               : unknown;
}

const char *pd_trace_join(struct pd_trace_reader *reader, struct pd_trace_value array,
                          uint64_t count, bool in_hex, const char *separator)
{
    const char *joined = "";
    for (uint64_t i = 0; i < count && !reader->failed; i++) {
        struct pd_trace_value item = item_of(array, i);
        reader->failed = !item.kind;
        pd_trace_append(reader, &joined, "%s", i ? separator : "");
        pd_trace_append(reader, &joined, in_hex ? "%02llx" : "%llu",
                        (unsigned long long)item.number);
    }
    return joined;
}

/* The rest of __print_flags() or __print_symbolic(): pairs of a number and a name. */
static struct pd_trace_value read_names(struct pd_trace_reader *reader, struct pd_trace_value value,
                                        const char *separator)
{
    const char *names = "";
    uint64_t rest = value.number;
    while (pd_trace_accept(reader, ",") && pd_trace_accept(reader, "{")) {
        if (pd_trace_accept(reader, "}"))
            continue;
        struct pd_trace_value mask = pd_trace_evaluate(reader);
        expect(reader, ",");
        struct pd_trace_value name = pd_trace_evaluate(reader);
        expect(reader, "}");
        bool fits = separator ? mask.number && (rest & mask.number) == mask.number
                              : !*names && rest == mask.number;
        if (fits && mask.kind == PD_TRACE_NUMBER && name.text) {
            pd_trace_append(reader, &names, "%s%s", *names ? separator : "", name.text);
            rest &= ~mask.number;
        }
    }
    if (separator ? rest != 0 : !*names)
        pd_trace_append(reader, &names, "%s0x%llx", *names ? separator : "",
                        (unsigned long long)rest);
    return value.kind == PD_TRACE_NUMBER ? text(names) : unknown;
}

static struct pd_trace_value read_argument(struct pd_trace_reader *reader)
{
    expect(reader, ",");
    return pd_trace_evaluate(reader);
}

static struct pd_trace_value read_call(struct pd_trace_reader *reader, const char *name)
{
    if (pd_starts_with(name, "__get_")) {
        struct pd_trace_value field = read_field(reader);
        if (pd_ends_with(name, "_len"))
            return field.array ? number(json_object_array_length(field.array)) : unknown;
        return pd_ends_with(name, "mask") ? unknown : field;
    }
    struct pd_trace_value first = pd_trace_evaluate(reader);
    if (pd_starts_with(name, "__print_flags"))
        return read_names(reader, first, read_argument(reader).text ?: "");
    if (pd_starts_with(name, "__print_symbolic"))
        return read_names(reader, first, NULL);
    if (pd_starts_with(name, "__print_hex"))
        return text(pd_trace_join(reader, first, read_argument(reader).number, true,
                                  pd_ends_with(name, "_str") ? "" : " "));
    while (peek(reader) == ',')
        read_argument(reader);
    return !strcmp(name, "__builtin_expect") ? first : unknown;
}

static const struct type {
    const char *word;
    unsigned bits; /* 0 leaves them */
    bool is_unsigned;
} types[] = {
    {"unsigned", 0, true}, {"signed"},    {"const"},       {"__force"},       {"int", 32},
    {"long", 64},          {"short", 16}, {"char", 8},     {"bool", 8},       {"void", 64},
    {"struct", 64},        {"enum", 32},  {"u8", 8, true}, {"u16", 16, true}, {"u32", 32, true},
    {"u64", 64},           {"s8", 8},     {"s16", 16},     {"s32", 32},       {"s64", 64},
};

/* After an opening bracket. If no cast follows, it returns false and reads nothing. */
static bool read_cast(struct pd_trace_reader *reader, struct type *cast)
{
    const char *start = reader->at;
    bool is_type = false;
    for (struct word word; *(word = read_word(reader)).text;) {
        const char *plain =
            word.text + (pd_starts_with(word.text, "__") && word.text[2] != 'f' ? 2 : 0);
        is_type |= pd_ends_with(word.text, "_t");
        for (size_t i = 0; i < COUNT_OF(types); i++) {
            if (!strcmp(plain, types[i].word)) {
                is_type = true;
                cast->bits = cast->bits && types[i].bits == 32 ? cast->bits : types[i].bits ?: cast->bits;
                cast->is_unsigned |= types[i].is_unsigned;
            }
        }
    }
    while (is_type && pd_trace_accept(reader, "*"))
        cast->bits = 64;
    if (is_type && pd_trace_accept(reader, ")"))
        return true;
    reader->at = start;
    return false;
}

static struct pd_trace_value convert(struct pd_trace_value value, struct type cast)
{
    unsigned unused = 64 - (cast.bits ?: cast.is_unsigned ? 32 : 64);
    value.number <<= unused;
    value.number =
        cast.is_unsigned ? value.number >> unused : (uint64_t)((int64_t)value.number >> unused);
    return value;
}

static struct pd_trace_value read_primary(struct pd_trace_reader *reader)
{
    char next = peek(reader);
    if (next == '"' || next == '\'')
        return read_literal(reader, next);
    if (pd_trace_accept(reader, "REC->") || pd_trace_accept(reader, "(REC)->"))
        return read_field(reader);
    struct pd_trace_value value = unknown;
    struct word word = read_word(reader);
    if (isdigit((unsigned char)next))
        return number(strtoull(word.text, NULL, 0));
    reader->failed |= !*word.text && next != '(';
    if (pd_trace_accept(reader, "(")) {
        value = *word.text ? read_call(reader, word.text) : pd_trace_evaluate(reader);
        expect(reader, ")");
    }
    return value;
}

static struct pd_trace_value read_operand(struct pd_trace_reader *reader)
{
    struct pd_trace_value value = unknown;
    struct type cast = {0};
    char sign = peek(reader);
    const char *start = reader->at;
    if ((reader->failed |= ++reader->depth > DEEPEST))
        return unknown;
    if (sign && strchr("-+~!", sign)) {
        reader->at++;
        value = read_operand(reader);
        value.number = sign == '-'   ? -value.number
                       : sign == '~' ? ~value.number
                       : sign == '!' ? !value.number
                                     : value.number;
    } else if (pd_trace_accept(reader, "(") && read_cast(reader, &cast)) {
        value = convert(read_operand(reader), cast);
    } else {
        reader->at = start;
        for (value = read_primary(reader); pd_trace_accept(reader, "["); expect(reader, "]"))
            value = item_of(value, pd_trace_evaluate(reader).number);
    }
    reader->depth--;
    return value;
}

/* Those of two letters come first. */
enum operation {
    OR,
    AND,
    EQUAL,
    UNEQUAL,
    AT_MOST,
    AT_LEAST,
    LEFT,
    RIGHT,
    BIT_OR,
    BIT_XOR,
    BIT_AND,
    LESS,
    MORE,
    PLUS,
    MINUS,
    TIMES,
    OVER,
    MODULO,
    OPERATIONS
};
static const struct {
    const char *token;
    int precedence;
} operations[OPERATIONS] = {{"||", 1}, {"&&", 2}, {"==", 6}, {"!=", 6}, {"<=", 7}, {">=", 7},
                            {"<<", 8}, {">>", 8}, {"|", 3},  {"^", 4},  {"&", 5},  {"<", 7},
                            {">", 7},  {"+", 9},  {"-", 9},  {"*", 10}, {"/", 10}, {"%", 10}};

static struct pd_trace_value operate(enum operation operation, struct pd_trace_value left,
                                     struct pd_trace_value right)
{
    uint64_t a = left.number, b = right.number;
    int64_t x = (int64_t)a, y = (int64_t)b;
    if (left.kind != PD_TRACE_NUMBER || right.kind != PD_TRACE_NUMBER ||
        (operation >= OVER && y <= 0))
        return unknown;
    const uint64_t results[OPERATIONS] = {
        [OR] = a || b,          [AND] = a && b,           [EQUAL] = a == b,
        [UNEQUAL] = a != b,     [AT_MOST] = x <= y,       [AT_LEAST] = x >= y,
        [LEFT] = a << b % 64,   [RIGHT] = a >> b % 64,    [BIT_OR] = a | b,
        [BIT_XOR] = a ^ b,      [BIT_AND] = a & b,        [LESS] = x<y, [MORE] = x> y,
        [PLUS] = a + b,         [MINUS] = a - b,          [TIMES] = a * b,
        [OVER] = x / MAX(y, 1), [MODULO] = x % MAX(y, 1),
    };
    return number(results[operation]);
}

static struct pd_trace_value read_operations(struct pd_trace_reader *reader, int least_precedence)
{
    struct pd_trace_value value = read_operand(reader);
    while (peek(reader)) {
        enum operation operation = 0;
        while (operation < OPERATIONS && !pd_starts_with(reader->at, operations[operation].token))
            operation++;
        if (operation == OPERATIONS || operations[operation].precedence < least_precedence)
            break;
        reader->at += strlen(operations[operation].token);
        value = operate(operation, value,
                        read_operations(reader, operations[operation].precedence + 1));
    }
    return value;
}

struct pd_trace_value pd_trace_evaluate(struct pd_trace_reader *reader)
{
    struct pd_trace_value condition = read_operations(reader, 0);
    if (!pd_trace_accept(reader, "?"))
        return condition;
    reader->depth++;
    struct pd_trace_value yes = pd_trace_evaluate(reader);
    expect(reader, ":");
    struct pd_trace_value no = pd_trace_evaluate(reader);
    reader->depth--;
    return !condition.kind                                         ? unknown
           : condition.kind != PD_TRACE_NUMBER || condition.number ? yes
                                                                   : no;
}
