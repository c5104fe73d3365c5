#include "terminal.h"

#include <stdbool.h>
#include <sys/ioctl.h>
#include <unictype.h>
#include <unistd.h>
#include <unistr.h>
#include <uniwidth.h>

size_t put_visible(FILE *out, const char *text)
{
    size_t width = 0;
    for (const uint8_t *at = (const uint8_t *)text; *at;) {
        size_t plain = 0;
        while (at[plain] >= ' ' && at[plain] <= '~')
            plain++;
        if (out)
            fwrite_unlocked(at, 1, plain, out);
        width += plain;
        at += plain;
        if (!*at)
            break;
        ucs4_t character = *at;
        int size = *at < 0x80 ? 1 : u8_strmbtouc(&character, at);
        bool hidden = size < 0 || uc_is_cntrl(character) || uc_is_property_bidi_control(character);
        if (hidden) {
            if (out)
                fprintf(out, "\\x%02x", *at);
            width += 4;
            at++;
            continue;
        }
        if (out)
            fwrite_unlocked(at, 1, size, out);
        width += uc_width(character, "UTF-8");
        at += size;
    }
    return width;
}

size_t terminal_width(FILE *stream)
{
    struct winsize size;
    if (!isatty(fileno(stream)))
        return 0;
    return !ioctl(fileno(stream), TIOCGWINSZ, &size) && size.ws_col ? size.ws_col : 80;
}
