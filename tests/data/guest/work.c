/* What the guest runs: `work probe NAME`, `work calls` or `work naps`. */
#include <bpf/libbpf.h>
#include <pthread.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Attaches one BPF program for good. */
static int probe(const char *name)
{
    struct bpf_object *object = bpf_object__open("/probes.o");
    struct bpf_program *program = bpf_object__find_program_by_name(object, name), *other;
    bpf_object__for_each_program(other, object) bpf_program__set_autoload(other, other == program);
    if (bpf_object__load(object) || !bpf_program__attach(program))
        return 1;
    return fork() ? 0 : pause();
}

static int calls(void)
{
    for (int i = 0; i < 100000; i++) {
        syscall(SYS_getppid);
        syscall(SYS_getuid);
    }
    return 0;
}

static void nap(long depth)
{
    if (depth)
        nap(depth - 1);
    else
        usleep(100000);
}

static void *deep_napper(void *unused)
{
    nap(60);
    return unused;
}

static int naps(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, deep_napper, NULL);
    nap(3);
    return pthread_join(thread, NULL);
}

int main(int count, char **words)
{
    if (count > 2)
        return probe(words[2]);
    return strcmp(words[1], "calls") ? naps() : calls();
}
