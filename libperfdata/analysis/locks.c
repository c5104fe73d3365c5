#include "analysis/locks.h"

#include "model/pattern.h"

#include <ctype.h>
#include <strings.h>

/* Further out, a function with such a name more likely holds a lock than waits for it. */
enum { MOST_USER_LEVELS = 8 };

/* A Python frame comes some way out from the lock that it asked for. */
enum { MOST_LEVELS_TO_PYTHON = 24 };

enum sign {
    UNREAD,
    NO_SIGN,
    LOCK,
    NO_LOCK,
    SHARED_LOCK, /* the code of a lock, with which its library waits for conditions too */
    PYTHON_LOCK,
    INTERPRETER_LOCK, /* CPython's own use of the same code */
    PYTHON_CODE,
    PYTHON_WAIT,
};

static const char *const lock_words[] = {"lock",  "mutex", "rwlock", "rdlock", "wrlock",
                                         "rwsem", "flock", "setlk",  "gil"};

/* clang-format off */
static const char *const lock_functions[] = {
    "ObjectMonitor::enter*", "ObjectMonitor::EnterI", "AwareLock::Enter*", NULL,
};

/* Sleeps, and waits for a condition that have a lock in their name or are called with one held. */
static const char *const other_functions[] = {
    "io_schedule*", "*nanosleep*",
    "rb_mutex_sleep*", "mutex_sleep*", "rb_condvar_wait", "queue_sleep", "queue_do_pop",
    "absl::*Mutex::Await*", "absl::*Mutex::*LockWhen*", "absl::*CondVar::Wait*",
    "absl::*Notification::Wait*", "absl::*BlockingCounter::Wait",
    "ObjectMonitor::wait", "*$ConditionObject.await*", "*$ConditionObject::await*",
    "SyncBlock::Wait", "PyEvent_Wait*", "_queue_SimpleQueue_get*", NULL,
};

static const char *const shared_locks[] = {"absl::*Mutex::LockSlow*", NULL};

static const char *const python_locks[] = {
    "_PyMutex_LockTimed", "_PyRecursiveMutex_LockTimed",
    "PyThread_acquire_lock*", "lock_PyThread_acquire_lock", "rlock_acquire", "_thread_lock_*",
    "_thread_RLock_*", "_multiprocessing_SemLock_*", NULL,
};

static const char *const interpreter_locks[] = {
    "PyMutex_Lock*", "_PyMutex_Lock", "_PyCriticalSection*", "_PyRecursiveMutex_Lock", NULL,
};

/* By their full names, which have their files. An idle worker of a pool waits for the lock of the
 * queue that it reads. */
static const char *const python_waits[] = {
    "py::*.wait:*/threading.py", "py::Thread.*:*/threading.py", "py::_shutdown:*/threading.py",
    "py::*:*/multiprocessing/*", "py::_worker:*/concurrent/futures/thread.py", NULL,
};
/* clang-format on */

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
static enum sign sign_of(const struct pd_function *function)
{
    const char *short_name = function->short_name;
    if (!short_name)
        return NO_SIGN;
    if (pd_starts_with(function->name ?: "", "py::"))
        return pd_matches_any(python_waits, function->name) ? PYTHON_WAIT : PYTHON_CODE;
    if (pd_matches_any(other_functions, short_name))
        return NO_LOCK;
    if (pd_matches_any(shared_locks, short_name))
        return SHARED_LOCK;
    if (pd_matches_any(python_locks, short_name))
        return PYTHON_LOCK;
    if (pd_matches_any(interpreter_locks, short_name))
        return INTERPRETER_LOCK;
    const char *last = short_name;
    for (const char *at = short_name; *at; at++)
        last = *at == ':' || *at == '.' ? at + 1 : last;
    return has_lock_word(last) || pd_matches_any(lock_functions, short_name) ? LOCK : NO_SIGN;
}

/* What the signs so far say, and one more further out. LOCK and NO_LOCK are final. */
static enum sign combine(enum sign inner, enum sign outer)
{
    if (outer == INTERPRETER_LOCK)
        return LOCK;
    if (inner == PYTHON_LOCK)
        return outer == PYTHON_CODE                       ? LOCK
               : outer == PYTHON_WAIT || outer == NO_LOCK ? NO_LOCK
                                                          : inner;
    if (outer == PYTHON_CODE || outer == PYTHON_WAIT)
        return NO_LOCK;
    return outer == NO_SIGN ? inner : outer;
}

static enum sign add_frame(struct pd_locks *locks, const struct pd_frame *frame, enum sign found)
{
    const struct pd_profile *profile = locks->profile;
    for (uint32_t level = 0; level < frame->levels && found != LOCK && found != NO_LOCK; level++) {
        uint32_t function = profile->locations.items[frame->first_location + level].function;
        uint8_t *sign = &locks->signs.items[function];
        *sign = *sign ?: sign_of(&profile->functions.items[function]);
        found = combine(found, *sign);
    }
    return found;
}

static bool may_be_unnamed_python(const struct pd_profile *profile, const struct pd_frame *frame)
{
    const struct pd_object *object = pd_object_of(profile, frame->object);
    uint32_t function = profile->locations.items[frame->first_location].function;
    return (object->kind == PD_OBJECT_JIT || !object->path) &&
           !profile->functions.items[function].name;
}

/* CPython waits on a condition only for its interpreter lock, in a function that stripping hides.
 */
static bool is_for_interpreter(const struct pd_profile *profile, uint32_t stack)
{
    static const char *const conditions[] = {"*pthread_cond_*wait*", NULL};
    static const char *const interpreters[] = {"python3*", "python2*", "libpython*", NULL};
    const struct pd_frame *frame = &profile->frames.items[profile->stacks.items[stack].frame];
    const struct pd_frame *caller =
        &profile->frames.items[profile->stacks.items[profile->stacks.items[stack].parent].frame];
    uint32_t function =
        profile->locations.items[frame->first_location + frame->levels - 1].function;
    return pd_matches_any(conditions, profile->functions.items[function].name) &&
           pd_matches_any(interpreters,
                          basename(pd_object_of(profile, caller->object)->path ?: ""));
}

/* A program's own locks sleep interruptibly, and a thread that is stopped waits for none. */
perfdata_error *pd_waits_for_lock(struct pd_locks *locks, uint32_t stack, enum pd_sleep sleep,
                                  enum pd_lock_verdict *result)
{
    const struct pd_profile *profile = locks->profile;
    enum sign found = sleep == PD_SLEEP_STOPPED ? NO_LOCK : NO_SIGN;
    size_t user_levels = 0;
    TRY(VEC_EXTEND(&locks->signs, profile->functions.count));
    for (; stack && found != LOCK && found != NO_LOCK;
         stack = profile->stacks.items[stack].parent) {
        const struct pd_frame *frame = &profile->frames.items[profile->stacks.items[stack].frame];
        user_levels += !pd_is_kernel_object(pd_object_of(profile, frame->object));
        if (user_levels > (sleep == PD_SLEEP_UNINTERRUPTIBLE ? 0
                           : found == PYTHON_LOCK            ? MOST_LEVELS_TO_PYTHON
                                                             : MOST_USER_LEVELS))
            break;
        if (found == PYTHON_LOCK && may_be_unnamed_python(profile, frame))
            break;
        found = is_for_interpreter(profile, stack) ? LOCK : add_frame(locks, frame, found);
    }
    *result = found == LOCK || found == SHARED_LOCK ? PD_FOR_LOCK
              : found == PYTHON_LOCK                ? PD_IN_PYTHON_LOCK
                                                    : PD_NOT_FOR_LOCK;
    return NULL;
}
