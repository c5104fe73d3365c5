/* A program whose waits are known. Three tellers queue for a lock that an auditor holds while it
 * naps, and a customer waits for the last of them. Four workers never get work. Then a reader waits
 * for a writer that computes, and seven files are not found. */
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

enum { TELLERS = 3, WORKERS = 4, MESSAGES = 20, MISSING_FILES = 7, MOST_THREADS = 16 };

static pthread_mutex_t sorted = PTHREAD_MUTEX_INITIALIZER;
static sem_t work, audit_begun, served;
static int messages[2], deposits;

static void nap(long milliseconds)
{
    nanosleep(&(struct timespec){.tv_nsec = milliseconds * 1000000}, NULL);
}

static void check_books(void)
{
    nap(300);
}

static void *auditor(void *unused)
{
    prctl(PR_SET_NAME, "auditor");
    pthread_mutex_lock(&sorted);
    sem_post(&audit_begun);
    check_books();
    pthread_mutex_unlock(&sorted);
    return unused;
}

static void deposit(void)
{
    pthread_mutex_lock(&sorted);
    if (++deposits == TELLERS)
        sem_post(&served);
    pthread_mutex_unlock(&sorted);
}

static void *teller(void *unused)
{
    prctl(PR_SET_NAME, "teller");
    deposit();
    return unused;
}

static void *customer(void *unused)
{
    prctl(PR_SET_NAME, "customer");
    sem_wait(&served);
    return unused;
}

static void *worker(void *unused)
{
    prctl(PR_SET_NAME, "worker");
    sem_wait(&work);
    return unused;
}

static void *reader(void *unused)
{
    char byte;
    prctl(PR_SET_NAME, "reader");
    while (read(messages[0], &byte, 1) == 1)
        ;
    return unused;
}

static void *writer(void *unused)
{
    prctl(PR_SET_NAME, "writer");
    for (int i = 0; i < MESSAGES; i++) {
        for (volatile int turn = 0; turn < 2000000; turn++)
            ;
        if (write(messages[1], "x", 1) != 1)
            abort();
    }
    close(messages[1]);
    return unused;
}

static pthread_t threads[MOST_THREADS];
static int running;

static void start(void *(*job)(void *), int count)
{
    while (count--)
        if (pthread_create(&threads[running++], NULL, job, NULL))
            abort();
}

static void join_all_but(int count)
{
    while (running > count)
        pthread_join(threads[--running], NULL);
}

int main(void)
{
    if (sem_init(&work, 0, 0) || sem_init(&audit_begun, 0, 0) || sem_init(&served, 0, 0) ||
        pipe(messages))
        return 1;
    start(worker, WORKERS);
    start(auditor, 1);
    sem_wait(&audit_begun);
    start(teller, TELLERS);
    start(customer, 1);
    nap(400);
    join_all_but(WORKERS);
    start(reader, 1);
    start(writer, 1);
    join_all_but(WORKERS);
    for (int i = 0; i < MISSING_FILES; i++)
        if (!access("/no/such/file", F_OK))
            return 1;
    for (int i = 0; i < WORKERS; i++)
        sem_post(&work);
    join_all_but(0);
    return 0;
}
