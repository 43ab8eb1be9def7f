-- Links that can change, domains, keys with scopes, and a clock that can be doubted.

-- Building an index lets edges go on reading, and adding a column does not. So these come first.
CREATE INDEX links_by_age ON links (created_at, code, domain);
CREATE INDEX links_by_tag ON links USING gin (tags) WHERE tags IS NOT NULL;

CREATE INDEX links_expiring_by_owner ON links (owner, created_at, code, domain)
WHERE expires_at IS NOT NULL AND url IS NOT NULL;

-- Altering a table or view locks it until the commit. A running service or edge may hold one of them
-- while it waits for another that is locked already, and PostgreSQL would abort the migration to
-- end that deadlock. So all are locked here at once, and if one is slow to come, all are given back
-- and asked for again. Writers that wait behind the indexes above would never let go, so those that
-- this role may cancel are cancelled; their clients get a 503, and retry.
CREATE PROCEDURE lock_for_altering(VARIADIC relations regclass[])
LANGUAGE plpgsql SET lock_timeout = '250ms' AS $$
DECLARE
    wanted regclass;
BEGIN
    FOR attempt IN 1..60 LOOP
        BEGIN
            FOREACH wanted IN ARRAY relations LOOP
                PERFORM pg_stat_clear_snapshot();
                PERFORM pg_cancel_backend(pid) FROM pg_stat_activity
                WHERE usename = current_user AND pg_backend_pid() = ANY (pg_blocking_pids(pid))
                  AND pid IN (SELECT pid FROM pg_locks WHERE granted AND relation = wanted);
                EXECUTE format('LOCK TABLE %s', wanted);
            END LOOP;
            RETURN;
        EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
            PERFORM pg_sleep(0.5);
        END;
    END LOOP;
    RAISE '% stays in use by another session, such as a backup; try again when that ends', wanted;
END
$$;

-- All that this release's migrations alter. Locking a view locks the tables under it.
CALL lock_for_altering('link_log_head', 'link_records', 'link_history', 'api_keys',
                       'click_progress', 'click_days', 'click_totals');

ALTER TABLE links
    ADD starts_at timestamptz,
    ADD rules jsonb,  -- NULL, or an array as the API shows it
    ADD replace_query boolean NOT NULL DEFAULT false,
    ADD key_id text COLLATE "C",  -- of the API key that made it
    ADD revision integer NOT NULL DEFAULT 1,  -- rises with every change; it is the ETag
    ADD edited_at timestamptz,
    ADD erased_at timestamptz,
    ADD deleted_at timestamptz;  -- disabled through Shlink's API, which then no longer shows it

-- The hosts that rules lead to, and every domain above them, each as host_key() spells it.
CREATE FUNCTION rule_host_keys(rules jsonb) RETURNS text[] LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN ARRAY(SELECT DISTINCT left(host, place)
             FROM jsonb_array_elements(rules) AS rule, target_host_key(rule ->> 'url') AS host,
                  generate_series(1, length(host)) AS place
             WHERE substr(host, place, 1) = '.');

CREATE INDEX links_by_key ON links (key_id, created_at, code, domain) WHERE key_id IS NOT NULL;
CREATE INDEX links_by_rule_host ON links USING gin (rule_host_keys(rules)) WHERE rules IS NOT NULL;

-- `action` stays what was logged for edges and CDNs, and is NULL for a change that they need not
-- hear of. `event` names what is more than a disable or a restore.
ALTER TABLE link_history
    ALTER action DROP NOT NULL,
    ADD event text,  -- edit, transfer or erase
    ADD changes jsonb;  -- {"field": {"old": ..., "new": ...}}

-- `key` is what links store: empty for the default domain, and otherwise the host.
-- Where case is ignored, every stored code is in ASCII lower case.
CREATE TABLE domains (
    key text COLLATE "C" PRIMARY KEY,
    host text COLLATE "C" NOT NULL UNIQUE,
    base_url text NOT NULL,
    ignore_case boolean NOT NULL DEFAULT false,
    from_settings boolean NOT NULL DEFAULT false  -- then it takes new links only while they list it
);

ALTER TABLE api_keys
    ADD scopes text[],  -- NULL for a key from release 1.0.0
    ADD domains text[],  -- their keys; NULL for all
    ADD expires_at timestamptz,
    ADD last_used_at timestamptz;

-- Locks a block's row until the transaction ends, and fails if there is none. A sweep can then send
-- its whole transaction at once, and holds no lock while the server waits for it.
CREATE FUNCTION hold_block(block_id bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    SELECT id INTO STRICT block_id FROM blocks WHERE id = block_id FOR KEY SHARE;
END
$$;

-- The service looks at the clock every few seconds. If two looks are over 5 minutes apart, the clock
-- may have been set wrongly, and `believed_at` stops until the clock returns or has run steadily for
-- an hour.
CREATE TABLE clock_watch (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    seen_at timestamptz NOT NULL,
    believed_at timestamptz NOT NULL,
    jumped_at timestamptz  -- NULL while the clock is believed
) WITH (fillfactor = 10);

-- For deciding what is old enough to be dropped for good: now(), unless the clock has just jumped
-- ahead.
CREATE FUNCTION trusted_now() RETURNS timestamptz LANGUAGE sql STABLE
RETURN least(now(), (SELECT believed_at + interval '5 minutes' FROM clock_watch));
