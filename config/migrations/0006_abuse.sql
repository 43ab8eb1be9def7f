-- Blocked hosts and owners, and the progress of the background re-checks.

CREATE TABLE blocks (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    kind text NOT NULL CHECK (kind IN ('host', 'owner')),
    subject text COLLATE "C" NOT NULL,
    reason text NOT NULL,
    blocked_by text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    -- The service sweeps once more, for an interrupted command and creates that were in flight.
    sweep_at timestamptz,
    UNIQUE (kind, subject)
);

-- An instance takes a turn at a re-check by moving its *_at forward.
CREATE TABLE recheck_progress (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    popular_at timestamptz NOT NULL DEFAULT '-infinity',
    recent_at timestamptz NOT NULL DEFAULT '-infinity',
    recent_seq bigint NOT NULL DEFAULT 0,  -- changes up to this have been re-checked
    scan_at timestamptz NOT NULL DEFAULT '-infinity',
    scan_passes smallint NOT NULL DEFAULT 0,  -- over all links, counting the one under way
    scan_domain text COLLATE "C" NOT NULL DEFAULT '',
    scan_code text COLLATE "C" NOT NULL DEFAULT '',
    blocklist_digest bigint NOT NULL DEFAULT 0  -- of the lists that links were last held against
) WITH (fillfactor = 10);

INSERT INTO recheck_progress DEFAULT VALUES;
