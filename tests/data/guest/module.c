/* A kernel module that spins for as many turns as are written to its parameter. make-guest builds
 * it once for each NAME, and adds the lines that need the kernel's headers. */
#define JOIN(a, b) a##b
#define NAMED(name, rest) JOIN(name, rest)

struct kernel_param;
unsigned long simple_strtoul(const char *text, char **end, unsigned base);
static volatile unsigned long sink;

__attribute__((__always_inline__)) static inline void stir(unsigned long turn)
{
    sink = sink * 31 + turn; /* the hot line */
}

/* In a section of its own, which the kernel lays out after .text. */
__attribute__((__noinline__, section(".text.unlikely"))) static void NAMED(NAME, _spin)(long turns)
{
    while (turns--)
        stir(turns);
}

static int NAMED(NAME, _set)(const char *text, const struct kernel_param *parameter)
{
    NAMED(NAME, _spin)((long)simple_strtoul(text, 0, 10));
    return sink == 1;
}
