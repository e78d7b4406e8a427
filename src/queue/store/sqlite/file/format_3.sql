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
-- `setup` has a worker's flags as JSON. `stays` is now 2 for a worker that is stopping, and `detached` is 2 for
-- one of `work --start`.
ALTER TABLE workers ADD COLUMN setup TEXT NOT NULL DEFAULT '{}';

-- A random id tells this queue from an earlier one, or another host's, at the same path or address.
ALTER TABLE settings ADD COLUMN queue_id TEXT NOT NULL DEFAULT '';
UPDATE settings SET queue_id = lower(hex(randomblob(16)));

-- What a task's ancestors mean for it is derived from them, so that a claim reads no other row. A
-- task that is behind a blocked or a stopped ancestor has no `pool`, and so is in no index of ready tasks.
ALTER TABLE tasks ADD COLUMN open_gates INTEGER NOT NULL DEFAULT 0;
ALTER TABLE tasks ADD COLUMN top_author INTEGER;
ALTER TABLE tasks ADD COLUMN blocked_ancestor INTEGER;
ALTER TABLE tasks ADD COLUMN stopped_ancestor INTEGER;
ALTER TABLE tasks ADD COLUMN stopped_as TEXT;
ALTER TABLE tasks ADD COLUMN late_ancestor INTEGER;
ALTER TABLE tasks ADD COLUMN late_until INTEGER;
ALTER TABLE tasks ADD COLUMN delegated INTEGER NOT NULL DEFAULT 0;
ALTER TABLE tasks ADD COLUMN formerly_involved TEXT;
CREATE INDEX tasks_top_author ON tasks (top_author, open, priority DESC) WHERE top_author != author;

-- `kind` is derived: 0 for a gate, which also holds back the task's descendants, 1 for a child, 2 for
-- a lower descendant, and 3 for a prerequisite that itself waits for a descendant.
ALTER TABLE edges ADD COLUMN kind INTEGER NOT NULL DEFAULT 0;
CREATE INDEX edges_looped ON edges (task) WHERE kind > 1;
UPDATE edges SET kind = 1 WHERE (task, prerequisite) IN (SELECT parent, id FROM tasks WHERE parent IS NOT NULL);
UPDATE tasks SET open_gates = open_prerequisites - open_children WHERE open_prerequisites > open_children;

-- Only an edge that `--after` made has a `prospect`: 0 while no failure is in its prerequisite's way, -1 once
-- a failure has ended the wait, and in between the id of a task that can still run.
ALTER TABLE edges ADD COLUMN prospect INTEGER;
CREATE INDEX edges_prospect ON edges (prospect) WHERE prospect IS NOT NULL;

-- A schedule's own tasks have its name, and its creator as their author. Those of one run share a slot.
ALTER TABLE tasks ADD COLUMN schedule TEXT NOT NULL DEFAULT '';
CREATE INDEX tasks_schedule ON tasks (schedule, author, slot) WHERE schedule != '';

ALTER TABLE schedules ADD COLUMN report_output INTEGER NOT NULL DEFAULT 0;
ALTER TABLE schedules ADD COLUMN expect INTEGER;
ALTER TABLE schedules ADD COLUMN history TEXT NOT NULL DEFAULT '{}';
-- Only a schedule that expects a success, or is skipping slots, has an alarm. Upkeep is due at one that is not sent.
ALTER TABLE schedules ADD COLUMN alarm_at INTEGER;
ALTER TABLE schedules ADD COLUMN alarm_sent INTEGER;
CREATE INDEX schedules_alarm ON schedules (alarm_sent, alarm_at) WHERE alarm_sent IS NOT NULL;

ALTER TABLE notices ADD COLUMN schedule TEXT NOT NULL DEFAULT '';

-- Workers wait as long as staff asked `sweep` to, before they send a follow-up.
ALTER TABLE settings ADD COLUMN swept_idle INTEGER;

-- The rules that send notices out, and the notices that wait for each. A rule's command is in the
-- private file that it names. `has_rules` is derived, and spares other queues the question.
ALTER TABLE settings ADD COLUMN has_rules INTEGER NOT NULL DEFAULT 0;
CREATE TABLE notice_rules (
  id INTEGER PRIMARY KEY,
  creator INTEGER,
  name TEXT,
  scope TEXT,
  format TEXT,
  environment TEXT,
  environment_folder TEXT,
  environment_uid INTEGER,
  host TEXT,
  pace TEXT,
  left_out INTEGER
) STRICT;
-- A notice is still delivered after `purge` has taken its task, so `task` is no foreign key.
CREATE TABLE outbox (
  rule INTEGER,
  at INTEGER,
  id INTEGER,
  account INTEGER,
  kind TEXT,
  task INTEGER,
  actor INTEGER,
  note TEXT,
  read INTEGER,
  schedule TEXT,
  attempt INTEGER,
  PRIMARY KEY (rule, at, id)
) STRICT, WITHOUT ROWID;

-- What a keep lets go is purged in steps, and each keeper has its next in `purges`. No schedule stands for the
-- lanes. A lane's keep is not in `lanes`, since a row there costs the lane's claims something.
ALTER TABLE lane_names ADD COLUMN keep INTEGER;
ALTER TABLE schedules ADD COLUMN keep TEXT;
ALTER TABLE schedules ADD COLUMN added_at INTEGER;
CREATE TABLE purges (due_at INTEGER, schedule TEXT, place INTEGER, PRIMARY KEY (due_at, schedule)) STRICT, WITHOUT ROWID;

-- The queue's defaults for a claim's lease, and for the review of a task that does not say.
ALTER TABLE settings ADD COLUMN lease INTEGER NOT NULL DEFAULT 900000;
ALTER TABLE settings ADD COLUMN review TEXT NOT NULL DEFAULT 'assigned';

-- A claim looks up the ready tasks that came back to its account, and the others that the account holds.
ALTER TABLE tasks ADD COLUMN returned_to INTEGER;
CREATE INDEX tasks_returned ON tasks (returned_to, priority DESC)
WHERE returned_to IS NOT NULL AND pool IS NOT NULL AND open_prerequisites = 0 AND wake_at IS NULL AND (mutex = '' OR up_next = 1);
CREATE INDEX tasks_holder ON tasks (claimed_by) WHERE claimed_by IS NOT NULL AND worker IS NULL;

-- An entry that can be undone has the former values of its task's fields, as JSON.
ALTER TABLE log ADD COLUMN former TEXT;

-- The few tasks that are not active are listed by their stage, and taken out of a member's counts.
DROP INDEX tasks_proposed;
CREATE INDEX tasks_unpublished ON tasks (stage, status, lane) WHERE stage != 'active' AND trashed = 0;

-- Sign-in links and sessions are kept with the keys. `add_only` has, as JSON, the lanes of a key that can only add.
ALTER TABLE account_keys ADD COLUMN kind TEXT NOT NULL DEFAULT 'key';
ALTER TABLE account_keys ADD COLUMN expires_at INTEGER;
ALTER TABLE account_keys ADD COLUMN add_only TEXT;

-- The address that `serve` was last given with `--url`, and the one on which it last listened.
ALTER TABLE settings ADD COLUMN url TEXT;
ALTER TABLE settings ADD COLUMN local_url TEXT;

-- A claim that was taken in format 1 has its front end only in the log.
UPDATE tasks SET claimed_via = coalesce(
  (SELECT via FROM log WHERE task = tasks.id AND event = 'claimed' ORDER BY id DESC LIMIT 1), 'cli')
WHERE claimed_by IS NOT NULL AND claimed_via IS NULL;

-- The rest of the migration needs the queue's rules, so the first transaction that sees this runs it.
ALTER TABLE settings ADD COLUMN upgrading INTEGER NOT NULL DEFAULT 0;
UPDATE settings SET upgrading = 1 WHERE EXISTS (SELECT 1 FROM tasks) OR EXISTS (SELECT 1 FROM notices);
