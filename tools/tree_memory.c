#include "tree_memory.h"

#include "cli.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

enum { MOST_PROCESSES = 4096 };

struct tree {
    pid_t pids[MOST_PROCESSES];
    size_t count;
};

/* NULL if the process has ended. */
static FILE *open_in_proc(pid_t pid, const char *name)
{
    char path[NAME_MAX + 64];
    snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
    return fopen(path, "re");
}

static void add_children(struct tree *tree, pid_t pid)
{
    char name[NAME_MAX + 32], word[16];
    snprintf(name, sizeof name, "/proc/%d/task", pid);
    DIR *threads = opendir(name);
    for (struct dirent *thread; threads && (thread = readdir(threads));) {
        snprintf(name, sizeof name, "task/%s/children", thread->d_name);
        FILE *file = *thread->d_name == '.' ? NULL : open_in_proc(pid, name);
        while (file && tree->count < MOST_PROCESSES && fscanf(file, "%15s", word) == 1)
            tree->pids[tree->count++] = (pid_t)strtol(word, NULL, 10);
        if (file)
            fclose(file);
    }
    if (threads)
        closedir(threads);
}

/* The sum of the lines of a file that start with these names, in bytes. */
static uint64_t read_sizes(pid_t pid, const char *file_name, const char *first, const char *second)
{
    char line[256];
    uint64_t sum = 0;
    FILE *file = open_in_proc(pid, file_name);
    while (file && fgets(line, sizeof line, file))
        if (!strncmp(line, first, strlen(first)) || !strncmp(line, second, strlen(second)))
            sum += 1024 * strtoull(strchr(line, ':') + 1, NULL, 10);
    if (file)
        fclose(file);
    return sum;
}

/* To tell shared pages the kernel walks a process's page tables, so that is asked for last. The
 * processes of one command mostly map the same files. */
uint64_t tree_memory(pid_t root, uint64_t known)
{
    static struct tree tree;
    uint64_t sum = 0, largest = 0, files = 0;
    tree.pids[0] = root;
    tree.count = 1;
    for (size_t i = 0; i < tree.count; i++)
        add_children(&tree, tree.pids[i]);
    for (size_t i = 0; tree.count > 1 && i < tree.count; i++) {
        uint64_t own = read_sizes(tree.pids[i], "status", "RssAnon:", "RssShmem:");
        files = MAX(files, read_sizes(tree.pids[i], "status", "RssFile:", "RssFile:"));
        largest = MAX(largest, own);
        sum += own;
    }
    if (sum + files <= known || sum - largest <= (largest + files) / 50)
        return 0;
    sum = files;
    for (size_t i = 0; i < tree.count; i++)
        sum += read_sizes(tree.pids[i], "smaps_rollup", "Pss_Anon:", "Pss_Shmem:");
    return sum;
}
