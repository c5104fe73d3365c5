/* A kernel module that spins for as many turns as are written to its parameter. It is built once
 * for each NAME. */
#include <linux/module.h>

#define JOIN(a, b) a##b
#define NAMED(name, rest) JOIN(name, rest)

static volatile unsigned long sink;

static __always_inline void stir(unsigned long turn)
{
    sink = sink * 31 + turn; /* the hot line */
}

/* In a section of its own, which the kernel lays out after .text. */
static noinline __section(".text.unlikely") void NAMED(NAME, _spin)(unsigned long turns)
{
    while (turns--)
        stir(turns);
}

static int NAMED(NAME, _set)(const char *text, const struct kernel_param *parameter)
{
    NAMED(NAME, _spin)(simple_strtoul(text, NULL, 10));
    return sink == 1;
}

static const struct kernel_param_ops operations = {.set = NAMED(NAME, _set)};
module_param_cb(turns, &operations, NULL, 0200);
MODULE_DESCRIPTION("Spins on request");
MODULE_LICENSE("Unspecified");
