-- The ids that a peer gave to each call of a task.
CREATE TABLE peer_calls (
    -- The order in which the peers answered.
    number INTEGER PRIMARY KEY,
    operation_id TEXT NOT NULL UNIQUE,
    task_id TEXT NOT NULL REFERENCES tasks (id),
    -- The peer's name in the config.
    peer TEXT NOT NULL,
    peer_context_id TEXT,
    peer_task_id TEXT,
    -- Set while the peer's task is not known to be over.
    is_open INTEGER NOT NULL
) STRICT;

CREATE INDEX peer_calls_by_task ON peer_calls (task_id);
CREATE INDEX open_peer_calls ON peer_calls (peer, peer_task_id) WHERE is_open;
CREATE INDEX messages_by_task ON messages (task_id);

CREATE TRIGGER delete_with_task BEFORE DELETE ON tasks BEGIN
    DELETE FROM messages WHERE task_id = OLD.id;
    DELETE FROM peer_calls WHERE task_id = OLD.id;
END;
