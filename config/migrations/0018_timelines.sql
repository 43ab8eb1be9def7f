-- A restore, a failover and a copy each go on from some point of the log, and keep the database's id.
-- So each start of a server begins a timeline, and whatever is read from the log names its timeline.

-- step
-- Pairs, newest first: an earlier timeline, and the last seq that this history has of it.
ALTER TABLE link_log_state ADD ancestors bigint[] NOT NULL DEFAULT '{}';

-- The id follows from current_log_server(), so a timeline has one before anything is written in it.
-- JavaScript's numbers hold 52 bits.
CREATE FUNCTION timeline_of(database_id bigint, server text) RETURNS bigint LANGUAGE sql IMMUTABLE
RETURN 1 + (hashtextextended(server, database_id) & ((1::bigint << 52) - 1));
GRANT EXECUTE ON FUNCTION timeline_of TO PUBLIC;

-- `gap_is_open`: this server has logged nothing yet. A replica never does, and is on the timeline of
-- the newest change that it has. common/timeline.hpp reads `lineage`.
CREATE OR REPLACE VIEW link_log_head AS
SELECT only_row, database_id, pruned_through, seq, gaps, gap_is_open,
       timeline_of(database_id, newest_server) AS timeline,
       ARRAY[database_id, timeline_of(database_id, newest_server)]
       || CASE WHEN newest_server <> server THEN ARRAY[timeline_of(database_id, server), seq] END
       || ancestors AS lineage
FROM (SELECT *, greatest(pruned_through, (SELECT max(seq) FROM link_changes)) AS seq,
             server <> current_log_server() AS gap_is_open,
             CASE WHEN pg_is_in_recovery() THEN server ELSE current_log_server() END AS newest_server
      FROM link_log_state) AS state
WHERE EXISTS (SELECT FROM restore_finished WHERE only_row);

-- Logs changes and returns the last one's seq. It must be a transaction's last statement: the head
-- stays locked until the commit, which is what makes seq order the commit order.
CREATE OR REPLACE FUNCTION log_link_changes(kinds link_change_kind[], domains text[], codes text[])
RETURNS bigint LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE
    head_seq bigint;
    is_first boolean;
BEGIN
    IF cardinality(kinds) = 0 THEN
        RETURN (SELECT seq FROM link_log_head WHERE only_row);
    END IF;
    IF current_setting('transaction_isolation') <> 'read committed' THEN
        RAISE 'edgelink needs default_transaction_isolation to be "read committed"';
    END IF;
    -- Edges that listen poll as soon as this commits. Notices take a server-wide lock and wake
    -- every listener, so creates, which are many and in no hurry, send none.
    IF kinds && '{disable, restore, edit, domains}' THEN
        NOTIFY edgelink_revocations;
    END IF;
    -- Every write waits for this lock, so the server ends a session that stalls while holding it.
    PERFORM set_config('idle_in_transaction_session_timeout', '1500', true)
    FROM link_log_state WHERE only_row FOR UPDATE;
    -- A statement of its own, so that it sees what the lock's last holder committed. A seq is at
    -- least the time in microseconds, so that of two primaries the one in use is ahead.
    SELECT greatest(seq, extract(epoch FROM clock_timestamp()) * 1000000), gap_is_open
    INTO head_seq, is_first FROM link_log_head WHERE only_row;
    IF is_first THEN
        PERFORM skip_lost_codes();
        -- An edge has room for 16 ancestors, and the next start adds one.
        UPDATE link_log_state
        SET server = current_log_server(), ancestors = (SELECT lineage[3:32] FROM link_log_head)
        WHERE only_row;
    END IF;
    INSERT INTO link_changes (seq, kind, domain, code)
    SELECT head_seq + position, kind, domain, code
    FROM unnest(kinds, domains, codes) WITH ORDINALITY AS change (kind, domain, code, position);
    RETURN head_seq + cardinality(kinds);
END
$$;

-- Logs changes whose rows this transaction has written, or on Citus puts them in the outbox.
CREATE OR REPLACE FUNCTION log_link_writes(kinds link_change_kind[], domains text[], codes text[])
RETURNS boolean LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE
    revisions jsonb;
BEGIN
    IF NOT (SELECT uses_outbox FROM link_log_state WHERE only_row) THEN
        PERFORM log_link_changes(kinds, domains, codes);
        RETURN false;
    END IF;
    IF kinds && '{disable, restore, edit}' THEN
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

DROP FUNCTION close_log_gap;

-- step
-- A new zone loads only these. A kind that a later release adds revokes too.
CREATE INDEX CONCURRENTLY link_changes_revoking ON link_changes (seq)
WHERE kind NOT IN ('create', 'alias', 'import', 'purge', 'tick');
