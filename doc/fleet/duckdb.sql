-- Views over a folder from `perfdata export --format parquet`. Name the folder first:
--
--     duckdb -cmd "SET VARIABLE folder = '/data/profiles'" -cmd ".read duckdb.sql"

CREATE OR REPLACE TEMP MACRO files(name) AS TABLE
FROM read_parquet(getvariable('folder') || '/' || name || '/*/*.parquet', hive_partitioning = true);

CREATE OR REPLACE TEMP VIEW recordings AS
SELECT *, tags['service'] AS service, tags['version'] AS version FROM files('recordings');

CREATE OR REPLACE TEMP VIEW samples AS
SELECT s.*, r.hostname, r.service, r.version
FROM files('samples') s JOIN recordings r USING (recording_hash, date);

-- Every recording brings its own frames and stacks, and those with one hash are equal.

CREATE OR REPLACE TEMP VIEW frames AS
SELECT DISTINCT frame_hash, function, object, file, line FROM files('frames');

CREATE OR REPLACE TEMP VIEW stacks AS
SELECT *, replace(replace(array_to_string(functions, chr(10)), ';', ':'), chr(10), ';') AS folded
FROM (SELECT stack_hash, any_value(functions) AS functions, any_value(objects) AS objects
      FROM files('stacks') GROUP BY stack_hash);

CREATE OR REPLACE TEMP VIEW stack_functions AS
SELECT DISTINCT stack_hash, unnest(functions) AS function, unnest(objects) AS object FROM stacks;
