-- CDN logs that arrive over HTTP, and the end of what counting no longer uses.

-- step
-- The API keys that push CDN logs, so that one that has stopped is noticed.
CREATE TABLE click_log_senders (
    key_id text COLLATE "C" PRIMARY KEY,
    pushed_at timestamptz NOT NULL,
    fault text NOT NULL,  -- what was wrong with its latest unreadable line; empty if none was
    fault_at timestamptz
) WITH (fillfactor = 10);

-- step
ALTER TABLE click_progress DROP next_round_at, DROP busy_until, DROP publishing_until;

-- step
ALTER TABLE click_outbox DROP leased_until;

-- step
ALTER TABLE click_totals DROP tags;
