-- Restores and failovers take the log back to an earlier head. Redis, a replica or a zone may still
-- hold answers that were read after that head, and the database must be able to disown them.

-- Changes when PostgreSQL restarts, when another server takes over, and when a dump is loaded.
-- Each of these may have lost changes, and nothing else can.
CREATE FUNCTION current_log_server() RETURNS text LANGUAGE sql STABLE
RETURN extract(epoch FROM pg_postmaster_start_time())::text || ' '
       || pg_relation_filepath('link_log_state');

-- `server` is where the newest change was logged. `gaps` holds the seqs between the last change on
-- one server and the first on the next. This log never had such a head, so an answer that was read
-- at one comes from changes that were lost. If none were lost, no answer has such a seq.
ALTER TABLE link_log_state
    ADD COLUMN server text NOT NULL DEFAULT '',
    ADD COLUMN gaps int8multirange NOT NULL DEFAULT '{}';

-- A dump fills materialized views last of all, and until then reading one is an error. Every lookup
-- and every write reads this one through link_log_head, so a half-restored database is an outage.
-- Sessions that read it turn sequential scans off, hence the index.
CREATE MATERIALIZED VIEW restore_finished AS SELECT true AS only_row;
CREATE UNIQUE INDEX restore_finished_key ON restore_finished (only_row);

-- `gap_is_open`: this server has logged nothing yet, so every seq above the head is in a gap.
CREATE OR REPLACE VIEW link_log_head AS
SELECT only_row, database_id, pruned_through,
       greatest(pruned_through, (SELECT max(seq) FROM link_changes)) AS seq,
       gaps, server <> current_log_server() AS gap_is_open
FROM link_log_state
WHERE EXISTS (SELECT FROM restore_finished WHERE only_row);

-- A restore also takes back the counter, whose lost codes may be in print. How many there were is
-- unknown, so it skips 10,000 for each second of the gap: at least 10 million, at most a billion.
-- A role that draws only random codes needs no rights on the counter, and may have none.
CREATE FUNCTION skip_lost_codes() RETURNS bigint LANGUAGE sql VOLATILE
RETURN (SELECT setval('code_counter', nextval('code_counter') + least(1e9, greatest(1e7,
                      (extract(epoch FROM clock_timestamp()) - seq / 1e6) * 10000))::bigint)
        FROM link_log_head
        WHERE only_row AND gap_is_open AND seq > 0
          AND EXISTS (SELECT FROM code_counter_key)
          AND has_sequence_privilege('code_counter', 'UPDATE'));

-- Records the gap after `head_seq`, and returns its last seq. The caller holds the log's lock.
CREATE FUNCTION close_log_gap(head_seq bigint, clock_us bigint) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    last_seq bigint := clock_us;
    all_gaps int8multirange;
BEGIN
    -- After the clock was set back, seqs merely count up from the head, as the lost ones did. A
    -- long jump passes them. It is random because the lost history may have jumped from here too.
    IF head_seq >= clock_us THEN
        last_seq := head_seq + (1e9 * (1 + random()))::bigint;
    END IF;
    SELECT gaps + multirange(int8range(head_seq, last_seq, '(]')) INTO all_gaps
    FROM link_log_state WHERE only_row;
    -- A zone has room for 16. Joining the two that are closest disowns the fewest good answers.
    IF (SELECT count(*) FROM unnest(all_gaps)) > 16 THEN
        SELECT all_gaps + multirange(kept) INTO all_gaps
        FROM unnest(multirange(range_merge(all_gaps)) - all_gaps) AS kept
        ORDER BY upper(kept) - lower(kept) LIMIT 1;
    END IF;
    PERFORM skip_lost_codes();
    UPDATE link_log_state SET server = current_log_server(), gaps = all_gaps WHERE only_row;
    RETURN last_seq;
END
$$;

-- This is the function of migration 1, with three additions: the first change on each server closes a
-- gap, revocations wake the edges, and no session may stall while it holds the log's lock.
CREATE OR REPLACE FUNCTION log_link_changes(kinds link_change_kind[], domains text[], codes text[])
RETURNS bigint LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE
    head_seq bigint;
    clock_us bigint;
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
    IF kinds && '{disable, restore}' THEN
        NOTIFY edgelink_revocations;
    END IF;
    -- Every write waits for this lock, so the server ends a session that stalls while holding it.
    PERFORM set_config('idle_in_transaction_session_timeout', '1500', true)
    FROM link_log_state WHERE only_row FOR UPDATE;
    -- A statement of its own, so that it sees what the lock's last holder committed.
    SELECT seq, extract(epoch FROM clock_timestamp()) * 1000000, gap_is_open
    INTO head_seq, clock_us, is_first FROM link_log_head WHERE only_row;
    IF is_first THEN
        head_seq := close_log_gap(head_seq, clock_us);
    END IF;
    head_seq := greatest(head_seq, clock_us);
    INSERT INTO link_changes (seq, kind, domain, code)
    SELECT head_seq + position, kind, domain, code
    FROM unnest(kinds, domains, codes) WITH ORDINALITY AS change (kind, domain, code, position);
    RETURN head_seq + cardinality(kinds);
END
$$;
