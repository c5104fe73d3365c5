/* A program without a C library that has one of each kind of frame. make-snapshots steps through
 * it. */
#define APART __attribute__((noipa))

int imported(int);
void restorer(void);

static volatile int sink;

APART int leaf(int n)
{
    return n * 3 + sink;
}

APART int recursive(int n)
{
    if (n)
        sink = recursive(n - 1);
    return leaf(n) + 1;
}

/* On x86 the address of this frame is an expression. */
APART int realigned(int n)
{
    volatile char aligned[64] __attribute__((aligned(64))), varying[n];
    aligned[0] = varying[0] = 1;
    return leaf(aligned[0]) + varying[0];
}

APART int calls_stub(int n)
{
    return imported(n) + imported(n + 1);
}

APART int tail_calls(int n)
{
    return leaf(n + 1);
}

/* The debugger sends a signal at its first instruction. */
APART int interrupted(int n)
{
    return n + sink;
}

APART void handler(int number)
{
    sink = leaf(number) + 1;
}

APART int run(void)
{
    return recursive(2) + realigned(24) + calls_stub(1) + tail_calls(2) + interrupted(3) + 1;
}

/* The kernel's struct sigaction, with SA_RESTORER and SA_SIGINFO. */
const struct {
    void (*handler)(int);
    unsigned long flags;
    void (*restorer)(void);
    unsigned long long mask;
} action = {handler, 0x04000004, restorer, 0};
