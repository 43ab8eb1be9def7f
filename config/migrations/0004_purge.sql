-- What follows the change log in the service: the Redis record writer and each CDN.

-- A consumer is done with the changes up to seq. One instance at a time works for it, under a lease.
CREATE TABLE log_cursors (
    consumer text COLLATE "C" PRIMARY KEY,
    seq bigint NOT NULL,
    holder text,
    held_until timestamptz NOT NULL DEFAULT '-infinity'
) WITH (fillfactor = 10);

-- Where a new consumer starts: a minute ago, which covers what was written while it was starting.
CREATE FUNCTION first_log_cursor() RETURNS bigint LANGUAGE sql STABLE
RETURN (SELECT greatest(pruned_through, least(seq, (extract(epoch FROM now()) - 60)::bigint * 1000000))
        FROM link_log_head);

-- A CDN's back-off and rate limit are here so that all instances keep to them.
CREATE TABLE purge_cdns (
    consumer text COLLATE "C" PRIMARY KEY REFERENCES log_cursors ON DELETE CASCADE,
    name text COLLATE "C" NOT NULL UNIQUE,
    kind text NOT NULL,
    domains text[] NOT NULL,  -- empty: all of them
    aliases boolean NOT NULL,
    seen_at timestamptz NOT NULL DEFAULT now(),  -- in a running instance's settings
    retired boolean NOT NULL DEFAULT false,
    bucket_full_at timestamptz NOT NULL DEFAULT now(),
    retry_at timestamptz NOT NULL DEFAULT now(),
    failures integer NOT NULL DEFAULT 0,  -- in a row
    last_failure text,
    last_error text,
    succeeded_at timestamptz
) WITH (fillfactor = 10);

CREATE FUNCTION cdn_purges(cdn purge_cdns, kind link_change_kind, domain text)
RETURNS boolean LANGUAGE sql STABLE
RETURN (kind IN ('disable', 'restore', 'purge') OR (kind = 'alias' AND cdn.aliases))
       AND (cdn.domains = '{}' OR domain = ANY (cdn.domains));

-- Changes move here from the log as the cursor passes them, so that a disable can overtake aliases.
-- Steps 1 and 2 are the two purges. Step 3 waits for a CDN that reports completion by a receipt.
CREATE TABLE purge_queue (
    consumer text COLLATE "C" NOT NULL,
    domain text COLLATE "C" NOT NULL,
    code text COLLATE "C" NOT NULL,
    seq bigint NOT NULL,
    urgent boolean NOT NULL,
    step smallint NOT NULL DEFAULT 1,
    logged_at timestamptz NOT NULL,
    due_at timestamptz NOT NULL,
    receipt text,
    PRIMARY KEY (consumer, domain, code)
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 10000);

CREATE INDEX purge_queue_in_order ON purge_queue (consumer, urgent DESC, step, due_at);

-- The edges that have been heard, so that a Redis that loses their heartbeats hides none of them.
CREATE TABLE heard_edges (
    name text COLLATE "C" PRIMARY KEY,
    log_seq bigint NOT NULL,
    heard_at timestamptz NOT NULL
) WITH (fillfactor = 50);

-- Finds the change that a takedown waits for.
CREATE INDEX link_changes_by_link ON link_changes (domain, code, seq)
WHERE kind IN ('disable', 'restore', 'purge');

-- The log may be pruned up to here without losing a purge. NULL if there is no CDN.
CREATE FUNCTION link_log_needed_after() RETURNS bigint LANGUAGE sql STABLE
RETURN (SELECT min(seq) FROM log_cursors JOIN purge_cdns USING (consumer) WHERE NOT retired);
