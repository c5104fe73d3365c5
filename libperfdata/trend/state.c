#include "trend/state.h"

#include <stdarg.h>

perfdata_error *pd_trend_note(perfdata_trend *trend, const char *format, ...)
{
    char text[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    const char *note = pd_valid_text(&trend->arena, text, strlen(text));
    TRY_ALLOC(note);
    return VEC_PUSH(&trend->notes, note);
}
