-- These take the place of their namesakes in views.sql while a database is of format 1, which has no
-- index of its stacks. They give the same rows by walking the stacks, which is far slower.

CREATE VIEW stack_functions /* perfdata */ AS
SELECT DISTINCT s.stack_id, f.function, f.object, s.recording_id, f.short_function
FROM (SELECT stack_id, recording_id FROM samples UNION SELECT stack_id, recording_id FROM off_cpu) s
CROSS JOIN stack_frames f ON f.stack_id = s.stack_id;

CREATE VIEW function_calls /* perfdata */ AS
SELECT e.recording_id, e.name AS event, caller_object, caller, callee_object, callee,
    sum(c.samples) AS samples, sum(c.period) AS period, e.plain_name AS plain_event,
    _short_name(caller) AS short_caller, _short_name(callee) AS short_callee
FROM (
    SELECT DISTINCT event_id, stack_id, samples, period, caller_object, caller, callee_object, callee
    FROM (
        SELECT w.*, lead(depth) OVER outward AS caller_depth,
            lead(object) OVER outward AS caller_object, lead(function) OVER outward AS caller,
            object AS callee_object, function AS callee
        FROM (
            SELECT event_id, stack_id, count(*) AS samples, sum(period) AS period
            FROM (SELECT event_id, stack_id, period FROM _samples
                  UNION ALL SELECT event_id, stack_id, period FROM _intervals)
            GROUP BY event_id, stack_id
        ) w CROSS JOIN stack_frames f ON f.stack_id = w.stack_id
        WINDOW outward AS (PARTITION BY event_id, w.stack_id ORDER BY depth))
    WHERE caller_depth IS NOT NULL
) c JOIN _events e ON e.id = c.event_id
GROUP BY e.id, caller_object, caller, callee_object, callee;
