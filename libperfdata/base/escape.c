#include "base/escape.h"

#include <string.h>
#include <unictype.h>
#include <unistr.h>
#include <uniwidth.h>

enum syntax { PLAIN, ENTITIES, BACKSLASHES, JSON, JSON_IN_PAGE };

static bool is_hidden(ucs4_t character)
{
    enum { LINE_SEPARATOR = 0x2028, PARAGRAPH_SEPARATOR = 0x2029 };
    return uc_is_cntrl(character) || uc_is_property_bidi_control(character) ||
           uc_is_property_not_a_character(character) || character == LINE_SEPARATOR ||
           character == PARAGRAPH_SEPARATOR;
}

static void put_json_escape(FILE *out, ucs4_t character)
{
    uint16_t units[2];
    for (int i = 0, count = u16_uctomb(units, character, 2); i < count; i++)
        fprintf(out, "\\u%04x", units[i]);
}

/* Writes a reserved or a hidden character. */
static void spell(FILE *out, const uint8_t *bytes, int size, ucs4_t character, bool is_reserved,
                  enum syntax syntax)
{
    if (is_reserved && syntax == ENTITIES)
        fprintf(out, "&#%u;", character);
    else if (is_reserved && (syntax == BACKSLASHES || syntax == JSON))
        fprintf(out, "\\%c", *bytes);
    else if (syntax == JSON || (syntax == JSON_IN_PAGE && is_reserved))
        put_json_escape(out, character);
    else
        for (int i = 0; i < size; i++)
            fprintf(out, "%s\\x%02x", syntax == JSON_IN_PAGE ? "\\" : "", bytes[i]);
}

static size_t put(FILE *out, const char *text, const char *reserved, enum syntax syntax)
{
    size_t width = 0;
    uint64_t is_plain[4] = {UINT64_MAX << ' ', UINT64_MAX >> 1}; /* a bit for each byte */
    for (const uint8_t *at = (const uint8_t *)reserved; *at; at++)
        is_plain[*at / 64] &= ~(UINT64_C(1) << *at % 64);
    for (const uint8_t *at = (const uint8_t *)text; *at;) {
        size_t plain = 0;
        while (is_plain[at[plain] / 64] >> at[plain] % 64 & 1)
            plain++;
        if (out)
            fwrite_unlocked(at, 1, plain, out);
        width += plain;
        if (!*(at += plain))
            break;
        ucs4_t character = 0xfffd;
        int size = u8_strmbtouc(&character, at);
        bool is_reserved = *at >= ' ' && *at <= '~', shown = size > 1 && !is_hidden(character);
        size = size < 0 ? 1 : size;
        if (out && shown)
            fwrite_unlocked(at, 1, size, out);
        else if (out)
            spell(out, at, size, character, is_reserved, syntax);
        width += shown ? (size_t)uc_width(character, "UTF-8") : size * strlen("\\xNN");
        at += size;
    }
    return width;
}

size_t pd_put_plain(FILE *out, const char *text, const char *reserved)
{
    return put(out, text, reserved, PLAIN);
}

const char *pd_end_that_fits(const char *text, size_t columns)
{
    for (size_t width = pd_put_plain(NULL, text, ""); width > columns;) {
        char letter[8] = "";
        int size = u8_strmblen((const uint8_t *)text);
        memcpy(letter, text, size < 1 ? 1 : size);
        text += strlen(letter);
        width -= pd_put_plain(NULL, letter, "");
    }
    return text;
}

void pd_put_markup(FILE *out, const char *text)
{
    put(out, text, "<>&\"'", ENTITIES);
}

void pd_put_markdown_text(FILE *out, const char *text)
{
    put(out, text, "\\`*_[]<>&|~#@$", BACKSLASHES);
}

/* A span is fenced by more backticks than any run in it, and loses one blank at each end. */
void pd_put_markdown_code(FILE *out, const char *text, bool in_table)
{
    size_t longest = 0;
    for (const char *at = text; (at = strchr(at, '`')); at += strspn(at, "`"))
        longest = strspn(at, "`") > longest ? strspn(at, "`") : longest;
    const char *padding = longest || !*text ? " " : "";
    for (size_t i = 0; i <= longest; i++)
        fputc('`', out);
    fputs(padding, out);
    put(out, text, in_table ? "|" : "", BACKSLASHES);
    fputs(padding, out);
    for (size_t i = 0; i <= longest; i++)
        fputc('`', out);
}

void pd_put_json_string(FILE *out, const char *text, bool is_for_page)
{
    putc_unlocked('"', out);
    put(out, text, is_for_page ? "\"\\<" : "\"\\", is_for_page ? JSON_IN_PAGE : JSON);
    putc_unlocked('"', out);
}

void pd_put_shell_word(FILE *out, const char *word)
{
    static const char plain[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-+=.,/:@%";
    bool is_quoted = !*word || word[strspn(word, plain)];
    fputs(is_quoted ? " '" : " ", out);
    for (; *word; word++)
        *word == '\'' ? fputs("'\\''", out) : fputc(*word, out);
    fputs(is_quoted ? "'" : "", out);
}
