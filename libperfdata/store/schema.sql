-- Format version 1. The views are the public interface; doc/schema.md describes them.
--
-- A database is recognised by the exact text of these statements, so any change to one, even of
-- spacing or of a comment inside it, is a new format version and needs a migration.
--
-- Each recording has rows of its own in every table, with consecutive ids.

CREATE TABLE _recordings (
    id INTEGER PRIMARY KEY, label TEXT, path TEXT, hostname TEXT, arch TEXT, complete INTEGER,
    lost_samples INTEGER, samples INTEGER, first_time_ns INTEGER, last_time_ns INTEGER,
    wall_offset_ns INTEGER, os_release TEXT, perf_version TEXT, command_line TEXT,
    cpu_description TEXT, cpu_id TEXT, cpus_online INTEGER, cpus_available INTEGER,
    total_memory_kb INTEGER, format TEXT, compressed INTEGER
);

-- The ids that a recording owns in the table called `name`. The range may be empty.
CREATE TABLE _ranges (
    recording_id INTEGER, name TEXT, first_id INTEGER, last_id INTEGER,
    PRIMARY KEY (recording_id, name)
) WITHOUT ROWID;

CREATE TABLE _headers (recording_id INTEGER, name TEXT, value TEXT);

CREATE TABLE _health (
    recording_id INTEGER, problem TEXT, object TEXT, reason TEXT, count INTEGER, total INTEGER,
    impact REAL, detail TEXT, remedy TEXT
);

-- The samples of a derived event are in _intervals, and those of the others in _samples.
CREATE TABLE _events (
    id INTEGER PRIMARY KEY, recording_id INTEGER, name TEXT, unit TEXT, derived INTEGER,
    type INTEGER, config INTEGER, frequency INTEGER, fixed_period INTEGER, leader_id INTEGER,
    unwind TEXT, samples INTEGER, period INTEGER
);

CREATE TABLE _objects (
    id INTEGER PRIMARY KEY, recording_id INTEGER, path TEXT, kind TEXT, build_id TEXT, status TEXT,
    file TEXT, debug_file TEXT
);

CREATE TABLE _paths (id INTEGER PRIMARY KEY, path TEXT);

CREATE TABLE _functions (id INTEGER PRIMARY KEY, object_id INTEGER, name TEXT);

-- `address` is set where all processes agree on it; elsewhere it is `offset` plus a bias from
-- _placements.
CREATE TABLE _frames (
    id INTEGER PRIMARY KEY, object_id INTEGER, kind INTEGER, offset INTEGER, address INTEGER,
    placement INTEGER, levels INTEGER, symbol_offset INTEGER
);

CREATE TABLE _placements (
    space_id INTEGER, object_id INTEGER, placement INTEGER, bias INTEGER,
    PRIMARY KEY (space_id, object_id, placement)
) WITHOUT ROWID;

-- A frame's inline chain. Level 0 is the innermost function.
CREATE TABLE _locations (
    frame_id INTEGER, level INTEGER, function_id INTEGER, path_id INTEGER, line INTEGER,
    PRIMARY KEY (frame_id, level)
) WITHOUT ROWID;

-- A prefix tree, in which parent_id < id.
CREATE TABLE _stacks (id INTEGER PRIMARY KEY, parent_id INTEGER, frame_id INTEGER);

CREATE TABLE _totals (
    event_id INTEGER, function_id INTEGER, self_samples INTEGER, self_period INTEGER,
    total_samples INTEGER, total_period INTEGER
);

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
CREATE TABLE _intervals (
    id INTEGER PRIMARY KEY, event_id INTEGER, time_ns INTEGER, task_id INTEGER, cpu INTEGER,
    period INTEGER, ip INTEGER, frame_id INTEGER, stack_id INTEGER, stack_end INTEGER,
    preempted INTEGER
);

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

-- The views take their columns from scalar subqueries, which SQLite runs only for the columns that
-- a query uses. It would run a join for every row of an aggregate.

CREATE VIEW _places AS
SELECT frame_id, level,
    (SELECT o.path FROM _functions f JOIN _objects o ON o.id = f.object_id
     WHERE f.id = function_id) AS object,
    (SELECT name FROM _functions WHERE id = function_id) AS function,
    (SELECT path FROM _paths WHERE id = path_id) AS file,
    line
FROM _locations;

CREATE VIEW _stack_ends (id, name) AS
VALUES (0, 'callchain'), (1, 'complete'), (2, 'truncated'), (3, 'depth-limit'),
    (4, 'no-unwind-info'), (5, 'bad-frame'), (6, 'no-user-stack');

CREATE VIEW recordings AS SELECT * FROM _recordings;

CREATE VIEW headers AS SELECT * FROM _headers;

CREATE VIEW health AS
SELECT recording_id, problem, object, reason, count, total, 1.0 * count / total AS share, impact,
    detail, remedy
FROM _health;

CREATE VIEW events AS
SELECT recording_id, name, unit, derived, type, config, frequency, fixed_period,
    (SELECT name FROM _events WHERE id = e.leader_id) AS group_leader, unwind, samples, period
FROM _events e;

CREATE VIEW objects AS
SELECT recording_id, path, kind, build_id, status, file, debug_file FROM _objects
WHERE status IS NOT NULL;

CREATE VIEW mappings AS
SELECT recording_id, pid, tid, time_ns, address, length, pgoff,
    (SELECT path FROM _paths WHERE id = path_id) AS path,
    prot, flags, major, minor, inode, inode_generation, build_id
FROM _mappings;

CREATE VIEW function_totals AS
SELECT e.recording_id, e.name AS event,
    (SELECT path FROM _objects WHERE id = f.object_id) AS object, f.name AS function,
    self_samples, self_period, total_samples, total_period
FROM _totals t CROSS JOIN _events e ON e.id = t.event_id
CROSS JOIN _functions f ON f.id = t.function_id;

CREATE VIEW samples AS
SELECT id,
    (SELECT recording_id FROM _events WHERE id = s.event_id) AS recording_id,
    (SELECT name FROM _events WHERE id = s.event_id) AS event,
    time_ns,
    (SELECT pid FROM _tasks WHERE id = s.task_id) AS pid,
    (SELECT tid FROM _tasks WHERE id = s.task_id) AS tid,
    (SELECT comm FROM _tasks WHERE id = s.task_id) AS comm,
    cpu, period, ip,
    (SELECT object FROM _places WHERE frame_id = s.frame_id AND level = 0) AS object,
    (SELECT function FROM _places WHERE frame_id = s.frame_id AND level = 0) AS function,
    (SELECT file FROM _places WHERE frame_id = s.frame_id AND level = 0) AS file,
    (SELECT line FROM _places WHERE frame_id = s.frame_id AND level = 0) AS line,
    stack_id,
    (SELECT name FROM _stack_ends WHERE id = s.stack_end) AS stack_end,
    (SELECT thread_id FROM _tasks WHERE id = s.task_id) AS thread_id,
    (SELECT mnt_ns FROM _tasks WHERE id = s.task_id) AS mnt_ns,
    (SELECT c.path FROM _tasks t, _events e, _cgroups c
     WHERE t.id = s.task_id AND e.id = s.event_id
         AND c.recording_id = e.recording_id AND c.cgroup_id = t.cgroup_id) AS cgroup,
    (SELECT s.time_ns + r.wall_offset_ns FROM _events e JOIN _recordings r ON r.id = e.recording_id
     WHERE e.id = s.event_id) AS wall_time_ns,
    (SELECT fields FROM _fields WHERE sample_id = s.id) AS fields
FROM _samples s;

-- The columns of `samples` again. A view of both tables beneath the two would slow every aggregate.
CREATE VIEW off_cpu AS
SELECT id,
    (SELECT recording_id FROM _events WHERE id = s.event_id) AS recording_id,
    (SELECT name FROM _events WHERE id = s.event_id) AS event,
    time_ns,
    (SELECT pid FROM _tasks WHERE id = s.task_id) AS pid,
    (SELECT tid FROM _tasks WHERE id = s.task_id) AS tid,
    (SELECT comm FROM _tasks WHERE id = s.task_id) AS comm,
    cpu, period, ip,
    (SELECT object FROM _places WHERE frame_id = s.frame_id AND level = 0) AS object,
    (SELECT function FROM _places WHERE frame_id = s.frame_id AND level = 0) AS function,
    (SELECT file FROM _places WHERE frame_id = s.frame_id AND level = 0) AS file,
    (SELECT line FROM _places WHERE frame_id = s.frame_id AND level = 0) AS line,
    stack_id,
    (SELECT name FROM _stack_ends WHERE id = s.stack_end) AS stack_end,
    (SELECT thread_id FROM _tasks WHERE id = s.task_id) AS thread_id,
    (SELECT mnt_ns FROM _tasks WHERE id = s.task_id) AS mnt_ns,
    (SELECT c.path FROM _tasks t, _events e, _cgroups c
     WHERE t.id = s.task_id AND e.id = s.event_id
         AND c.recording_id = e.recording_id AND c.cgroup_id = t.cgroup_id) AS cgroup,
    (SELECT s.time_ns + r.wall_offset_ns FROM _events e JOIN _recordings r ON r.id = e.recording_id
     WHERE e.id = s.event_id) AS wall_time_ns,
    time_ns + period AS end_ns,
    iif(preempted, 'preempted', 'blocked') AS state
FROM _intervals s;

-- SQLite does not push `WHERE sample_id = N` into a recursive view, so a correlated subquery walks
-- each stack and packs it into an array of (depth << 32 | frame id). SQL cannot raise an error by
-- itself: a JSON path that is not one reports a cycle.
CREATE VIEW _walks AS
SELECT id AS stack_id, (
    WITH RECURSIVE walk (id, parent_id, frame_id, depth) AS (
        SELECT leaf.id, leaf.parent_id, leaf.frame_id, 0
        UNION ALL
        SELECT s.id, s.parent_id, s.frame_id,
            iif(s.id < walk.id, depth + (SELECT levels FROM _frames WHERE id = walk.frame_id),
                json_extract('{}', 'damaged database: a cycle in stack ' || s.id))
        FROM walk JOIN _stacks s ON s.id = walk.parent_id)
    SELECT json_group_array(depth << 32 | frame_id) FROM walk) AS frames
FROM _stacks leaf;

CREATE VIEW stack_frames AS
SELECT w.stack_id, (j.value >> 32) + p.level AS depth,
    CASE f.kind WHEN 0 THEN 'ip' WHEN 1 THEN 'return' ELSE 'label' END AS kind,
    p.object, f.offset, p.function, p.file, p.line, p.level < f.levels - 1 AS inlined
FROM _walks w CROSS JOIN json_each(w.frames) j
CROSS JOIN _frames f ON f.id = j.value & 0xffffffff CROSS JOIN _places p ON p.frame_id = f.id;

CREATE VIEW sample_frames AS
SELECT s.id AS sample_id, (j.value >> 32) + p.level AS depth, t.pid, t.comm, s.cpu, t.mnt_ns,
    CASE f.kind WHEN 0 THEN 'ip' WHEN 1 THEN 'return' ELSE 'label' END AS kind,
    coalesce(f.address, f.offset + (
        SELECT bias FROM _placements
        WHERE space_id = t.space_id AND object_id = f.object_id AND placement = f.placement
    )) AS address,
    p.object, f.offset, p.function, p.file, p.line, p.level < f.levels - 1 AS inlined
FROM _samples s CROSS JOIN _tasks t ON t.id = s.task_id
CROSS JOIN _walks w ON w.stack_id = s.stack_id CROSS JOIN json_each(w.frames) j
CROSS JOIN _frames f ON f.id = j.value & 0xffffffff CROSS JOIN _places p ON p.frame_id = f.id;

CREATE VIEW branches AS
SELECT sample_id, position, from_address,
    a.object AS from_object, a.function AS from_function, a.file AS from_file, a.line AS from_line,
    to_address,
    b.object AS to_object, b.function AS to_function, b.file AS to_file, b.line AS to_line,
    mispredicted, cycles, in_transaction, aborted, type
FROM _branches CROSS JOIN _places a ON a.frame_id = from_frame_id AND a.level = 0
CROSS JOIN _places b ON b.frame_id = to_frame_id AND b.level = 0;

CREATE VIEW memory_accesses AS
SELECT sample_id, address, (SELECT path FROM _paths WHERE id = path_id) AS mapping, offset,
    physical_address, page_size, weight, instruction_latency, data_src, operation, level, hit,
    remote, snoop, tlb, tlb_hit, locked
FROM _accesses;

CREATE VIEW threads AS
SELECT id, recording_id, process_id, parent_id, pid, tid, comm, start_ns, end_ns FROM _threads;

CREATE VIEW processes AS
SELECT p.id, p.recording_id, p.pid,
    (SELECT process_id FROM _threads WHERE id = p.parent_id) AS parent_id, p.parent_pid, p.comm,
    p.start_ns, iif(count(t.end_ns) = count(*), max(t.end_ns), NULL) AS end_ns, count(*) AS threads
FROM _threads t JOIN _threads p ON p.id = t.process_id GROUP BY p.id;

CREATE VIEW thread_names AS
SELECT t.recording_id, thread_id, t.pid, t.tid, time_ns, n.comm, exec
FROM _thread_names n JOIN _threads t ON t.id = thread_id;

CREATE VIEW namespaces AS
SELECT t.recording_id, thread_id, t.pid, t.tid, time_ns, net_ns, uts_ns, ipc_ns, pid_ns, user_ns,
    mnt_ns, cgroup_ns
FROM _namespaces JOIN _threads t ON t.id = thread_id;

CREATE VIEW cgroups AS SELECT * FROM _cgroups;

CREATE VIEW gaps AS
SELECT recording_id, kind, (SELECT name FROM _events WHERE id = event_id) AS event, cpu, start_ns,
    end_ns, lost
FROM _gaps;
