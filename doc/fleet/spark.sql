-- Views over a folder from `perfdata export --format parquet`, which may be an hdfs:// or s3a:// one:
--
--     spark-sql --hivevar folder=/data/profiles -i spark.sql

CREATE OR REPLACE TEMP VIEW recordings AS
SELECT *, try_element_at(tags, 'service') AS service, try_element_at(tags, 'version') AS version
FROM parquet.`${folder}/recordings`;

CREATE OR REPLACE TEMP VIEW samples AS
SELECT s.*, r.hostname, r.service, r.version
FROM parquet.`${folder}/samples` s
JOIN recordings r ON r.recording_hash = s.recording_hash AND r.date = s.date;

-- Every recording brings its own frames and stacks, and those with one hash are equal.

CREATE OR REPLACE TEMP VIEW frames AS
SELECT DISTINCT frame_hash, function, object, file, line FROM parquet.`${folder}/frames`;

CREATE OR REPLACE TEMP VIEW stacks AS
SELECT *, array_join(transform(functions, name -> translate(name, concat(chr(59), chr(10)), concat(':', chr(59)))),
                     chr(59)) AS folded
FROM (SELECT DISTINCT stack_hash, functions, objects FROM parquet.`${folder}/stacks`);

CACHE LAZY TABLE stacks;

CREATE OR REPLACE TEMP VIEW stack_functions AS
SELECT stack_hash, pair.functions AS function, pair.objects AS object
FROM stacks LATERAL VIEW explode(array_distinct(arrays_zip(functions, objects))) AS pair;
