-- The views of doc/fleet/ in SQLite, from a database's public views, so that the manual's questions have an answer
-- that owes nothing to the export. The caller fills temp.hosts. A row of it stands for `copies` hosts.
CREATE TEMP TABLE hosts (recording_id, hostname, service, version, copies);

CREATE TEMP TABLE weights AS
SELECT recording_id, plain_event, stack_id, count(*) AS samples, sum(period) AS period
FROM main.samples GROUP BY 1, 2, 3;

CREATE TEMP TABLE titled AS
SELECT stack_id, depth, coalesce(object, '') AS object, file, line,
    coalesce(function, CASE WHEN object IS NULL THEN '[unknown]' WHEN object LIKE '[%' THEN object
                            ELSE '[' || substr(object, length(rtrim(object, replace(object, '/', ''))) + 1) || ']' END)
        AS function
FROM main.stack_frames WHERE stack_id IN (SELECT stack_id FROM weights) ORDER BY stack_id, depth DESC;

CREATE TEMP VIEW samples AS
SELECT hostname, service, version, plain_event, stack_id AS stack_hash, stack_id AS frame_hash,
    samples * copies AS samples, period * copies AS period
FROM hosts JOIN weights USING (recording_id);

CREATE TEMP TABLE frames AS SELECT stack_id AS frame_hash, function, object, file, line FROM titled WHERE depth = 0;

CREATE TEMP TABLE stacks AS
SELECT stack_id AS stack_hash, group_concat(replace(function, ';', ':'), ';') AS folded FROM titled GROUP BY stack_id;

CREATE TEMP TABLE stack_functions AS SELECT DISTINCT stack_id AS stack_hash, function, object FROM titled;

CREATE INDEX temp.frames_by_hash ON frames (frame_hash);
CREATE INDEX temp.stacks_by_hash ON stacks (stack_hash);
CREATE INDEX temp.stack_functions_by_hash ON stack_functions (stack_hash);
