#include "terminal.h"

#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <unistr.h>

size_t terminal_width(FILE *stream)
{
    struct winsize size;
    if (!isatty(fileno(stream)))
        return 0;
    return !ioctl(fileno(stream), TIOCGWINSZ, &size) && size.ws_col ? size.ws_col : 80;
}

size_t put_clipped(const char *text, size_t room)
{
    if (pd_end_that_fits(text, room) == text)
        return put_visible(stdout, text);
    return room < 4 ? 0 : printf("...") + put_visible(stdout, pd_end_that_fits(text, room - 3));
}

size_t put_start(const char *text, size_t room)
{
    if (put_visible(NULL, text) <= room)
        return put_visible(stdout, text);
    size_t used = 0;
    for (int size; (size = u8_strmblen((const uint8_t *)text)) > 0; text += size) {
        char letter[8] = "";
        memcpy(letter, text, size);
        if (used + put_visible(NULL, letter) + 3 > room)
            break;
        used += put_visible(stdout, letter);
    }
    return room < 4 ? 0 : used + printf("...");
}
