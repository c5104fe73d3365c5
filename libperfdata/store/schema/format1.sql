-- A database of format 1, in the shape of format 2.
--
-- An upgrade fills the table of each view's name with the view's rows. The tables that are not here
-- are the same in both formats, or are new and start empty.
--
-- _file is made beforehand, and has the time at which the database was last written.

-- Without a clock, it is unknown when a recording ended. It then counts as older than any file, so
-- that no file is taken for the one that ran just because it has its inode.
CREATE VIEW _recordings AS
SELECT id, label, path, hostname, arch, complete, lost_samples, samples, first_time_ns,
    last_time_ns, wall_offset_ns, os_release, perf_version, command_line, cpu_description, cpu_id,
    cpus_online, cpus_available, total_memory_kb, format, compressed,
    coalesce(first_time_ns + wall_offset_ns, (SELECT written_ns FROM _file)) AS date_ns,
    iif(first_time_ns + wall_offset_ns IS NULL, 'database', 'clock') AS date_source,
    (SELECT max(build_id) FROM main._ranges n JOIN main._objects o ON o.id BETWEEN first_id AND last_id
     WHERE n.recording_id = r.id AND name = '_objects' AND kind = 'kernel') AS kernel_build_id,
    NULL AS began_ns, coalesce(last_time_ns + wall_offset_ns, 1) AS ended_ns, NULL AS written_ns,
    NULL AS pipe_offset_ns, NULL AS cpu_time_ns, NULL AS reduced
FROM main._recordings r;

CREATE VIEW _health AS
SELECT recording_id, problem, object, reason, count, total, impact, detail, remedy,
    NULL AS object_id
FROM main._health;

CREATE VIEW _events AS
SELECT id, recording_id, name, unit, derived, type, config, frequency, fixed_period, leader_id,
    unwind, samples, period, _plain_event(name) AS plain_name, NULL AS print_format
FROM main._events;

-- An object is known by the first mapping of code with its path. Where several files had that path,
-- it gets an inode that no file has, and only its build id can tell.
CREATE VIEW _identities AS
SELECT o.id AS object_id, time_ns, pid, address, length, pgoff, major, minor,
    iif(files > 1, -1, inode) AS inode, inode_generation,
    iif(files > 1, NULL, m.build_id) AS mapped_build_id, o.build_id AS listed_build_id,
    iif(kind = 'kernel', substr(full_path, length('[kernel.kallsyms]') + 1), NULL) AS anchor,
    NULL AS started_since, NULL AS parent_pid
FROM main._objects o LEFT JOIN (
    SELECT min(m.rowid), m.*, p.path AS full_path,
        iif(instr(p.path, '[kernel.kallsyms]') = 1, '[kernel.kallsyms]', p.path) AS object,
        count(DISTINCT quote(inode) || quote(build_id)) AS files
    FROM main._mappings m JOIN main._paths p ON p.id = path_id WHERE coalesce(prot & 4, 1) OR pid = -1
    GROUP BY recording_id, object
) m ON m.recording_id = o.recording_id AND object = o.path AND kind <> 'jit'
WHERE status IS NOT NULL OR kind = 'kernel';

CREATE VIEW _functions AS
SELECT id, (SELECT path FROM main._objects WHERE id = object_id) AS object, name,
    _short_name(name) AS short_name
FROM main._functions;

CREATE VIEW _frames AS SELECT id, object_id, kind, offset, address, placement FROM main._frames;

CREATE VIEW _locations AS
SELECT frame_id, level, function_id, path_id, line,
    level < (SELECT levels FROM main._frames WHERE id = frame_id) - 1 AS inlined,
    NULL AS elf_address,
    (SELECT symbol_offset FROM main._frames WHERE id = frame_id) AS symbol_offset
FROM main._locations;
