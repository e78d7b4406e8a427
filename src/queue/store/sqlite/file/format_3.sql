-- Format 3.

-- Every lane that a task, an import, a schedule or a control has ever named. A purge leaves it.
CREATE TABLE lane_names (
  name TEXT PRIMARY KEY
) STRICT, WITHOUT ROWID;

INSERT INTO lane_names
SELECT lane FROM (
  SELECT lane FROM tasks
  UNION SELECT lane FROM outcomes
  UNION SELECT name FROM lanes
  UNION SELECT template ->> '$.task.lane' FROM schedules WHERE json_valid(template)
  UNION SELECT step.value ->> '$.row.task.lane' FROM schedules, json_each(plan) AS step WHERE json_valid(plan))
WHERE lane != '';

-- The file that holds a command's environment, and the Unix user who owns it. The index tells that
-- user which of their files are still needed.
ALTER TABLE task_texts ADD COLUMN environment TEXT;
ALTER TABLE task_texts ADD COLUMN environment_folder TEXT;
ALTER TABLE task_texts ADD COLUMN environment_uid INTEGER;
CREATE INDEX task_texts_environment ON task_texts (environment) WHERE environment IS NOT NULL;

-- A lost worker is `replaced` once another has served its lanes.
ALTER TABLE workers ADD COLUMN replaced INTEGER NOT NULL DEFAULT 0;

-- A random id tells this queue from an earlier one, or another host's, at the same path or address.
ALTER TABLE settings ADD COLUMN queue_id TEXT NOT NULL DEFAULT '';
UPDATE settings SET queue_id = lower(hex(randomblob(16)));
