-- The public views, which doc/schema.md describes, and the private ones that they stand on.
--
-- They can change without a new format: raise REVISION in schema.c. A reader of a database that has
-- other ones makes these as temporary views, and a writer stores them.
--
-- A view with the mark /* perfdata */ is younger than some databases, and gives way if the user has
-- a table or a view of its name.
--
-- Most columns are scalar subqueries, which SQLite runs only if a query uses them. It would run a
-- join for every row of an aggregate. A + before a column keeps SQLite from searching by it.

CREATE VIEW _places AS
SELECT frame_id, level,
    (SELECT object FROM _functions WHERE id = function_id) AS object,
    (SELECT name FROM _functions WHERE id = function_id) AS function,
    (SELECT path FROM _paths WHERE id = path_id) AS file,
    line, inlined, elf_address,
    (SELECT short_name FROM _functions WHERE id = function_id) AS short_function,
    (SELECT s.name FROM _frames f JOIN _symbols s ON s.object_id = f.object_id
         AND s.offset = f.offset - (symbol_offset & 0xffffffff)
     WHERE f.id = frame_id) AS symbol
FROM _locations;

-- The innermost function of a frame. For a column of each sample, this is quicker than _places.
CREATE VIEW _running AS
SELECT frame_id, object, name, short_name
FROM _locations CROSS JOIN _functions ON id = function_id WHERE level = 0;

CREATE VIEW _space_commands AS
SELECT recording_id, space_id, process_id,
    (SELECT arguments FROM _commands
     WHERE recording_id = c.recording_id AND space_id = coalesce(c.source_space_id, c.space_id))
        AS command
FROM _commands c;

CREATE VIEW _stack_ends (id, name) AS
VALUES (0, 'callchain'), (1, 'complete'), (2, 'truncated'), (3, 'depth-limit'),
    (4, 'no-unwind-info'), (5, 'bad-frame'), (6, 'no-user-stack'), (7, 'joined');

CREATE VIEW recordings AS
SELECT id, label, path, hostname, arch, complete, lost_samples, samples, first_time_ns,
    last_time_ns, wall_offset_ns, os_release, perf_version, command_line, cpu_description, cpu_id,
    cpus_online, cpus_available, total_memory_kb, format, compressed,
    datetime(date_ns / 1000000000, 'unixepoch') AS date, date_source, cpu_time_ns,
    reduced IS NOT NULL AS reduced,
    (SELECT elapsed_ns FROM _usage WHERE recording_id = id) AS elapsed_ns,
    (SELECT peak_memory_bytes FROM _usage WHERE recording_id = id) AS peak_memory_bytes,
    (SELECT restored FROM _inference WHERE recording_id = id) AS restored_stacks,
    (SELECT joined FROM _inference WHERE recording_id = id) AS joined_stacks
FROM _recordings;

CREATE VIEW tags /* perfdata */ AS SELECT recording_id, key, value FROM _tags;

CREATE VIEW headers AS SELECT * FROM _headers;

CREATE VIEW health AS
SELECT recording_id, problem, object, reason, count, total, 1.0 * count / total AS share, impact,
    detail, remedy
FROM _health;

-- Page faults and tracepoints are exact by nature, and on arm64 so are breakpoints.
CREATE VIEW _exactness AS
SELECT id AS event_id,
    coalesce(type = 1 AND config IN (2, 5, 6, 7) OR type = 2 OR type = 5 AND
        (SELECT arch FROM _recordings WHERE id = recording_id) = 'aarch64', 0)
        OR id IN _exact_events AS exact
FROM _events;

CREATE VIEW events AS
SELECT recording_id, name, unit, derived, type, config, frequency, fixed_period,
    (SELECT name FROM _events WHERE id = e.leader_id) AS group_leader, unwind, samples, period,
    plain_name, (SELECT exact FROM _exactness WHERE event_id = e.id) AS exact
FROM _events e;

CREATE VIEW objects AS
SELECT recording_id, path, kind, build_id, status, file, debug_file,
    (SELECT coalesce(sum(size), 0) FROM _code WHERE object_id = o.id AND content_id)
        AS stored_code_bytes,
    (SELECT count(content_id) FROM _sources WHERE object_id = o.id) AS stored_source_files,
    EXISTS (SELECT 1 FROM _operands WHERE object_id = o.id) AS has_members
FROM _objects o
WHERE status IS NOT NULL;

CREATE VIEW mappings AS
SELECT recording_id, pid, tid, time_ns, address, length, pgoff,
    (SELECT path FROM _paths WHERE id = path_id) AS path,
    prot, flags, major, minor, inode, inode_generation, build_id
FROM _mappings;

CREATE VIEW function_totals AS
SELECT e.recording_id, e.name AS event,
    (SELECT object FROM _functions WHERE id = t.function_id) AS object,
    (SELECT name FROM _functions WHERE id = t.function_id) AS function,
    self_samples, self_period, total_samples, total_period, e.plain_name AS plain_event,
    (SELECT short_name FROM _functions WHERE id = t.function_id) AS short_function
FROM _events e JOIN _totals t ON t.event_id = e.id;

CREATE VIEW function_calls /* perfdata */ AS
SELECT e.recording_id, e.name AS event,
    (SELECT object FROM _functions WHERE id = c.caller_id) AS caller_object,
    (SELECT name FROM _functions WHERE id = c.caller_id) AS caller,
    (SELECT object FROM _functions WHERE id = c.callee_id) AS callee_object,
    (SELECT name FROM _functions WHERE id = c.callee_id) AS callee,
    c.samples, c.period, e.plain_name AS plain_event,
    (SELECT short_name FROM _functions WHERE id = c.caller_id) AS short_caller,
    (SELECT short_name FROM _functions WHERE id = c.callee_id) AS short_callee
FROM _events e JOIN _calls c ON c.event_id = e.id;

-- SQLite can run this from a function to its stacks, or from a stack to its functions. The
-- likelihoods make it choose the first unless the query has narrowed down the stacks.
CREATE VIEW stack_functions /* perfdata */ AS
SELECT s.stack_id, f.name AS function, f.object, p.recording_id, f.short_name AS short_function
FROM _presence p JOIN _functions f ON f.id = p.function_id
JOIN _sampled s ON likelihood(s.stack_id >= p.first_stack_id, 0.001)
    AND likelihood(s.stack_id <= p.last_stack_id, 0.001)
    AND CASE WHEN p.skipped IS NULL THEN instr(p.bits, char(s.bit + 1))
        WHEN s.bit / 7 >= p.skipped
        THEN unicode(substr(p.bits, s.bit / 7 - p.skipped + 1, 1)) >> s.bit % 7 & 1 END
    AND p.recording_id = +s.recording_id AND p.block = s.stack_id >> 13;

-- A LEFT JOIN keeps the samples first in a plan, until a query names a recording. SQLite then starts
-- from that, and reads only its range of ids.
CREATE VIEW samples AS
SELECT s.id, r.recording_id, e.name AS event, time_ns,
    (SELECT pid FROM _tasks WHERE id = s.task_id) AS pid,
    (SELECT tid FROM _tasks WHERE id = s.task_id) AS tid,
    (SELECT comm FROM _tasks WHERE id = s.task_id) AS comm,
    cpu, s.period, ip,
    (SELECT object FROM _running WHERE frame_id = s.frame_id) AS object,
    (SELECT name FROM _running WHERE frame_id = s.frame_id) AS function,
    (SELECT file FROM _places WHERE frame_id = s.frame_id AND level = 0) AS file,
    (SELECT line FROM _places WHERE frame_id = s.frame_id AND level = 0) AS line,
    stack_id,
    (SELECT name FROM _stack_ends WHERE id = s.stack_end) AS stack_end,
    (SELECT thread_id FROM _tasks WHERE id = s.task_id) AS thread_id,
    (SELECT mnt_ns FROM _tasks WHERE id = s.task_id) AS mnt_ns,
    (SELECT c.path FROM _tasks t JOIN _cgroups c USING (cgroup_id)
     WHERE t.id = s.task_id AND c.recording_id = r.recording_id) AS cgroup,
    (SELECT s.time_ns + wall_offset_ns FROM _recordings WHERE id = r.recording_id) AS wall_time_ns,
    (SELECT iif(fields < '{', (SELECT fields FROM _fields WHERE sample_id = s.id - t.fields), fields)
     FROM _fields t WHERE sample_id = s.id) AS fields,
    e.plain_name AS plain_event,
    (SELECT short_name FROM _running WHERE frame_id = s.frame_id) AS short_function,
    (SELECT symbol FROM _places WHERE frame_id = s.frame_id AND level = 0) AS symbol,
    (SELECT command FROM _tasks t JOIN _space_commands c USING (space_id)
     WHERE t.id = s.task_id AND c.recording_id = r.recording_id) AS command
FROM _samples s LEFT JOIN _events e ON e.id = +s.event_id
LEFT JOIN _ranges r ON r.recording_id = +e.recording_id AND r.name = '_samples'
    AND s.id BETWEEN r.first_id AND r.last_id;

CREATE VIEW _woken AS
SELECT interval_id, waker_task_id, waker_stack_id,
    iif(waker & 3 = 2, coalesce((SELECT waker FROM _wakers WHERE stack_id = waker_stack_id), 2),
        waker & 3) AS waker
FROM _wakeups;

-- The columns of `samples` again. A view of both tables beneath the two would slow every aggregate.
CREATE VIEW off_cpu AS
SELECT s.id, r.recording_id, e.name AS event, time_ns,
    (SELECT pid FROM _tasks WHERE id = s.task_id) AS pid,
    (SELECT tid FROM _tasks WHERE id = s.task_id) AS tid,
    (SELECT comm FROM _tasks WHERE id = s.task_id) AS comm,
    cpu, s.period, ip,
    (SELECT object FROM _running WHERE frame_id = s.frame_id) AS object,
    (SELECT name FROM _running WHERE frame_id = s.frame_id) AS function,
    (SELECT file FROM _places WHERE frame_id = s.frame_id AND level = 0) AS file,
    (SELECT line FROM _places WHERE frame_id = s.frame_id AND level = 0) AS line,
    stack_id,
    (SELECT name FROM _stack_ends WHERE id = s.stack_end) AS stack_end,
    (SELECT thread_id FROM _tasks WHERE id = s.task_id) AS thread_id,
    (SELECT mnt_ns FROM _tasks WHERE id = s.task_id) AS mnt_ns,
    (SELECT c.path FROM _tasks t JOIN _cgroups c USING (cgroup_id)
     WHERE t.id = s.task_id AND c.recording_id = r.recording_id) AS cgroup,
    (SELECT s.time_ns + wall_offset_ns FROM _recordings WHERE id = r.recording_id) AS wall_time_ns,
    time_ns + s.period AS end_ns,
    CASE preempted WHEN 1 THEN 'preempted' WHEN 2 THEN 'woken' ELSE 'blocked' END AS state,
    (SELECT short_name FROM _running WHERE frame_id = s.frame_id) AS short_function,
    (SELECT CASE sleep WHEN 3 THEN 'interruptible' WHEN 5 THEN 'idle' WHEN 6 THEN 'stopped'
        WHEN 4 THEN iif(s.stack_id IN (SELECT stack_id FROM _wakers), 'uninterruptible', 'disk') END
     FROM _wakeups WHERE interval_id = s.id) AS sleep,
    iif(preempted, s.period, (SELECT runnable_ns FROM _wakeups WHERE interval_id = s.id))
        AS runnable_ns,
    (SELECT CASE waker WHEN 1 THEN 'thread' WHEN 2 THEN 'interrupt' WHEN 3 THEN 'timer' END
     FROM _woken WHERE interval_id = s.id) AS waker,
    (SELECT pid FROM _woken JOIN _tasks t ON t.id = waker_task_id
     WHERE interval_id = s.id AND waker = 1) AS waker_pid,
    (SELECT tid FROM _woken JOIN _tasks t ON t.id = waker_task_id
     WHERE interval_id = s.id AND waker = 1) AS waker_tid,
    (SELECT CASE waker WHEN 1 THEN (SELECT comm FROM _tasks WHERE id = waker_task_id)
        WHEN 2 THEN '[interrupt]' WHEN 3 THEN '[timer]' END
     FROM _woken WHERE interval_id = s.id) AS waker_comm,
    (SELECT waker_stack_id FROM _wakeups WHERE interval_id = s.id) AS waker_stack_id,
    EXISTS (SELECT 1 FROM _wakeups WHERE interval_id = s.id AND waker & 4) AS unfinished,
    (SELECT symbol FROM _places WHERE frame_id = s.frame_id AND level = 0) AS symbol,
    (SELECT command FROM _tasks t JOIN _space_commands c USING (space_id)
     WHERE t.id = s.task_id AND c.recording_id = r.recording_id) AS command
FROM _intervals s LEFT JOIN _events e ON e.id = +s.event_id
LEFT JOIN _ranges r ON r.recording_id = +e.recording_id AND r.name = '_intervals'
    AND s.id BETWEEN r.first_id AND r.last_id;

CREATE VIEW syscalls /* perfdata */ AS
SELECT recording_id, time_ns, duration_ns,
    (SELECT pid FROM _tasks WHERE id = s.task_id) AS pid,
    (SELECT tid FROM _tasks WHERE id = s.task_id) AS tid,
    (SELECT comm FROM _tasks WHERE id = s.task_id) AS comm,
    name, result, error, stack_id, number, cpu,
    (SELECT thread_id FROM _tasks WHERE id = s.task_id) AS thread_id
FROM _syscalls s;

CREATE VIEW spans /* perfdata */ AS
SELECT recording_id, name,
    (SELECT pid FROM _threads WHERE id = s.thread_id) AS pid,
    (SELECT tid FROM _threads WHERE id = s.thread_id) AS tid,
    time_ns, duration_ns, time_ns + duration_ns AS end_ns,
    (SELECT comm FROM _threads WHERE id = s.thread_id) AS comm, thread_id
FROM _spans s;

CREATE VIEW resident /* perfdata */ AS
SELECT r.recording_id, r.time_ns, r.end_ns, r.bytes, r.freed, t.pid, t.tid, t.comm,
    iif(r.explained, s.stack_id, NULL) AS stack_id, iif(r.explained, s.id, NULL) AS sample_id
FROM _resident r JOIN _samples s ON s.id = r.sample_id LEFT JOIN _tasks t ON t.id = s.task_id;

CREATE VIEW reduced_samples /* perfdata */ AS
SELECT e.recording_id, e.name AS event, t.pid, t.tid, t.comm, w.stack_id, w.samples, w.period,
    e.plain_name AS plain_event
FROM _events e JOIN _weights w ON w.event_id = e.id LEFT JOIN _tasks t ON t.id = w.task_id;

-- SQLite does not push `WHERE sample_id = N` into a recursive view, so a correlated subquery walks
-- each stack and packs it into an array of (is joined << 62 | depth << 32 | frame id). SQL cannot
-- raise an error by itself: a JSON path that is not one reports a cycle.
CREATE VIEW _walks AS
SELECT id AS stack_id, (
    WITH RECURSIVE walk (id, parent_id, frame_id, depth) AS (
        SELECT leaf.id, leaf.parent_id, leaf.frame_id, 0
        UNION ALL
        SELECT s.id, s.parent_id, s.frame_id,
            iif(s.id < walk.id,
                depth + (SELECT max(level) + 1 FROM _locations WHERE frame_id = walk.frame_id)
                    | (SELECT kind >> 3 << 30 FROM _frames WHERE id = walk.frame_id),
                json_extract('{}', 'damaged database: a cycle in stack ' || s.id))
        FROM walk JOIN _stacks s ON s.id = walk.parent_id)
    SELECT json_group_array(depth << 32 | frame_id) FROM walk) AS frames
FROM _stacks leaf;

CREATE VIEW stack_frames AS
SELECT w.stack_id, (j.value >> 32 & 0x3fffffff) + p.level AS depth,
    CASE f.kind & 3 WHEN 0 THEN 'ip' WHEN 1 THEN 'return' WHEN 2 THEN 'label' ELSE 'function' END
        AS kind,
    p.object, f.offset, p.function, p.file, p.line, p.inlined, p.elf_address, p.short_function,
    p.symbol,
    CASE WHEN f.kind & 4 THEN 'restored' WHEN j.value >> 62 AND f.kind != 2 THEN 'joined' END
        AS inferred
FROM _walks w CROSS JOIN json_each(w.frames) j
CROSS JOIN _frames f ON f.id = j.value & 0xffffffff CROSS JOIN _places p ON p.frame_id = f.id;

-- The rows of stack_frames with depth 1, without the walk. An inlined function is called in its own
-- frame.
CREATE VIEW stack_callers /* perfdata */ AS
SELECT s.id AS stack_id, p.function, p.file, p.line, p.object, p.short_function
FROM _sampled m JOIN _stacks s ON s.id = m.stack_id
CROSS JOIN _locations own ON own.frame_id = s.frame_id AND own.level = 0
CROSS JOIN _places p ON p.level = own.inlined
    AND p.frame_id = iif(own.inlined, s.frame_id, (SELECT frame_id FROM _stacks WHERE id = s.parent_id));

CREATE VIEW sample_frames AS
SELECT s.id AS sample_id, (j.value >> 32 & 0x3fffffff) + p.level AS depth, t.pid, t.comm, s.cpu, t.mnt_ns,
    CASE f.kind & 3 WHEN 0 THEN 'ip' WHEN 1 THEN 'return' WHEN 2 THEN 'label' ELSE 'function' END
        AS kind,
    coalesce(f.address, f.offset + (
        SELECT bias FROM _placements
        WHERE space_id = t.space_id AND object_id = f.object_id AND placement = f.placement
    )) AS address,
    p.object, f.offset, p.function, p.file, p.line, p.inlined, p.elf_address, p.short_function,
    p.symbol,
    CASE WHEN f.kind & 4 THEN 'restored' WHEN j.value >> 62 AND f.kind != 2 THEN 'joined' END
        AS inferred
FROM _samples s CROSS JOIN _tasks t ON t.id = s.task_id
CROSS JOIN _walks w ON w.stack_id = s.stack_id CROSS JOIN json_each(w.frames) j
CROSS JOIN _frames f ON f.id = j.value & 0xffffffff CROSS JOIN _places p ON p.frame_id = f.id;

CREATE VIEW branches AS
SELECT sample_id, position, from_address,
    a.object AS from_object, a.function AS from_function, a.file AS from_file, a.line AS from_line,
    to_address,
    b.object AS to_object, b.function AS to_function, b.file AS to_file, b.line AS to_line,
    mispredicted, cycles, in_transaction, aborted, type,
    a.short_function AS from_short_function, b.short_function AS to_short_function
FROM _branches CROSS JOIN _places a ON a.frame_id = from_frame_id AND a.level = 0
CROSS JOIN _places b ON b.frame_id = to_frame_id AND b.level = 0;

CREATE VIEW memory_accesses AS
SELECT sample_id, address, (SELECT path FROM _paths WHERE id = path_id) AS mapping, offset,
    physical_address, page_size, weight, instruction_latency, data_src, operation, level, hit,
    remote, snoop, tlb, tlb_hit, locked
FROM _accesses;

CREATE VIEW sample_members /* perfdata */ AS
SELECT s.id AS sample_id, r.recording_id, e.name AS event, s.period, o.type,
    iif(o.exact IS NULL, '[unknown]', coalesce(o.member, '[no access]')) AS member, o.operand, x.exact,
    (SELECT level FROM _accesses WHERE sample_id = s.id) AS level,
    (SELECT weight FROM _accesses WHERE sample_id = s.id) AS weight
FROM _samples s LEFT JOIN _events e ON e.id = +s.event_id
LEFT JOIN _ranges r ON r.recording_id = +e.recording_id AND r.name = '_samples'
    AND s.id BETWEEN r.first_id AND r.last_id
LEFT JOIN _exactness x ON x.event_id = e.id LEFT JOIN _frames f ON f.id = s.frame_id
LEFT JOIN _operands o ON o.object_id = f.object_id AND o.offset = f.offset AND o.exact = x.exact;

CREATE VIEW threads AS
SELECT id, recording_id, process_id, parent_id, pid, tid, comm, start_ns, end_ns FROM _threads;

CREATE VIEW processes AS
SELECT p.id, p.recording_id, p.pid,
    (SELECT process_id FROM _threads WHERE id = p.parent_id) AS parent_id, p.parent_pid, p.comm,
    p.start_ns, iif(count(t.end_ns) = count(*), max(t.end_ns), NULL) AS end_ns, count(*) AS threads,
    (SELECT command FROM _space_commands WHERE process_id = p.id ORDER BY space_id DESC LIMIT 1)
        AS command
FROM _threads t CROSS JOIN _threads p ON p.id = t.process_id AND p.recording_id = t.recording_id
GROUP BY p.recording_id, p.id;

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
