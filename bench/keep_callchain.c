/* Preloaded into perf by bench/stacks. With --call-graph dwarf, perf tells the kernel to leave out
 * the user frames of its callchain. This takes that back, so that each sample has both stacks. */
#include <dlfcn.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <sys/syscall.h>

long syscall(long number, ...);

long syscall(long number, ...)
{
    long (*next)(long, ...) = dlsym(RTLD_NEXT, "syscall");
    void *words[6];
    va_list arguments;
    va_start(arguments, number);
    for (int i = 0; i < 6; i++)
        words[i] = va_arg(arguments, void *);
    va_end(arguments);
    if (number == SYS_perf_event_open)
        ((struct perf_event_attr *)words[0])->exclude_callchain_user = 0;
    return next(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}
