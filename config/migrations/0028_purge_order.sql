-- The order in which a CDN's queue is served, what a webhook is told, and what edges could still do.

-- step
-- A CDN keeps its place in the log in its own row. A function takes that row's type, so PostgreSQL
-- refuses to add a column together with a default.
ALTER TABLE purge_cdns
    ADD seq bigint,
    ADD proof boolean,  -- false for a webhook that only wants to know
    DROP CONSTRAINT purge_cdns_consumer_fkey;
UPDATE purge_cdns cdn SET seq = c.seq, proof = true FROM log_cursors c WHERE c.consumer = cdn.consumer;
ALTER TABLE purge_cdns
    ALTER seq SET DEFAULT first_log_cursor(), ALTER seq SET NOT NULL,
    ALTER proof SET DEFAULT true, ALTER proof SET NOT NULL;

CREATE OR REPLACE FUNCTION link_log_needed_after() RETURNS bigint LANGUAGE sql STABLE
RETURN (SELECT min(seq) FROM purge_cdns WHERE NOT retired);

-- Whether a change needs a purge at this CDN.
--
-- All fallbacks, 404s and forwarded paths carry one shared tag. A change with an empty code purges
-- that tag. Only a database's first list of domains is logged with a code: nothing is cached yet.
--
-- Before `a/b` was made, the link `a` may have forwarded that path, and the CDN may have kept its
-- redirect. So a new code with a slash is always purged, even where other new aliases are not.
CREATE FUNCTION cdn_purges(cdn purge_cdns, kind text, domain text, code text)
RETURNS boolean LANGUAGE sql STABLE
RETURN kind = 'domains' AND code = ''
       OR kind = 'import' AND (code = '' OR code LIKE '%/%')
       OR (kind IN ('disable', 'restore', 'edit', 'purge')
           OR kind = 'alias' AND (cdn.aliases OR code LIKE '%/%'))
          AND (cdn.domains = '{}' OR domain = ANY (cdn.domains));

-- step
ALTER TABLE purge_queue
    ALTER urgent SET DEFAULT true,  -- no longer read
    ADD priority smallint NOT NULL DEFAULT 1,  -- 0: the operator's takedowns; 2: new aliases
    ADD lane text COLLATE "C" NOT NULL DEFAULT '',  -- the lanes of one priority take turns
    ADD changes jsonb;  -- for a webhook, those that it has yet to hear of

-- step
-- Takedowns that are queued already stay ahead of aliases.
UPDATE purge_queue SET priority = 0 WHERE urgent;

-- step
CREATE INDEX CONCURRENTLY purge_queue_by_lane ON purge_queue (consumer, priority, lane, step, due_at);

-- step
CREATE INDEX CONCURRENTLY purge_queue_by_time ON purge_queue (consumer, step, due_at);

-- step
DROP INDEX CONCURRENTLY purge_queue_in_order;

-- step
-- Finds the change that a proof waits for.
CREATE INDEX CONCURRENTLY link_changes_purged ON link_changes (domain, code, seq)
WHERE kind NOT IN ('create', 'alias', 'import', 'tick');

-- step
DROP INDEX CONCURRENTLY link_changes_by_link;

-- step
-- An edit has a kind of its own.
ALTER TABLE link_history DROP CONSTRAINT link_history_action_check;

-- step
-- Who did what to these links. Citus cannot plan a statement that locks the queue and reads
-- distributed tables too, but it does not look into functions of this language.
CREATE FUNCTION link_actions(domains text[], codes text[])
RETURNS TABLE (link_domain text, link_code text, kind link_change_kind, event_name text,
               done_by text, done_for text, event_at timestamptz, is_owners boolean)
LANGUAGE plpgsql STABLE SET enable_seqscan = off SET plan_cache_mode = force_custom_plan AS $$
BEGIN
    RETURN QUERY SELECT domain, code, action, coalesce(event, action::text), actor, reason, done_at,
                        disabled_by_admin IS NOT TRUE
                 FROM link_history JOIN unnest(domains, codes) AS named (domain, code) USING (domain, code)
                 JOIN links USING (domain, code)
                 WHERE link_history.code = ANY (codes) AND action IS NOT NULL;
    RETURN QUERY SELECT domain, code, 'alias'::link_change_kind, 'create', owner, NULL,
                        '-infinity'::timestamptz, true
                 FROM links JOIN unnest(domains, codes) AS named (domain, code) USING (domain, code)
                 WHERE links.code = ANY (codes);
EXCEPTION WHEN connection_exception THEN
    -- A worker that is down must not stop the purges of the other workers' links.
    RETURN;
END
$$;

-- step
-- From an edge's heartbeat, in case Redis loses that.
ALTER TABLE heard_edges
    ADD redirects_for_ms bigint NOT NULL DEFAULT 0,
    ADD cdn text NOT NULL DEFAULT '';
