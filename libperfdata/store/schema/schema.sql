-- The tables of format 3. They are private: views.sql is the public interface.
--
-- A database is recognised by the exact text of its tables, so any change to one, even of spacing,
-- is a new format version and needs an upgrade. Indexes and views are no part of the format.
--
-- A recording owns consecutive ids in each table that _ranges names. Paths, functions, code and
-- source are shared by all recordings.

-- 'format', 'views' (their revision) and 'last_recording' (the highest id ever given).
CREATE TABLE _settings (name TEXT PRIMARY KEY, value INTEGER) WITHOUT ROWID;

-- model/recording.h explains the columns.
CREATE TABLE _recordings (
    id INTEGER PRIMARY KEY, label TEXT, path TEXT, hostname TEXT, arch TEXT, complete INTEGER,
    lost_samples INTEGER, samples INTEGER, first_time_ns INTEGER, last_time_ns INTEGER,
    wall_offset_ns INTEGER, os_release TEXT, perf_version TEXT, command_line TEXT,
    cpu_description TEXT, cpu_id TEXT, cpus_online INTEGER, cpus_available INTEGER,
    total_memory_kb INTEGER, format TEXT, compressed INTEGER, date_ns INTEGER, date_source TEXT,
    kernel_build_id TEXT, began_ns INTEGER, ended_ns INTEGER, written_ns INTEGER,
    pipe_offset_ns INTEGER, cpu_time_ns INTEGER, reduced INTEGER
);

CREATE TABLE _tags (
    recording_id INTEGER, key TEXT, value TEXT, PRIMARY KEY (recording_id, key)
) WITHOUT ROWID;

-- The ids that a recording owns in the table called `name`. The range may be empty.
CREATE TABLE _ranges (
    recording_id INTEGER, name TEXT, first_id INTEGER, last_id INTEGER,
    PRIMARY KEY (recording_id, name)
) WITHOUT ROWID;

CREATE TABLE _headers (recording_id INTEGER, name TEXT, value TEXT);

-- object_id is set in the findings about names, which new names outdate.
CREATE TABLE _health (
    recording_id INTEGER, problem TEXT, object TEXT, reason TEXT, count INTEGER, total INTEGER,
    impact REAL, detail TEXT, remedy TEXT, object_id INTEGER
);

-- The samples of a derived event are in _intervals, and those of the others in _samples.
CREATE TABLE _events (
    id INTEGER PRIMARY KEY, recording_id INTEGER, name TEXT, unit TEXT, derived INTEGER,
    type INTEGER, config INTEGER, frequency INTEGER, fixed_period INTEGER, leader_id INTEGER,
    unwind TEXT, samples INTEGER, period INTEGER, plain_name TEXT, print_format TEXT
);

CREATE TABLE _objects (
    id INTEGER PRIMARY KEY, recording_id INTEGER, path TEXT, kind TEXT, build_id TEXT, status TEXT,
    file TEXT, debug_file TEXT
);

-- What tells the file of an object that has frames from others. Most of it is its first mapping.
CREATE TABLE _identities (
    object_id INTEGER PRIMARY KEY, time_ns INTEGER, pid INTEGER, address INTEGER, length INTEGER,
    pgoff INTEGER, major INTEGER, minor INTEGER, inode INTEGER, inode_generation INTEGER,
    mapped_build_id TEXT, listed_build_id TEXT, anchor TEXT, started_since INTEGER,
    parent_pid INTEGER
);

CREATE TABLE _paths (id INTEGER PRIMARY KEY, path TEXT);

CREATE TABLE _functions (id INTEGER PRIMARY KEY, object TEXT, name TEXT, short_name TEXT);

-- `address` is set where all processes agree on it; elsewhere it is `offset` plus a bias from
-- _placements. `kind` has an enum pd_inference above its two lowest bits.
CREATE TABLE _frames (
    id INTEGER PRIMARY KEY, object_id INTEGER, kind INTEGER, offset INTEGER, address INTEGER,
    placement INTEGER
);

CREATE TABLE _placements (
    space_id INTEGER, object_id INTEGER, placement INTEGER, bias INTEGER,
    PRIMARY KEY (space_id, object_id, placement)
) WITHOUT ROWID;

-- The names of a frame: its inline chain, in which level 0 is the innermost function. The bits
-- of symbol_offset above the lowest 32 hold the first line of a Go function.
CREATE TABLE _locations (
    frame_id INTEGER, level INTEGER, function_id INTEGER, path_id INTEGER, line INTEGER,
    inlined INTEGER, elf_address INTEGER, symbol_offset INTEGER, PRIMARY KEY (frame_id, level)
) WITHOUT ROWID;

-- The symbols that hold frames. One starts at its frames' offset less their symbol_offset.
CREATE TABLE _symbols (
    object_id INTEGER, offset INTEGER, name TEXT, PRIMARY KEY (object_id, offset)
) WITHOUT ROWID;

-- model/rows.h explains these two.
CREATE TABLE _operands (
    object_id INTEGER, offset INTEGER, exact INTEGER, operand TEXT, type TEXT, member TEXT,
    PRIMARY KEY (object_id, offset, exact)
) WITHOUT ROWID;

CREATE TABLE _exact_events (event_id INTEGER PRIMARY KEY);

-- A prefix tree, in which parent_id < id.
CREATE TABLE _stacks (id INTEGER PRIMARY KEY, parent_id INTEGER, frame_id INTEGER);

-- A process has the id of its first thread.
CREATE TABLE _threads (
    id INTEGER PRIMARY KEY, recording_id INTEGER, process_id INTEGER, parent_id INTEGER,
    pid INTEGER, tid INTEGER, parent_pid INTEGER, comm TEXT, start_ns INTEGER, end_ns INTEGER
);

CREATE TABLE _thread_names (thread_id INTEGER, time_ns INTEGER, comm TEXT, exec INTEGER);

CREATE TABLE _namespaces (
    thread_id INTEGER, time_ns INTEGER, net_ns INTEGER, uts_ns INTEGER, ipc_ns INTEGER,
    pid_ns INTEGER, user_ns INTEGER, mnt_ns INTEGER, cgroup_ns INTEGER
);

CREATE TABLE _cgroups (
    recording_id INTEGER, cgroup_id INTEGER, path TEXT, PRIMARY KEY (recording_id, cgroup_id)
) WITHOUT ROWID;

-- A thread for as long as its name, address space, namespace and cgroup stay the same.
CREATE TABLE _tasks (
    id INTEGER PRIMARY KEY, thread_id INTEGER, pid INTEGER, tid INTEGER, comm TEXT,
    space_id INTEGER, mnt_ns INTEGER, cgroup_id INTEGER
);

CREATE TABLE _mappings (
    recording_id INTEGER, pid INTEGER, tid INTEGER, time_ns INTEGER, address INTEGER,
    length INTEGER, pgoff INTEGER, path_id INTEGER, prot INTEGER, flags INTEGER, major INTEGER,
    minor INTEGER, inode INTEGER, inode_generation INTEGER, build_id TEXT
);

-- frame_id repeats the stack's innermost frame, which saves most queries a look-up.
CREATE TABLE _samples (
    id INTEGER PRIMARY KEY, event_id INTEGER, time_ns INTEGER, task_id INTEGER, cpu INTEGER,
    period INTEGER, ip INTEGER, frame_id INTEGER, stack_id INTEGER, stack_end INTEGER
);

-- Time off the CPU, shaped like _samples: it starts at time_ns and lasts for `period`.
-- `preempted` is 1, or 2 for an interval that starts at a wake-up.
CREATE TABLE _intervals (
    id INTEGER PRIMARY KEY, event_id INTEGER, time_ns INTEGER, task_id INTEGER, cpu INTEGER,
    period INTEGER, ip INTEGER, frame_id INTEGER, stack_id INTEGER, stack_end INTEGER,
    preempted INTEGER
);

-- What more is known of an interval. model/samples.h has the numbers of `sleep` and `waker`.
CREATE TABLE _wakeups (
    interval_id INTEGER PRIMARY KEY, sleep INTEGER, runnable_ns INTEGER, waker INTEGER,
    waker_task_id INTEGER, waker_stack_id INTEGER
);

CREATE TABLE _syscalls (
    recording_id INTEGER, position INTEGER, time_ns INTEGER, duration_ns INTEGER, task_id INTEGER,
    cpu INTEGER, number INTEGER, name TEXT, result INTEGER, error TEXT, stack_id INTEGER,
    PRIMARY KEY (recording_id, position)
) WITHOUT ROWID;

CREATE TABLE _spans (
    recording_id INTEGER, position INTEGER, thread_id INTEGER, time_ns INTEGER, duration_ns INTEGER,
    name TEXT, PRIMARY KEY (recording_id, position)
) WITHOUT ROWID;

CREATE TABLE _resident (
    recording_id INTEGER, position INTEGER, sample_id INTEGER, time_ns INTEGER, end_ns INTEGER,
    bytes INTEGER, freed INTEGER, explained INTEGER, PRIMARY KEY (recording_id, position)
) WITHOUT ROWID;

CREATE TABLE _usage (
    recording_id INTEGER PRIMARY KEY, elapsed_ns INTEGER, peak_memory_bytes INTEGER
);

-- How many stacks gained frames by inference. A recording that was imported without has no row. One
-- is `partial` if its import lacked files that have since given it names.
CREATE TABLE _inference (
    recording_id INTEGER PRIMARY KEY, restored INTEGER, joined INTEGER, partial INTEGER
);

-- An address space has the arguments of its exec, or those of the space that it was forked from.
CREATE TABLE _commands (
    recording_id INTEGER, space_id INTEGER, process_id INTEGER, source_space_id INTEGER,
    arguments TEXT, PRIMARY KEY (recording_id, space_id)
) WITHOUT ROWID;

-- What is left of the samples and the intervals of a recording that was reduced.
CREATE TABLE _weights (
    event_id INTEGER, task_id INTEGER, stack_id INTEGER, samples INTEGER, period INTEGER
);

-- `fields` is a JSON object. Most repeat, and then it may be the digits of how many ids earlier the
-- sample is that has the object.
CREATE TABLE _fields (sample_id INTEGER PRIMARY KEY, fields TEXT);

CREATE TABLE _accesses (
    sample_id INTEGER PRIMARY KEY, address INTEGER, path_id INTEGER, offset INTEGER,
    physical_address INTEGER, page_size INTEGER, weight INTEGER, instruction_latency INTEGER,
    data_src INTEGER, operation TEXT, level TEXT, hit INTEGER, remote INTEGER, snoop TEXT,
    tlb TEXT, tlb_hit INTEGER, locked INTEGER
);

CREATE TABLE _branches (
    sample_id INTEGER, position INTEGER, from_address INTEGER, from_frame_id INTEGER,
    to_address INTEGER, to_frame_id INTEGER, mispredicted INTEGER, cycles INTEGER,
    in_transaction INTEGER, aborted INTEGER, type TEXT, PRIMARY KEY (sample_id, position)
) WITHOUT ROWID;

CREATE TABLE _gaps (
    recording_id INTEGER, kind TEXT, event_id INTEGER, cpu INTEGER, start_ns INTEGER,
    end_ns INTEGER, lost INTEGER
);

-- Packed excerpts (code/excerpt.c) and the text of source files, as zstd frames, once for each hash.
CREATE TABLE _contents (id INTEGER PRIMARY KEY, hash INTEGER, bytes BLOB);

-- A range of a function's code. `placement` is that of JIT code's frames, and else 0. It has a
-- content, a fingerprint (code/fingerprint.h) or both.
CREATE TABLE _code (
    object_id INTEGER, offset INTEGER, placement INTEGER, size INTEGER, address INTEGER,
    content_id INTEGER, fingerprint INTEGER, PRIMARY KEY (object_id, offset, placement)
) WITHOUT ROWID;

-- A source file: its MD5 and the time of its binary, and if its text is stored, the time of that.
CREATE TABLE _sources (
    object_id INTEGER, path_id INTEGER, checksum TEXT, built_ns INTEGER, written_ns INTEGER,
    content_id INTEGER, PRIMARY KEY (object_id, path_id)
) WITHOUT ROWID;

-- The index of a recording. store/write/save.c and store/write/function_totals.c make these tables from those above,
-- and again whenever the names change.

CREATE TABLE _totals (
    event_id INTEGER, function_id INTEGER, self_samples INTEGER, self_period INTEGER,
    total_samples INTEGER, total_period INTEGER
);

-- Copies of a function, such as the tiers of a JIT, can be on one stack together. This is how much
-- the sum of their totals then counts twice. `functions` is the sum of pd_hash() of their ids, so
-- a release that finds other copies finds no row.
CREATE TABLE _overlaps (
    event_id INTEGER, functions INTEGER, samples INTEGER, period INTEGER,
    PRIMARY KEY (event_id, functions)
) WITHOUT ROWID;

CREATE TABLE _calls (
    event_id INTEGER, caller_id INTEGER, callee_id INTEGER, samples INTEGER, period INTEGER
);

-- What the stack of a wake-up in an interrupt shows the waker to be, if not just that.
CREATE TABLE _wakers (stack_id INTEGER PRIMARY KEY, waker INTEGER);

-- A stack that was sampled is in the block numbered stack_id >> 13, and has a bit there.
CREATE TABLE _sampled (recording_id INTEGER, stack_id INTEGER PRIMARY KEY, bit INTEGER);

-- Which of a block's stacks have a function. A byte of `bits` holds seven, so that SQL can read it
-- as a character. The first `skipped` bytes, and those at the end, are zero and are left out.
-- Where few are set, `bits` is instead text with the character bit + 1 for each, and `skipped`
-- is NULL.
CREATE TABLE _presence (
    recording_id INTEGER, block INTEGER, function_id INTEGER, first_stack_id INTEGER,
    last_stack_id INTEGER, skipped INTEGER, bits BLOB,
    PRIMARY KEY (recording_id, block, function_id)
) WITHOUT ROWID;

-- The frames, names, stacks and samples again, in a form that loads many times faster than rows.
-- `part` is an enum pd_pack_part, and the times are those of a block of samples.
CREATE TABLE _packs (
    recording_id INTEGER, part INTEGER, earliest_ns INTEGER, latest_ns INTEGER, bytes BLOB
);

CREATE INDEX _functions_by_name ON _functions (name);
CREATE INDEX _functions_by_short_name ON _functions (short_name);
CREATE INDEX _contents_by_hash ON _contents (hash);

-- These find one recording's rows.

CREATE INDEX _headers_by_recording ON _headers (recording_id);
CREATE INDEX _health_by_recording ON _health (recording_id);
CREATE INDEX _events_by_recording ON _events (recording_id);
CREATE INDEX _objects_by_recording ON _objects (recording_id);
CREATE INDEX _commands_by_process ON _commands (process_id);
CREATE INDEX _placements_by_object ON _placements (object_id);
CREATE INDEX _threads_by_recording ON _threads (recording_id);
CREATE INDEX _thread_names_by_thread ON _thread_names (thread_id);
CREATE INDEX _namespaces_by_thread ON _namespaces (thread_id);
CREATE INDEX _mappings_by_recording ON _mappings (recording_id);
CREATE INDEX _gaps_by_recording ON _gaps (recording_id);
CREATE INDEX _weights_by_event ON _weights (event_id);
CREATE INDEX _totals_by_event ON _totals (event_id);
CREATE INDEX _calls_by_event ON _calls (event_id);
CREATE INDEX _packs_by_recording ON _packs (recording_id);
