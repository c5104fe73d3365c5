#include "format/record_types.h"

#define TASK "pid:d ppid:d tid:d ptid:d time:q"
#define THROTTLE "time:q id:q stream_id:q"

/* Samples and mappings have no layout here, because their fields vary. */
static const struct {
    const char *name, *layout;
} types[] = {
    [1] = {"MMAP"},
    [2] = {"LOST", "id:q lost:q"},
    [3] = {"COMM", "pid:d tid:d comm:t"},
    [4] = {"EXIT", TASK},
    [5] = {"THROTTLE", THROTTLE},
    [6] = {"UNTHROTTLE", THROTTLE},
    [7] = {"FORK", TASK},
    [8] = {"READ", "pid:d tid:d value:q"},
    [9] = {"SAMPLE"},
    [10] = {"MMAP2"},
    [11] = {"AUX", "offset:x size:q flags:x"},
    [12] = {"ITRACE_START", "pid:d tid:d"},
    [13] = {"LOST_SAMPLES", "lost:q"},
    [14] = {"SWITCH"},
    [15] = {"SWITCH_CPU_WIDE", "other_pid:d other_tid:d"},
    [16] = {"NAMESPACES", "pid:d tid:d {device:q inode:q}"},
    [17] = {"KSYMBOL", "address:x length:u kind:h flags:h name:t"},
    [18] = {"BPF_EVENT", "kind:h flags:h program:u"},
    [19] = {"CGROUP", "id:q path:t"},
    [20] = {"TEXT_POKE", "address:x old_length:h new_length:h"},
    [21] = {"AUX_OUTPUT_HW_ID", "hardware_id:q"},
    [22] = {"CALLCHAIN_DEFERRED", "cookie:x {callchain:x}"},
    [64] = {"ATTR", "type:u attr_size:u config:x period:q sample_type:x read_format:x"},
    [65] = {"EVENT_TYPE", "config:q name:t"},
    [66] = {"TRACING_DATA"},
    [67] = {"BUILD_ID", "pid:d"},
    [68] = {"FINISHED_ROUND"},
    [69] = {"ID_INDEX", "{id:q index:q cpu:x tid:x}"},
    [70] = {"AUXTRACE_INFO", "kind:u"},
    [71] = {"AUXTRACE"},
    [72] = {"AUXTRACE_ERROR", "kind:u code:u cpu:d pid:d tid:d format:u ip:x"},
    [73] = {"THREAD_MAP", "threads:q"},
    [74] = {"CPU_MAP", "kind:h"},
    [75] = {"STAT_CONFIG", "{tag:q value:q}"},
    [76] = {"STAT", "id:q cpu:u thread:u value:q enabled:q running:q"},
    [77] = {"STAT_ROUND", "kind:q time:q"},
    [78] = {"EVENT_UPDATE", "kind:q id:q"},
    [79] = {"TIME_CONV", "shift:q multiplier:q zero:q"},
    [80] = {"FEATURE", "feature:q"},
    [82] = {"FINISHED_INIT"},
    [84] = {"BPF_METADATA"},
    [85] = {"SCHEDSTAT_CPU", "time:q cpu:u"},
    [86] = {"SCHEDSTAT_DOMAIN", "time:q cpu:u"},
};

const char *pd_record_type_name(uint32_t type)
{
    return type < COUNT_OF(types) ? types[type].name : NULL;
}

const char *pd_record_layout(uint32_t type)
{
    return type < COUNT_OF(types) ? types[type].layout : NULL;
}
