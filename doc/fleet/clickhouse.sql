-- Tables that keep a folder from `perfdata export --format parquet`, and views over them. Each run
-- takes the recordings that are new or were replaced, after which their files can go. Run one at a time:
--
--     clickhouse client --param_folder=profiles --queries-file clickhouse.sql
--
-- A server reads files under its user_files_path. For a bucket, write s3() in place of file().

CREATE TABLE IF NOT EXISTS kept_recordings (
    recording_hash Int64, date Date, layout Int32, hostname Nullable(String), label Nullable(String),
    wall_time_ns Int64, duration_ns Nullable(Int64), lost_samples Nullable(Int64), arch Nullable(String),
    os_release Nullable(String), cpu_description Nullable(String), command_line Nullable(String),
    tags Map(String, String)
) ENGINE = MergeTree ORDER BY recording_hash;

CREATE TABLE IF NOT EXISTS kept_samples (
    recording_hash Int64, date Date, event LowCardinality(String), plain_event LowCardinality(String),
    wall_time_ns Int64 CODEC(Delta, ZSTD),
    pid Nullable(Int32), tid Nullable(Int32), comm LowCardinality(Nullable(String)), cpu Nullable(Int32),
    stack_hash Nullable(Int64) CODEC(ZSTD), frame_hash Nullable(Int64) CODEC(ZSTD), samples Int64, period Int64
) ENGINE = MergeTree PARTITION BY date ORDER BY (plain_event, recording_hash, wall_time_ns);

CREATE TABLE IF NOT EXISTS kept_frames (
    frame_hash Int64, function String, object String, file Nullable(String), line Nullable(Int64)
) ENGINE = ReplacingMergeTree ORDER BY frame_hash;

CREATE TABLE IF NOT EXISTS kept_stacks (
    stack_hash Int64, functions Array(LowCardinality(String)), objects Array(LowCardinality(String))
) ENGINE = ReplacingMergeTree ORDER BY stack_hash;

-- A recording counts once it is in kept_recordings. What a run that failed has left is read again.
-- The name of each file starts with its recording's hash. A fuller copy, or other tags, show as files
-- of another time or size.

CREATE TABLE IF NOT EXISTS kept_files (name String, version UInt64) ENGINE = ReplacingMergeTree ORDER BY name;

DROP TABLE IF EXISTS new_files;

CREATE TABLE new_files ENGINE = MergeTree ORDER BY name AS
SELECT left(_file, 16) AS name, sum(cityHash64(ifNull(toString(_time), ''), ifNull(_size, 0))) AS version
FROM file({folder:String} || '/{samples,recordings}/*/*.parquet', One)
GROUP BY name HAVING count() > 1 AND (name, version) NOT IN (SELECT name, version FROM kept_files FINAL);

CREATE OR REPLACE VIEW new_names AS SELECT name FROM new_files;

DELETE FROM kept_recordings WHERE lower(leftPad(hex(reinterpretAsUInt64(recording_hash)), 16, '0')) IN new_names;

DELETE FROM kept_samples WHERE recording_hash NOT IN (SELECT recording_hash FROM kept_recordings);

INSERT INTO kept_samples
SELECT recording_hash, date, event, plain_event, wall_time_ns, pid, tid, comm, cpu, stack_hash, frame_hash,
    samples, period
FROM file({folder:String} || '/samples/*/*.parquet') WHERE left(_file, 16) IN new_names
SETTINGS use_hive_partitioning = 1;

INSERT INTO kept_frames SELECT frame_hash, function, object, file, line
FROM file({folder:String} || '/frames/*/*.parquet') WHERE left(_file, 16) IN new_names;

INSERT INTO kept_stacks SELECT stack_hash, functions, objects
FROM file({folder:String} || '/stacks/*/*.parquet') WHERE left(_file, 16) IN new_names;

INSERT INTO kept_recordings
SELECT recording_hash, date, layout, hostname, label, wall_time_ns, duration_ns, lost_samples, arch, os_release,
    cpu_description, command_line, tags
FROM file({folder:String} || '/recordings/*/*.parquet') WHERE left(_file, 16) IN new_names
    AND (recording_hash, toDate(date)) IN (SELECT DISTINCT recording_hash, date FROM kept_samples)
SETTINGS use_hive_partitioning = 1;

INSERT INTO kept_files SELECT name, version FROM new_files;

CREATE OR REPLACE VIEW recordings AS
SELECT *, nullIf(tags['service'], '') AS service, nullIf(tags['version'], '') AS version FROM kept_recordings;

CREATE OR REPLACE VIEW samples AS
SELECT s.*, r.hostname, r.service, r.version FROM kept_samples s JOIN recordings r USING (recording_hash);

CREATE OR REPLACE VIEW frames AS SELECT * FROM kept_frames FINAL;

CREATE OR REPLACE VIEW stacks AS
SELECT *, arrayStringConcat(arrayMap(name -> translate(name, char(59, 10), char(58, 59)), functions), char(59)) AS folded
FROM kept_stacks FINAL;

CREATE OR REPLACE VIEW stack_functions AS
SELECT stack_hash, pair.1 AS function, pair.2 AS object
FROM stacks ARRAY JOIN arrayDistinct(arrayZip(functions, objects)) AS pair;
