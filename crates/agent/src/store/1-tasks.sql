-- "A2AL": tells this database from another program's.
PRAGMA application_id = 1093812556;

CREATE TABLE tasks (
    -- The order in which the tasks began.
    number INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    context_id TEXT NOT NULL,
    state TEXT NOT NULL,
    -- RFC 3339 with three decimals, which sorts as text.
    updated TEXT NOT NULL,
    -- Set by a reset of the conversation. The task can still be looked up.
    forgotten INTEGER NOT NULL DEFAULT 0,
    -- What the model was asked and said, and how each tool call stands.
    work TEXT NOT NULL,
    -- The task in the JSON of A2A 1.0.
    task TEXT NOT NULL
) STRICT;

CREATE INDEX tasks_by_time ON tasks (updated, id);
CREATE INDEX tasks_by_context ON tasks (context_id);
CREATE INDEX tasks_by_state ON tasks (state);

-- The task that each message went to, so that a repeated one starts nothing.
CREATE TABLE messages (
    id TEXT PRIMARY KEY,
    task_id TEXT NOT NULL REFERENCES tasks (id)
) STRICT, WITHOUT ROWID;
