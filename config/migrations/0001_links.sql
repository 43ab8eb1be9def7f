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

-- seq is the newest change. Changes up to pruned_through, inclusive, have been deleted.
CREATE TABLE link_log_head (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    database_id bigint NOT NULL,
    seq bigint NOT NULL DEFAULT 0,
    pruned_through bigint NOT NULL DEFAULT 0
) WITH (fillfactor = 10);

INSERT INTO link_log_head (database_id)
VALUES (1 + (('x' || left(md5(gen_random_uuid()::text), 13))::bit(52))::bigint);

-- Logs changes and returns the last one's seq. It must be a transaction's last statement: the head
-- stays locked until commit, which is what makes seq order the commit order. The head moves to at
-- least the time in microseconds, so a seq that a failover lost is never given out again.
CREATE FUNCTION log_link_changes(kinds link_change_kind[], domains text[], codes text[])
RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    total integer := cardinality(kinds);
    last_seq bigint;
BEGIN
    IF total = 0 THEN
        RETURN (SELECT seq FROM link_log_head);
    END IF;
    UPDATE link_log_head
    SET seq = greatest(seq, (extract(epoch FROM clock_timestamp()) * 1000000)::bigint) + total
    RETURNING seq INTO last_seq;
    INSERT INTO link_changes (seq, kind, domain, code)
    SELECT last_seq - total + position, kind, domain, code
    FROM unnest(kinds, domains, codes) WITH ORDINALITY AS change (kind, domain, code, position);
    RETURN last_seq;
END
$$;

-- A link as caches hold it. The target is empty if the link is disabled or cleaned up.
CREATE VIEW link_records AS
SELECT domain, code,
       CASE WHEN disabled_at IS NULL THEN coalesce(url, '') ELSE '' END AS target,
       floor(extract(epoch FROM expires_at) * 1000)::bigint AS expires_at_ms,
       cdn_ttl, coalesce(status, 0) AS status, forward_query
FROM links;
