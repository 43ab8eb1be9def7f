-- What edges read: the links, the change log and its head.

CREATE TABLE links (
    domain text COLLATE "C" NOT NULL DEFAULT '',
    code text COLLATE "C" NOT NULL,
    url text,  -- NULL once cleanup has dropped an expired link's target
    owner text COLLATE "C" NOT NULL DEFAULT '',
    created_at timestamptz NOT NULL DEFAULT now(),
    expires_at timestamptz,
    disabled_at timestamptz,
    disabled_by text,
    disabled_reason text,
    status smallint,
    cdn_ttl integer,
    forward_query boolean NOT NULL DEFAULT false,
    private_length smallint,  -- of a code generated here with over 7 characters, to be hard to guess
    title text,
    tags text[],
    PRIMARY KEY (domain, code)
);

-- create: a generated code.  alias: a chosen code, whose 404 a CDN may hold.
-- import: any number of new links; it names none.  purge: a purge asked for by hand.
-- tick: nothing changed; it moves the head, which an edge waits for after a lossy failover.
CREATE TYPE link_change_kind AS ENUM (
    'create', 'alias', 'disable', 'restore', 'import', 'purge', 'tick'
);

CREATE TABLE link_changes (
    seq bigint PRIMARY KEY,
    kind link_change_kind NOT NULL,
    domain text COLLATE "C" NOT NULL,
    code text COLLATE "C" NOT NULL,
    logged_at timestamptz NOT NULL DEFAULT clock_timestamp()
);

-- A new zone loads only these.
CREATE INDEX link_changes_revocations ON link_changes (seq) WHERE kind IN ('disable', 'restore');

-- One row, which writers lock but only pruning changes. Were it updated by every write, a long
-- snapshot such as pg_dump's would leave each lookup a growing chain of dead versions to read.
-- Changes up to pruned_through, inclusive, have been deleted.
CREATE TABLE link_log_state (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    database_id bigint NOT NULL,
    pruned_through bigint NOT NULL DEFAULT 0
);

INSERT INTO link_log_state (database_id)
VALUES (1 + (('x' || left(md5(gen_random_uuid()::text), 13))::bit(52))::bigint);

-- seq is the newest change.
CREATE VIEW link_log_head AS
SELECT only_row, database_id, pruned_through,
       greatest(pruned_through, (SELECT max(seq) FROM link_changes)) AS seq
FROM link_log_state;

-- Logs changes and returns the last one's seq. It must be a transaction's last statement: the head
-- stays locked until commit, which is what makes seq order the commit order. The head moves to at
-- least the time in microseconds, so a seq that a failover lost is never given out again. The
-- setting keeps a plan that was made on an empty log right when it has grown.
CREATE FUNCTION log_link_changes(kinds link_change_kind[], domains text[], codes text[])
RETURNS bigint LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE
    head_seq bigint;
BEGIN
    IF cardinality(kinds) = 0 THEN
        RETURN (SELECT seq FROM link_log_head WHERE only_row);
    END IF;
    IF current_setting('transaction_isolation') <> 'read committed' THEN
        RAISE 'edgelink needs default_transaction_isolation to be "read committed"';
    END IF;
    PERFORM FROM link_log_state WHERE only_row FOR UPDATE;
    -- A statement of its own, so that it sees what the lock's last holder committed.
    SELECT greatest(seq, (extract(epoch FROM clock_timestamp()) * 1000000)::bigint)
    INTO head_seq FROM link_log_head WHERE only_row;
    INSERT INTO link_changes (seq, kind, domain, code)
    SELECT head_seq + position, kind, domain, code
    FROM unnest(kinds, domains, codes) WITH ORDINALITY AS change (kind, domain, code, position);
    RETURN head_seq + cardinality(kinds);
END
$$;

-- A link as caches hold it. The target is empty if the link is disabled or cleaned up.
CREATE VIEW link_records AS
SELECT domain, code,
       CASE WHEN disabled_at IS NULL THEN coalesce(url, '') ELSE '' END AS target,
       floor(extract(epoch FROM expires_at) * 1000)::bigint AS expires_at_ms,
       cdn_ttl, coalesce(status, 0) AS status, forward_query
FROM links;
