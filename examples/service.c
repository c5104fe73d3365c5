/* The service of doc/guide.md. It answers requests, while another thread saves their log. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { REQUESTS = 2000 };

struct answer {
    struct answer *next;
    char text[8000];
};

static struct answer *cache;
static pthread_mutex_t log_lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned log_size;

static void *save_log(void *unused)
{
    while (!usleep(30000)) {
        pthread_mutex_lock(&log_lock);
        usleep(20000); /* stands for a slow disk */
        pthread_mutex_unlock(&log_lock);
    }
    return unused;
}

static unsigned render(unsigned seed)
{
    for (int i = 0; i < 150000; i++)
        seed = seed * 1103515245 + (seed >> 7);
    return seed;
}

static void remember(unsigned page)
{
    struct answer *answer = malloc(sizeof *answer);
    if (!answer)
        abort();
    memset(answer->text, (int)page, sizeof answer->text);
    answer->next = cache;
    cache = answer;
}

static void log_request(void)
{
    pthread_mutex_lock(&log_lock);
    log_size++;
    pthread_mutex_unlock(&log_lock);
}

__attribute__((noinline)) static unsigned handle_request(unsigned number)
{
    unsigned page = render(number);
    remember(page);
    log_request();
    return page;
}

int main(void)
{
    pthread_t saver;
    unsigned sum = 0;
    if (pthread_create(&saver, NULL, save_log, NULL))
        return 1;
    for (unsigned number = 0; number < REQUESTS; number++)
        sum += handle_request(number);
    printf("%u requests, %08x, %02hhx\n", log_size, sum, cache->text[sum % sizeof cache->text]);
    return 0;
}
