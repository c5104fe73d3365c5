#include "summary/rules.h"

#include "model/pattern.h"

#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

// clang-format off
const struct pd_finding_rule pd_finding_rules[PD_FINDING_KINDS] = {
    [PD_FOUND_HOT_SPOT] = {"hot-spot", "A hot spot", 0.1},
    [PD_FOUND_TRACING] = {
        .in_kernel = NAMES("perf_trace_*", "perf_tp_event", "perf_swevent_*", "___perf_sw_event",
                           "perf_event_output*", "perf_event_switch*", "perf_syscall_e*",
                           "perf_event_mmap*", "uprobe_*", "uretprobe_*", "handle_swbp",
                           "*exc_int3", "*exc_debug", "kprobe_*", "*sys_uretprobe")},
    [PD_FOUND_EXCEPTIONS] = {"exceptions", "Exceptions", 0.05,
        "Return a value where failing is usual.",
        .anywhere = NAMES("__cxa_throw", "__cxa_rethrow", "__cxa_allocate_exception", "_Unwind_*",
                          "std::panicking::rust_panic*", "runtime.gopanic",
                          "*Throwable.fillInStackTrace", "java_lang_Throwable::fill_in*",
                          "OptoRuntime::handle_exception*", "OptoRuntime::rethrow*",
                          "InterpreterRuntime::exception_handler*",
                          "v8::internal::Isolate::Throw*", "v8::internal::Isolate::Unwind*",
                          "v8::internal::Isolate::CaptureAndSetErrorStack",
                          "v8::internal::ErrorUtils::Construct", "PyTraceBack_Here")},
    [PD_FOUND_COLLECTION] = {"garbage-collection", "Garbage collection", 0.05,
        "Make fewer objects, or give the heap more room.",
        .anywhere = NAMES("runtime.gcBgMarkWorker*", "runtime.gcAssistAlloc*", "runtime.gcDrain*",
                          "runtime.gcStart*", "runtime.bgsweep", "runtime.bgscavenge",
                          "runtime.sweepone", "runtime.wbBufFlush*",
                          "v8::internal::Heap::CollectGarbage", "v8::internal::Scavenge*",
                          "v8::internal::*Mark*ing*::Run*", "v8::internal::Sweeper::*",
                          "v8::internal::MarkCompactCollector::*",
                          "v8::internal::IncrementalMarking::*", "G1*Task*::work",
                          "G1*Thread::run_service", "G1CollectedHeap::do_collection*",
                          "VM_G1*::doit", "VM_*Collect*::doit", "VM_ParallelGC*::doit",
                          "PS*::invoke*", "Scavenge*Task::work", "WorkerThread::run",
                          "GangWorker::*", "ConcurrentGCThread::run", "gc_collect*",
                          "_PyGC_Collect*", "collect_generations", "garbage_collect*", "gc_marks*",
                          "gc_sweep*", "luaC_step", "luaC_fullgc", "zend_gc_collect_cycles",
                          "caml_*major*_slice", "caml_empty_minor_heap*", "GC_collect*",
                          "GC_mark_*", "*KS::gc_heap::garbage_collect*",
                          "SVR::gc_heap::garbage_collect*", "erts_garbage_collect*")},
    [PD_FOUND_COMPILATION] = {"jit-compilation", "JIT compilation", 0.1,
        "That is warm-up, unless it goes on. Keep the process alive, or record after it is warm.",
        .anywhere = NAMES("CompileBroker::*", "v8::internal::Compiler::*",
                          "v8::internal::compiler::*", "v8::internal::maglev::*",
                          "v8::internal::baseline::*", "v8::internal::*CompilationJob::*",
                          "CILJit::compileMethod", "Compiler::compCompile*", "lj_trace_ins")},
    [PD_FOUND_PROCESSES] = {"processes", "Starting and ending processes", 0.1,
        "Give each process more to do.",
        .in_libraries = NAMES("_dl_start", "_dl_sysdep_start", "dl_main"),
        .in_kernel = NAMES("kernel_clone", "_do_fork", "*sys_execve*", "do_exit", "schedule_tail")},
    [PD_FOUND_SPINNING] = {"spinning", "Taking locks and spinning", 0.05,
        "Take the lock less often, or give each thread data of its own.",
        .anywhere = NAMES("runtime.procyield*", "runtime.lock2", "sync.(*Mutex).*Slow",
                          "internal/sync.(*Mutex).*Slow", "*::lock_contended", "*::lock_slow",
                          "ObjectMonitor::enter", "ObjectMonitor::TrySpin", "SpinPause",
                          "gomp_*barrier_wait*", "__kmp_*barrier*", "s_lock", "ut_delay"),
        .in_libraries = NAMES("*pthread_mutex_*lock", "*pthread_spin_*lock", "*pthread_rwlock_*lock",
                              "*lll_lock_wait*", "*lll_lock_wake*", "*sched_yield"),
        .in_kernel = NAMES("*queued_spin_lock_slowpath", "osq_lock", "*_spin_on_owner")},
    [PD_FOUND_ALLOCATION] = {"allocation", "Allocation", 0.05,
        "Reuse the memory, or reserve it once.",
        .anywhere = NAMES("malloc", "calloc", "realloc", "operator new*", "operator delete*",
                          "je_*alloc*", "je_free*", "_rjem_*", "tc_*alloc", "tc_free",
                          "tcmalloc::*", "mi_*alloc*", "mi_free", "__rust_*alloc*", "__rdl_*alloc*",
                          "runtime.mallocgc*", "_PyObject_Malloc", "_PyObject_Free",
                          "PyObject_Malloc", "PyObject_Free"),
        .in_libraries = NAMES("free", "cfree", "*__libc_*alloc", "*__libc_free", "_int_*alloc",
                              "_int_free*", "posix_memalign", "aligned_alloc", "malloc_consolidate")},
    [PD_FOUND_FAULTS] = {"page-faults", "Page faults", 0.05,
        "Touch less new memory: reuse it, or give it huge pages.",
        .in_kernel = NAMES("*exc_page_fault", "page_fault", "*do_page_fault", "do_user_addr_fault",
                           "do_mem_abort", "handle_mm_fault")},
    [PD_FOUND_SYSTEM_CALLS] = {"system-calls", "System calls", 0.1,
        .in_libraries = NAMES("syscall", "read", "write", "readv", "writev", "pread*", "pwrite*",
                              "open", "open64", "openat*", "close", "lseek*", "*stat", "*stat64",
                              "*statat*", "send", "sendto", "sendmsg", "recv", "recvfrom", "recvmsg",
                              "poll", "epoll_wait", "epoll_ctl", "ioctl", "fsync", "fdatasync",
                              "getdents*", "mmap*", "munmap"),
        .in_kernel = NAMES("entry_SYSCALL_64*", "do_syscall_64", "el0*_svc*", "system_call*",
                           "syscall_return_via_sysret", "do_trap_ecall_u")},
    [PD_FOUND_COPYING] = {"copying", "Copying", 0.05,
        "Pass a reference, or move the data in place of copying it.",
        .anywhere = NAMES("memcpy", "memmove", "__memcpy*", "__memmove*", "__mempcpy*",
                          "runtime.memmove", "runtime.duffcopy", "*arraycopy*")},
    [PD_FOUND_UNOPTIMISED] = {"unoptimised", "Code built without optimisation", 0.1,
        "Build with -O2 or --release and record again: the other findings will change."},
    [PD_FOUND_CONTENTION] = {"lock-contention", "Waiting for a lock", 0.05,
        "Hold the lock for less time, or split it."},
    [PD_FOUND_WAIT] = {"wait", "Waiting", 0.1},
    [PD_FOUND_SERIAL_PHASE] = {"serial-phase", "A serial phase", 0.1,
        "Share that work out, or start it earlier."},
    [PD_FOUND_SLOW_TAIL] = {"slow-tail", "A slow tail", 0.05},
    [PD_FOUND_MEMORY] = {"memory", "Memory held", 0.2},
};

static const struct {
    const char *loop, *remedy;
} interpreters[] = {
    {"_PyEval_EvalFrame*", "run python 3.13 or later with -X perf_jit"},
    {"Interpreter", "record the JVM when it is warm, and has compiled them"},
    {"Builtins_*Interpreter*", "run node with --perf-basic-prof --interpreted-frames-native-stack"},
    {"Builtins_*Handler", "run node with --perf-basic-prof --interpreted-frames-native-stack"},
    {"vm_exec_core", "from Ruby 3.3, run it with --yjit --yjit-perf"},
    {"execute_ex", "use a profiler for PHP, and import its folded stacks"},
    {"Perl_runops_*", "use a profiler for Perl, and import its folded stacks"},
    {"luaV_execute", "use a profiler for Lua, and import its folded stacks"},
};
// clang-format on

enum pd_finding_kind pd_rule_of(const char *short_name, bool is_of_kernel, bool is_of_library)
{
    for (enum pd_finding_kind kind = 0; short_name && kind < PD_FINDING_KINDS; kind++) {
        const struct pd_finding_rule *rule = &pd_finding_rules[kind];
        const char *const *own = is_of_kernel ? rule->in_kernel : rule->anywhere;
        if ((own && pd_matches_any(own, short_name)) ||
            (is_of_library && !is_of_kernel && rule->in_libraries &&
             pd_matches_any(rule->in_libraries, short_name)))
            return kind;
    }
    return PD_FOUND_HOT_SPOT;
}

const char *pd_interpreter_remedy(const char *short_name)
{
    for (size_t i = 0; i < COUNT_OF(interpreters); i++)
        if (pd_matches(interpreters[i].loop, short_name))
            return interpreters[i].remedy;
    return NULL;
}
