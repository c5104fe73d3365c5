#include "latency/locks.h"

#include "model/pattern.h"

#include <ctype.h>
#include <strings.h>

/* Further out, a function with such a name more likely holds a lock than waits for it. */
enum { MOST_USER_LEVELS = 8 };

enum sign { UNREAD, NO_SIGN, LOCK, NO_LOCK };

static const char *const lock_words[] = {"lock",  "mutex", "rwlock", "rdlock", "wrlock",
                                         "rwsem", "flock", "setlk",  "gil"};
static const char *const lock_functions[] = {"ObjectMonitor::enter*", "ObjectMonitor::EnterI",
                                             NULL};

/* CPython builds its queues and events on locks. */
static const char *const other_functions[] = {"io_schedule*", "*nanosleep*",
                                              "PyThread_acquire_lock*", NULL};

/* The words of LWLockAcquire are LW, Lock and Acquire. */
static size_t word_length(const unsigned char *text)
{
    size_t length = 1;
    while (isupper(text[0]) && isupper(text[length]) && !islower(text[length + 1]))
        length++;
    while (isalpha(text[0]) && islower(text[length]))
        length++;
    return length;
}

static bool has_lock_word(const char *name)
{
    for (size_t length; *name; name += length) {
        length = word_length((const unsigned char *)name);
        for (size_t i = 0; i < COUNT_OF(lock_words); i++)
            if (strlen(lock_words[i]) == length && !strncasecmp(name, lock_words[i], length))
                return true;
    }
    return false;
}

/* A class or a package says little: LockSupport.park also waits for work. */
static enum sign sign_of(const char *short_name)
{
    if (!short_name)
        return NO_SIGN;
    if (pd_matches_any(other_functions, short_name))
        return NO_LOCK;
    const char *last = short_name;
    for (const char *at = short_name; *at; at++)
        last = *at == ':' || *at == '.' ? at + 1 : last;
    return has_lock_word(last) || pd_matches_any(lock_functions, short_name) ? LOCK : NO_SIGN;
}

/* The innermost sign decides. */
perfdata_error *pd_waits_for_lock(struct pd_locks *locks, uint32_t stack, bool *waits)
{
    const struct pd_profile *profile = locks->profile;
    size_t user_levels = 0;
    *waits = false;
    TRY(VEC_EXTEND(&locks->signs, profile->functions.count));
    for (; stack && user_levels < MOST_USER_LEVELS; stack = profile->stacks.items[stack].parent) {
        const struct pd_frame *frame = &profile->frames.items[profile->stacks.items[stack].frame];
        for (uint32_t level = 0; level < frame->levels; level++) {
            uint32_t function = profile->locations.items[frame->first_location + level].function;
            uint8_t *sign = &locks->signs.items[function];
            *sign = *sign ?: sign_of(profile->functions.items[function].short_name);
            if (*sign != NO_SIGN) {
                *waits = *sign == LOCK;
                return NULL;
            }
        }
        user_levels += !pd_is_kernel_object(pd_object_of(profile, frame->object));
    }
    return NULL;
}
