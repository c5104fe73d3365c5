/* BPF programs that spin in functions that getppid() and getuid() call. Each is entered through a
 * trampoline. */
#define SECTION(name) __attribute__((section(name), used))

volatile unsigned long sink;

static inline __attribute__((always_inline)) int spin(void)
{
    for (int i = 0; i < 300; i++)
        sink += i;
    return 0;
}

SECTION("fentry/__task_pid_nr_ns") int before(void *context)
{
    return spin();
}

SECTION("fentry/from_kuid_munged") int during(void *context)
{
    return spin();
}

SECTION("license") char licence[] = "";
