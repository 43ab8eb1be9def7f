-- What lets one set of statements write to a plain database and to one that Citus distributes.
-- docs/internals/sharding.md follows a write through both.

-- Citus commits a transaction on the coordinator first, and then on the workers. A change that was
-- logged in it could be seen before its row, and an edge would keep the old row as if it were the
-- new one. So there a change waits in the outbox until its row can be read, and is logged then.
ALTER TABLE link_log_state ADD uses_outbox boolean NOT NULL DEFAULT false;

CREATE TABLE link_outbox (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    kind link_change_kind NOT NULL,
    domain text COLLATE "C" NOT NULL,
    code text COLLATE "C" NOT NULL,  -- as in the log, so an import has several, between spaces
    revision integer NOT NULL,  -- the link has at least this once the change can be read
    queued_at timestamptz NOT NULL DEFAULT now(),
    misses integer NOT NULL DEFAULT 0  -- how often its worker has answered without that revision
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000);

-- Logs changes whose rows this transaction has written, and must be its last statement. Returns
-- whether they went to the outbox instead. The caller must then relay them after its commit.
CREATE FUNCTION log_link_writes(kinds link_change_kind[], domains text[], codes text[])
RETURNS boolean LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE
    revisions jsonb;
BEGIN
    IF NOT (SELECT uses_outbox FROM link_log_state WHERE only_row) THEN
        PERFORM log_link_changes(kinds, domains, codes);
        RETURN false;
    END IF;
    IF kinds && '{disable, restore}' THEN
        SELECT jsonb_object_agg(key, revision) INTO revisions FROM (
            SELECT domain || '/' || code AS key, revision
            FROM links JOIN unnest(domains, codes) AS named (domain, code) USING (domain, code)
            WHERE links.code = ANY (codes) OFFSET 0) AS written;
    END IF;
    INSERT INTO link_outbox (kind, domain, code, revision)
    SELECT kind, domain, code, coalesce((revisions -> (domain || '/' || code))::integer, 1)
    FROM unnest(kinds, domains, codes) AS change (kind, domain, code);
    RETURN true;
END
$$;

-- The same for whatever this transaction has added to the history of these links. A client can then
-- send its whole transaction at once, and holds no lock while the server waits for it.
CREATE FUNCTION log_link_history(domains text[], codes text[]) RETURNS boolean
LANGUAGE plpgsql SET enable_seqscan = off SET plan_cache_mode = force_custom_plan AS $$
DECLARE
    began_at timestamptz := now();  -- a worker's now() is another
    kinds link_change_kind[];
BEGIN
    SELECT coalesce(array_agg(action), '{}'), array_agg(domain), array_agg(code)
    INTO kinds, domains, codes
    FROM (SELECT DISTINCT action, domain, code
          FROM link_history JOIN unnest(domains, codes) AS named (domain, code) USING (domain, code)
          WHERE link_history.code = ANY (codes) AND done_at = began_at AND action IS NOT NULL) AS done;
    RETURN log_link_writes(kinds, domains, codes);
END
$$;

-- Two changes of many links would deadlock if they locked them in different orders. So each calls
-- this first. config/citus/functions.sql has the body for Citus.
CREATE FUNCTION lock_links(domains text[], codes text[]) RETURNS void LANGUAGE plpgsql
SET plan_cache_mode = force_custom_plan AS $$
BEGIN
    PERFORM FROM links JOIN unnest(domains, codes) AS named (domain, code) USING (domain, code)
    ORDER BY domain, code FOR UPDATE OF links;
END
$$;

-- A service may connect as a role that was granted the tables of release 1.0.0. Such a role gets the
-- same rights on the tables and views that are made in this transaction, and on the code counter,
-- which any write may now move.
DO $$
DECLARE
    writer text;
    made text;
BEGIN
    FOR writer IN
        SELECT CASE WHEN grantee = 0 THEN 'PUBLIC' ELSE grantee::regrole::text END
        FROM pg_class, aclexplode(relacl)
        WHERE oid = 'links'::regclass AND privilege_type = 'INSERT' AND grantee <> relowner
    LOOP
        FOR made IN
            SELECT typrelid::regclass FROM pg_type
            WHERE xmin = pg_current_xact_id()::xid AND typrelid <> 0
              AND (SELECT relkind <> 'c' FROM pg_class WHERE oid = typrelid)
        LOOP
            EXECUTE format('GRANT SELECT, INSERT, UPDATE, DELETE ON %s TO %s', made, writer);
        END LOOP;
        EXECUTE 'GRANT USAGE, UPDATE ON code_counter TO ' || writer;
    END LOOP;
END
$$;
