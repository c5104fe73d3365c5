/* The program of the bundled recording. It uses no C library, so that its own file names every
 * frame on any machine. */
#define STEP __attribute__((noinline)) static unsigned

enum { COUNT = 2000, ROUNDS = 60 };
static unsigned numbers[COUNT];

static inline __attribute__((always_inline)) unsigned next_random(unsigned state)
{
    for (int i = 0; i < 50; i++)
        state = state * state + 12345 + (state >> 16);
    return state;
}

STEP generate(unsigned seed)
{
    for (int i = 0; i < COUNT; i++)
        numbers[i] = seed = next_random(seed + i);
    return seed;
}

STEP insert(int last)
{
    unsigned number = numbers[last];
    for (; last && numbers[last - 1] > number; last--)
        numbers[last] = numbers[last - 1];
    return numbers[last] = number;
}

STEP sort(void)
{
    unsigned sum = 0;
    for (int i = 1; i < COUNT; i++)
        sum += insert(i);
    return sum;
}

STEP fibonacci(unsigned n)
{
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

int main(void)
{
    unsigned result = 1;
    for (int round = 0; round < ROUNDS; round++) {
        result += generate(result);
        result += sort() + fibonacci(24 + result % 2);
    }
    return 0;
}

/* Ends the chain of frame pointers, calls main and exits. */
__asm__(".globl _start\n.type _start, @function\n_start:\n"
        "xor %ebp, %ebp\ncall main\nmov %eax, %edi\nmov $60, %eax\nsyscall\n"
        ".size _start, . - _start");
