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
ALTER TABLE workers ADD COLUMN setup text COLLATE "C" NOT NULL DEFAULT '{}';

ALTER TABLE settings ADD COLUMN queue_id text COLLATE "C" NOT NULL DEFAULT '';
UPDATE settings SET queue_id = replace(gen_random_uuid()::text, '-', '');

ALTER TABLE tasks
  ADD COLUMN open_gates bigint NOT NULL DEFAULT 0,
  ADD COLUMN top_author bigint,
  ADD COLUMN blocked_ancestor bigint,
  ADD COLUMN stopped_ancestor bigint,
  ADD COLUMN stopped_as text COLLATE "C",
  ADD COLUMN late_ancestor bigint,
  ADD COLUMN late_until bigint,
  ADD COLUMN delegated bigint NOT NULL DEFAULT 0,
  ADD COLUMN formerly_involved text COLLATE "C";
CREATE INDEX tasks_top_author ON tasks (top_author, open, priority DESC, id) WHERE top_author != author;

ALTER TABLE edges ADD COLUMN kind bigint NOT NULL DEFAULT 0;
CREATE INDEX edges_looped ON edges (task) WHERE kind > 1;
UPDATE edges SET kind = 1 WHERE (task, prerequisite) IN (SELECT parent, id FROM tasks WHERE parent IS NOT NULL);
UPDATE tasks SET open_gates = open_prerequisites - open_children WHERE open_prerequisites > open_children;

ALTER TABLE edges ADD COLUMN prospect bigint;
CREATE INDEX edges_prospect ON edges (prospect) WHERE prospect IS NOT NULL;

ALTER TABLE tasks ADD COLUMN schedule text COLLATE "C" NOT NULL DEFAULT '';
CREATE INDEX tasks_schedule ON tasks (schedule, author, slot, id) WHERE schedule != '';

ALTER TABLE schedules
  ADD COLUMN report_output bigint NOT NULL DEFAULT 0,
  ADD COLUMN expect bigint,
  ADD COLUMN history text COLLATE "C" NOT NULL DEFAULT '{}',
  ADD COLUMN alarm_at bigint,
  ADD COLUMN alarm_sent bigint;
CREATE INDEX schedules_alarm ON schedules (alarm_sent, alarm_at) WHERE alarm_sent IS NOT NULL;

ALTER TABLE notices ADD COLUMN schedule text COLLATE "C" NOT NULL DEFAULT '';

ALTER TABLE lane_names ADD COLUMN keep bigint;
ALTER TABLE schedules
  ADD COLUMN keep text COLLATE "C",
  ADD COLUMN added_at bigint;
CREATE TABLE purges (
  due_at bigint,
  schedule text COLLATE "C",
  place bigint,
  PRIMARY KEY (due_at, schedule)
);

ALTER TABLE settings ADD COLUMN swept_idle bigint;
ALTER TABLE settings ADD COLUMN has_rules bigint NOT NULL DEFAULT 0;
CREATE TABLE notice_rules (
  id bigint,
  creator bigint NOT NULL,
  name text COLLATE "C" NOT NULL,
  scope text COLLATE "C" NOT NULL,
  format text COLLATE "C" NOT NULL,
  environment text COLLATE "C" NOT NULL,
  environment_folder text COLLATE "C" NOT NULL,
  environment_uid bigint NOT NULL,
  host text COLLATE "C" NOT NULL,
  pace text COLLATE "C" NOT NULL,
  left_out bigint NOT NULL,
  PRIMARY KEY (id)
);
CREATE TABLE outbox (
  rule bigint,
  at bigint,
  id bigint,
  account bigint NOT NULL,
  kind text COLLATE "C" NOT NULL,
  task bigint,
  actor bigint,
  note text COLLATE "C",
  read bigint NOT NULL,
  schedule text COLLATE "C" NOT NULL,
  attempt bigint NOT NULL,
  PRIMARY KEY (rule, at, id)
);

ALTER TABLE settings
    ADD COLUMN lease bigint NOT NULL DEFAULT 900000,
    ADD COLUMN review text COLLATE "C" NOT NULL DEFAULT 'assigned';

ALTER TABLE tasks ADD COLUMN returned_to bigint;
CREATE INDEX tasks_returned ON tasks (returned_to, priority DESC, id)
WHERE returned_to IS NOT NULL AND pool IS NOT NULL AND open_prerequisites = 0 AND wake_at IS NULL AND (mutex = '' OR up_next = 1);
CREATE INDEX tasks_holder ON tasks (claimed_by, id) WHERE claimed_by IS NOT NULL AND worker IS NULL;

ALTER TABLE log ADD COLUMN former text COLLATE "C";

DROP INDEX tasks_proposed;
CREATE INDEX tasks_unpublished ON tasks (stage, status, lane) WHERE stage != 'active' AND trashed = 0;

ALTER TABLE account_keys
  ADD COLUMN kind text COLLATE "C" NOT NULL DEFAULT 'key',
  ADD COLUMN expires_at bigint,
  ADD COLUMN add_only text COLLATE "C";

ALTER TABLE settings
  ADD COLUMN url text COLLATE "C",
  ADD COLUMN local_url text COLLATE "C";

ALTER TABLE settings ADD COLUMN upgrading bigint NOT NULL DEFAULT 0;
UPDATE settings SET upgrading = 1 WHERE EXISTS (SELECT 1 FROM tasks) OR EXISTS (SELECT 1 FROM notices);
