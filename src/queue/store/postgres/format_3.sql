-- Format 3. sqlite/file/format_3.sql has the reasons for these tables and columns.

CREATE TABLE lane_names (
  name text COLLATE "C",
  PRIMARY KEY (name)
);

-- A payload may have an escape that `json` refuses, such as that of NUL, so the escapes are defused.
INSERT INTO lane_names
SELECT lane FROM (
  SELECT lane FROM tasks
  UNION SELECT lane FROM outcomes
  UNION SELECT name FROM lanes
  UNION SELECT replace(template, E'\\u', E'\\/')::json #>> '{task,lane}' FROM schedules
  UNION SELECT json_array_elements(replace(plan, E'\\u', E'\\/')::json) #>> '{row,task,lane}' FROM schedules
) AS named
WHERE lane != '';

ALTER TABLE task_texts
  ADD COLUMN environment text COLLATE "C",
  ADD COLUMN environment_folder text COLLATE "C",
  ADD COLUMN environment_uid bigint;
CREATE INDEX task_texts_environment ON task_texts (environment) WHERE environment IS NOT NULL;

ALTER TABLE workers ADD COLUMN replaced bigint NOT NULL DEFAULT 0;

ALTER TABLE settings ADD COLUMN queue_id text COLLATE "C" NOT NULL DEFAULT '';
UPDATE settings SET queue_id = replace(gen_random_uuid()::text, '-', '');
