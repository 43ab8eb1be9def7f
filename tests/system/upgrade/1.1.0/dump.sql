SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE TYPE public.found_link_record AS (
	place bigint,
	is_unreachable boolean,
	target text,
	expires_at_ms bigint,
	cdn_ttl integer,
	status integer,
	forward_query boolean,
	replace_query boolean,
	starts_at_ms bigint,
	rules text,
	revision integer,
	is_edited boolean
);
CREATE TYPE public.link_change_kind AS ENUM (
    'create',
    'alias',
    'disable',
    'restore',
    'import',
    'purge',
    'tick'
);
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE public.purge_cdns (
    consumer text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    kind text NOT NULL,
    domains text[] NOT NULL,
    aliases boolean NOT NULL,
    seen_at timestamp with time zone DEFAULT now() NOT NULL,
    retired boolean DEFAULT false NOT NULL,
    bucket_full_at timestamp with time zone DEFAULT now() NOT NULL,
    retry_at timestamp with time zone DEFAULT now() NOT NULL,
    failures integer DEFAULT 0 NOT NULL,
    last_failure text,
    last_error text,
    succeeded_at timestamp with time zone
)
WITH (fillfactor='10');
CREATE FUNCTION public.cdn_purges(cdn public.purge_cdns, kind public.link_change_kind, domain text) RETURNS boolean
    LANGUAGE sql STABLE
    RETURN (((kind = ANY (ARRAY['disable'::public.link_change_kind, 'restore'::public.link_change_kind, 'purge'::public.link_change_kind])) OR ((kind = 'alias'::public.link_change_kind) AND (cdn).aliases)) AND (((cdn).domains = '{}'::text[]) OR (domain = ANY ((cdn).domains))));
CREATE FUNCTION public.close_log_gap(head_seq bigint, clock_us bigint) RETURNS bigint
    LANGUAGE plpgsql
    AS $$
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
CREATE FUNCTION public.count_changed_link() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    INSERT INTO link_counts
    SELECT OLD.owner, OLD.domain, -1 WHERE OLD.deleted_at IS NULL UNION ALL
    SELECT NEW.owner, NEW.domain, 1 WHERE TG_OP = 'UPDATE' AND NEW.deleted_at IS NULL;
    RETURN NULL;
END
$$;
CREATE FUNCTION public.count_new_links() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    INSERT INTO link_counts
    SELECT owner, domain, count(*) FROM new_links WHERE deleted_at IS NULL GROUP BY owner, domain;
    RETURN NULL;
END
$$;
CREATE TABLE public.link_log_state (
    only_row boolean DEFAULT true NOT NULL,
    database_id bigint NOT NULL,
    pruned_through bigint DEFAULT 0 NOT NULL,
    server text DEFAULT ''::text NOT NULL,
    gaps int8multirange DEFAULT '{}'::int8multirange NOT NULL,
    uses_outbox boolean DEFAULT false NOT NULL,
    CONSTRAINT link_log_state_only_row_check CHECK (only_row)
);
CREATE FUNCTION public.current_log_server() RETURNS text
    LANGUAGE sql STABLE
    RETURN (((EXTRACT(epoch FROM pg_postmaster_start_time()))::text || ' '::text) || pg_relation_filepath('public.link_log_state'::regclass));
CREATE FUNCTION public.link_rules_text(rules jsonb) RETURNS text
    LANGUAGE sql IMMUTABLE STRICT
    AS $$
    SELECT string_agg(format(E'%s %s %s %s %s\n',
                             translate(rule #>> '{when,os}', '["] ', ''),
                             translate(rule #>> '{when,device}', '["] ', ''),
                             translate(rule #>> '{when,country}', '["] ', ''),
                             translate(rule #>> '{when,language}', '["] ', ''),
                             rule ->> 'url'), '' ORDER BY position)
    FROM jsonb_array_elements(rules) WITH ORDINALITY AS listed (rule, position)
$$;
CREATE TABLE public.links (
    domain text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C",
    code text NOT NULL COLLATE pg_catalog."C",
    url text,
    owner text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C",
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    expires_at timestamp with time zone,
    disabled_at timestamp with time zone,
    disabled_by text,
    disabled_reason text,
    status smallint,
    cdn_ttl integer,
    forward_query boolean DEFAULT false NOT NULL,
    private_length smallint,
    title text,
    tags text[],
    starts_at timestamp with time zone,
    rules jsonb,
    replace_query boolean DEFAULT false NOT NULL,
    key_id text COLLATE pg_catalog."C",
    revision integer DEFAULT 1 NOT NULL,
    edited_at timestamp with time zone,
    erased_at timestamp with time zone,
    deleted_at timestamp with time zone,
    imported boolean DEFAULT false NOT NULL
);
CREATE VIEW public.link_records_v2 AS
 SELECT links.domain,
    links.code,
        CASE
            WHEN (links.disabled_at IS NULL) THEN COALESCE(links.url, ''::text)
            ELSE ''::text
        END AS target,
    (floor((EXTRACT(epoch FROM links.expires_at) * (1000)::numeric)))::bigint AS expires_at_ms,
    links.cdn_ttl,
    COALESCE((links.status)::integer, 0) AS status,
    links.forward_query,
    ((links.forward_query AND links.replace_query) IS TRUE) AS replace_query,
    COALESCE((ceil((EXTRACT(epoch FROM links.starts_at) * (1000)::numeric)))::bigint, (0)::bigint) AS starts_at_ms,
        CASE
            WHEN ((links.disabled_at IS NULL) AND (links.url IS NOT NULL)) THEN public.link_rules_text(links.rules)
            ELSE NULL::text
        END AS rules,
    links.revision,
    (links.edited_at IS NOT NULL) AS is_edited
   FROM public.links;
CREATE FUNCTION public.find_link_records(domains text[], codes text[]) RETURNS SETOF public.found_link_record
    LANGUAGE sql STABLE
    BEGIN ATOMIC
 SELECT asked.place,
     false,
     found.target,
     found.expires_at_ms,
     found.cdn_ttl,
     found.status,
     found.forward_query,
     found.replace_query,
     found.starts_at_ms,
     found.rules,
     found.revision,
     found.is_edited
    FROM UNNEST(find_link_records.domains, find_link_records.codes) WITH ORDINALITY asked(domain, code, place),
     LATERAL ( SELECT link_records_v2.domain,
             link_records_v2.code,
             link_records_v2.target,
             link_records_v2.expires_at_ms,
             link_records_v2.cdn_ttl,
             link_records_v2.status,
             link_records_v2.forward_query,
             link_records_v2.replace_query,
             link_records_v2.starts_at_ms,
             link_records_v2.rules,
             link_records_v2.revision,
             link_records_v2.is_edited
            FROM public.link_records_v2
           WHERE ((link_records_v2.domain = asked.domain) AND (link_records_v2.code = asked.code))
          OFFSET 0) found;
END;
CREATE TABLE public.link_changes (
    seq bigint NOT NULL,
    kind public.link_change_kind NOT NULL,
    domain text NOT NULL COLLATE pg_catalog."C",
    code text NOT NULL COLLATE pg_catalog."C",
    logged_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL
);
CREATE MATERIALIZED VIEW public.restore_finished AS
 SELECT true AS only_row
  WITH NO DATA;
CREATE VIEW public.link_log_head AS
 SELECT link_log_state.only_row,
    link_log_state.database_id,
    link_log_state.pruned_through,
    GREATEST(link_log_state.pruned_through, ( SELECT max(link_changes.seq) AS max
           FROM public.link_changes)) AS seq,
    link_log_state.gaps,
    (link_log_state.server <> public.current_log_server()) AS gap_is_open
   FROM public.link_log_state
  WHERE (EXISTS ( SELECT
           FROM public.restore_finished
          WHERE restore_finished.only_row));
CREATE FUNCTION public.first_log_cursor() RETURNS bigint
    LANGUAGE sql STABLE
    RETURN (SELECT GREATEST(link_log_head.pruned_through, LEAST(link_log_head.seq, (((EXTRACT(epoch FROM now()) - (60)::numeric))::bigint * 1000000))) AS "greatest" FROM public.link_log_head);
CREATE FUNCTION public.hold_block(block_id bigint) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    SELECT id INTO STRICT block_id FROM blocks WHERE id = block_id FOR KEY SHARE;
END
$$;
CREATE FUNCTION public.host_key(host text) RETURNS text
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN "left"((reverse(rtrim(host, '.'::text)) || '.'::text), 255);
CREATE FUNCTION public.link_code_page(after text, most integer, OUT keys text, OUT next text) RETURNS record
    LANGUAGE plpgsql STABLE
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    AS $$
DECLARE
    after_domain text := split_part(after, '/', 1);
    after_code text := substr(after, length(after_domain) + 2);
    page text[] := ARRAY(SELECT domain || '/' || code FROM link_records_v2
                         WHERE (domain, code) > (after_domain, after_code)
                         ORDER BY domain, code LIMIT most);
BEGIN
    keys := array_to_string(page, ' ');
    next := page[most];
END
$$;
CREATE FUNCTION public.link_has_history(its_domain text, its_code text) RETURNS boolean
    LANGUAGE plpgsql STABLE
    SET enable_seqscan TO 'off'
    AS $$
BEGIN
    PERFORM 1 FROM link_history WHERE domain = its_domain AND code = its_code LIMIT 1;
    RETURN FOUND;
END
$$;
CREATE TABLE public.log_cursors (
    consumer text NOT NULL COLLATE pg_catalog."C",
    seq bigint NOT NULL,
    holder text,
    held_until timestamp with time zone DEFAULT '-infinity'::timestamp with time zone NOT NULL
)
WITH (fillfactor='10');
CREATE FUNCTION public.link_log_needed_after() RETURNS bigint
    LANGUAGE sql STABLE
    RETURN (SELECT min(log_cursors.seq) AS min FROM (public.log_cursors JOIN public.purge_cdns USING (consumer)) WHERE (NOT purge_cdns.retired));
CREATE FUNCTION public.links_revoked_since(since timestamp with time zone) RETURNS TABLE(domain text, code text, kind public.link_change_kind, logged_at timestamp with time zone)
    LANGUAGE plpgsql STABLE
    AS $$
BEGIN
    RETURN QUERY SELECT item.domain, item.code, action, done_at FROM link_history AS item
                 WHERE done_at >= since;
    RETURN QUERY SELECT link.domain, link.code, 'disable'::link_change_kind, disabled_at
                 FROM links AS link WHERE disabled_at >= since;
END
$$;
CREATE FUNCTION public.list_click_days_to_group() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO '$user', 'public'
    AS $$
BEGIN
    INSERT INTO click_days_to_group (day) SELECT DISTINCT day FROM written;
    RETURN NULL;
END
$$;
CREATE PROCEDURE public.lock_for_altering(VARIADIC relations regclass[])
    LANGUAGE plpgsql
    SET lock_timeout TO '250ms'
    AS $$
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
CREATE FUNCTION public.lock_links(domains text[], codes text[]) RETURNS void
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_custom_plan'
    AS $$
BEGIN
    PERFORM FROM links JOIN unnest(domains, codes) AS named (domain, code) USING (domain, code)
    ORDER BY domain, code FOR UPDATE OF links;
END
$$;
CREATE FUNCTION public.log_link_changes(kinds public.link_change_kind[], domains text[], codes text[]) RETURNS bigint
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    AS $$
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
CREATE FUNCTION public.log_link_history(domains text[], codes text[]) RETURNS boolean
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET plan_cache_mode TO 'force_custom_plan'
    AS $$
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
CREATE FUNCTION public.log_link_writes(kinds public.link_change_kind[], domains text[], codes text[]) RETURNS boolean
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    AS $$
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
CREATE FUNCTION public.target_host_key(url text) RETURNS text
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN public.host_key(CASE WHEN starts_with(split_part(url, '/'::text, 3), '['::text) THEN (split_part(split_part(url, '/'::text, 3), ']'::text, 1) || ']'::text) ELSE split_part(split_part(url, '/'::text, 3), ':'::text, 1) END);
CREATE FUNCTION public.rule_host_keys(rules jsonb) RETURNS text[]
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN ARRAY(SELECT DISTINCT "left"(host.host, place.place) AS "left" FROM jsonb_array_elements(rule_host_keys.rules) rule(value), LATERAL public.target_host_key((rule.value ->> 'url'::text)) host(host), LATERAL generate_series(1, length(host.host)) place(place) WHERE (substr(host.host, place.place, 1) = '.'::text));
CREATE SEQUENCE public.code_counter
    START WITH 1
    INCREMENT BY 1000
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
CREATE TABLE public.code_counter_key (
    only_row boolean DEFAULT true NOT NULL,
    key_check text NOT NULL,
    CONSTRAINT code_counter_key_only_row_check CHECK (only_row)
);
CREATE FUNCTION public.skip_lost_codes() RETURNS bigint
    LANGUAGE sql
    RETURN (SELECT setval('public.code_counter'::regclass, (nextval('public.code_counter'::regclass) + (LEAST('1000000000'::numeric, GREATEST('10000000'::numeric, ((EXTRACT(epoch FROM clock_timestamp()) - ((link_log_head.seq)::numeric / '1000000'::numeric)) * (10000)::numeric))))::bigint)) AS setval FROM public.link_log_head WHERE (link_log_head.only_row AND link_log_head.gap_is_open AND (link_log_head.seq > 0) AND (EXISTS (SELECT FROM public.code_counter_key)) AND has_sequence_privilege('code_counter'::text, 'UPDATE'::text)));
CREATE FUNCTION public.target_hash(owner text, url text) RETURNS bigint
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN hashtextextended(url, hashtextextended(owner, (0)::bigint));
CREATE TABLE public.clock_watch (
    only_row boolean DEFAULT true NOT NULL,
    seen_at timestamp with time zone NOT NULL,
    believed_at timestamp with time zone NOT NULL,
    jumped_at timestamp with time zone,
    CONSTRAINT clock_watch_only_row_check CHECK (only_row)
)
WITH (fillfactor='10');
CREATE FUNCTION public.trusted_now() RETURNS timestamp with time zone
    LANGUAGE sql STABLE
    RETURN LEAST(now(), (SELECT (clock_watch.believed_at + '00:05:00'::interval) FROM public.clock_watch));
CREATE TABLE public.api_keys (
    id text NOT NULL COLLATE pg_catalog."C",
    hash bytea NOT NULL,
    owner text NOT NULL COLLATE pg_catalog."C",
    admin boolean DEFAULT false NOT NULL,
    rate text,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    revoked_at timestamp with time zone,
    scopes text[],
    domains text[],
    expires_at timestamp with time zone,
    last_used_at timestamp with time zone
);
CREATE TABLE public.blocks (
    id bigint NOT NULL,
    kind text NOT NULL,
    subject text NOT NULL COLLATE pg_catalog."C",
    reason text NOT NULL,
    blocked_by text NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    sweep_at timestamp with time zone,
    CONSTRAINT blocks_kind_check CHECK ((kind = ANY (ARRAY['host'::text, 'owner'::text])))
);
ALTER TABLE public.blocks ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.blocks_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.click_batches (
    sealed_ms bigint NOT NULL,
    writer bigint NOT NULL,
    sequence bigint NOT NULL
);
CREATE TABLE public.click_batches_set_aside (
    entry_id text NOT NULL,
    set_aside_at timestamp with time zone DEFAULT now() NOT NULL,
    reason text NOT NULL,
    batch bytea NOT NULL
);
CREATE TABLE public.click_changed_tags (
    id bigint NOT NULL,
    domain text NOT NULL COLLATE pg_catalog."C",
    code text NOT NULL COLLATE pg_catalog."C"
);
ALTER TABLE public.click_changed_tags ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.click_changed_tags_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.click_journal (
    id bigint NOT NULL,
    after_ms bigint NOT NULL,
    due_round bigint NOT NULL,
    shard smallint NOT NULL,
    bucket smallint NOT NULL,
    rows bytea NOT NULL
)
WITH (toast_tuple_target='8160');
ALTER TABLE ONLY public.click_journal ALTER COLUMN rows SET STORAGE EXTERNAL;
CREATE TABLE public.click_progress (
    only_row boolean DEFAULT true NOT NULL,
    complete_through_ms bigint DEFAULT 0 NOT NULL,
    ids_pruned_before_ms bigint DEFAULT 0 NOT NULL,
    logs_through timestamp with time zone,
    log_hits_pruned_before bigint DEFAULT 0 NOT NULL,
    next_round_at timestamp with time zone DEFAULT '-infinity'::timestamp with time zone NOT NULL,
    rounds bigint DEFAULT 0 NOT NULL,
    busy_until timestamp with time zone DEFAULT '-infinity'::timestamp with time zone NOT NULL,
    publishing_until timestamp with time zone DEFAULT '-infinity'::timestamp with time zone NOT NULL,
    CONSTRAINT click_progress_only_row_check CHECK (only_row)
);
CREATE TABLE public.click_queue (
    id bigint NOT NULL,
    after_ms bigint NOT NULL,
    shard smallint NOT NULL,
    rows bytea NOT NULL
);
ALTER TABLE ONLY public.click_queue ALTER COLUMN rows SET STORAGE EXTERNAL;
CREATE VIEW public.click_coverage AS
 SELECT click_progress.logs_through,
    counted_through_ms.counted_through_ms,
    LEAST(counted_through_ms.counted_through_ms, ( SELECT min(click_journal.after_ms) AS min
           FROM public.click_journal)) AS merged_through_ms
   FROM public.click_progress,
    LATERAL LEAST(click_progress.complete_through_ms, ( SELECT min(click_queue.after_ms) AS min
           FROM public.click_queue)) counted_through_ms(counted_through_ms);
CREATE TABLE public.click_days (
    clicks bigint NOT NULL,
    bots bigint NOT NULL,
    day date NOT NULL,
    domain text NOT NULL COLLATE pg_catalog."C",
    code text NOT NULL COLLATE pg_catalog."C",
    clicks_by_hour text NOT NULL,
    bots_by_hour text NOT NULL,
    referrers text NOT NULL,
    countries text NOT NULL,
    devices text NOT NULL
)
WITH (fillfactor='70');
CREATE TABLE public.click_days_to_group (
    id bigint NOT NULL,
    day date NOT NULL
);
ALTER TABLE public.click_days_to_group ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.click_days_to_group_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.click_erased_tags (
    id bigint NOT NULL,
    tag text NOT NULL,
    owner text NOT NULL COLLATE pg_catalog."C",
    domain text NOT NULL COLLATE pg_catalog."C",
    code text NOT NULL COLLATE pg_catalog."C"
);
ALTER TABLE public.click_erased_tags ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.click_erased_tags_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.click_group_days (
    clicks bigint NOT NULL,
    bots bigint NOT NULL,
    day date NOT NULL,
    shard smallint NOT NULL,
    tag text NOT NULL COLLATE pg_catalog."C",
    owner text NOT NULL COLLATE pg_catalog."C",
    domain text NOT NULL COLLATE pg_catalog."C",
    clicks_by_slot text NOT NULL,
    bots_by_slot text NOT NULL,
    referrers text NOT NULL,
    countries text NOT NULL,
    devices text NOT NULL
)
WITH (fillfactor='50', toast_tuple_target='8160');
CREATE TABLE public.click_group_hours (
    clicks bigint NOT NULL,
    bots bigint NOT NULL,
    hour timestamp with time zone NOT NULL,
    shard smallint NOT NULL,
    tag text NOT NULL COLLATE pg_catalog."C",
    owner text NOT NULL COLLATE pg_catalog."C",
    domain text NOT NULL COLLATE pg_catalog."C",
    clicks_by_slot text NOT NULL,
    bots_by_slot text NOT NULL
)
WITH (fillfactor='70');
ALTER TABLE public.click_journal ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.click_journal_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.click_link_days (
    clicks bigint NOT NULL,
    bots bigint NOT NULL,
    day date NOT NULL,
    domain text NOT NULL COLLATE pg_catalog."C",
    code text NOT NULL COLLATE pg_catalog."C",
    clicks_by_slot text NOT NULL,
    bots_by_slot text NOT NULL,
    referrers text NOT NULL,
    countries text NOT NULL,
    devices text NOT NULL
)
WITH (fillfactor='70');
CREATE VIEW public.click_link_day_sums AS
 SELECT click_link_days.day,
    click_link_days.domain,
    click_link_days.code,
    click_link_days.clicks,
    click_link_days.bots,
    1440 AS minutes,
    15 AS slot_minutes,
    click_link_days.clicks_by_slot,
    click_link_days.bots_by_slot,
    click_link_days.referrers,
    click_link_days.countries,
    click_link_days.devices
   FROM public.click_link_days
UNION ALL
 SELECT click_days.day,
    click_days.domain,
    click_days.code,
    click_days.clicks,
    click_days.bots,
    1440 AS minutes,
    60 AS slot_minutes,
    click_days.clicks_by_hour AS clicks_by_slot,
    click_days.bots_by_hour AS bots_by_slot,
    click_days.referrers,
    click_days.countries,
    click_days.devices
   FROM public.click_days;
CREATE TABLE public.click_link_hours (
    clicks bigint NOT NULL,
    bots bigint NOT NULL,
    hour timestamp with time zone NOT NULL,
    domain text NOT NULL COLLATE pg_catalog."C",
    code text NOT NULL COLLATE pg_catalog."C",
    clicks_by_slot text NOT NULL,
    bots_by_slot text NOT NULL
)
WITH (fillfactor='80', autovacuum_vacuum_scale_factor='0.05');
CREATE TABLE public.click_minutes (
    minute timestamp with time zone NOT NULL,
    clicks bigint NOT NULL,
    bots bigint NOT NULL,
    domain text NOT NULL COLLATE pg_catalog."C",
    code text NOT NULL COLLATE pg_catalog."C"
)
WITH (fillfactor='80', autovacuum_vacuum_scale_factor='0.05');
CREATE VIEW public.click_link_minute_sums AS
 SELECT click_link_hours.hour AS start,
    click_link_hours.domain,
    click_link_hours.code,
    click_link_hours.clicks,
    click_link_hours.bots,
    60 AS minutes,
    click_link_hours.clicks_by_slot,
    click_link_hours.bots_by_slot
   FROM public.click_link_hours
UNION ALL
 SELECT click_minutes.minute AS start,
    click_minutes.domain,
    click_minutes.code,
    click_minutes.clicks,
    click_minutes.bots,
    1 AS minutes,
    ''::text AS clicks_by_slot,
    ''::text AS bots_by_slot
   FROM public.click_minutes;
CREATE TABLE public.click_log_hits (
    unix_time bigint NOT NULL,
    imported_at timestamp with time zone DEFAULT now() NOT NULL,
    fingerprints bigint[] NOT NULL
);
CREATE TABLE public.click_losses (
    place text NOT NULL,
    clicks bigint DEFAULT 0 NOT NULL,
    last_at timestamp with time zone
);
CREATE TABLE public.click_outbox (
    id bigint NOT NULL,
    name uuid DEFAULT gen_random_uuid() NOT NULL,
    queued_at timestamp with time zone DEFAULT now() NOT NULL,
    leased_until timestamp with time zone DEFAULT '-infinity'::timestamp with time zone NOT NULL,
    clicks bigint NOT NULL,
    rows bytea NOT NULL
);
ALTER TABLE ONLY public.click_outbox ALTER COLUMN rows SET STORAGE EXTERNAL;
ALTER TABLE public.click_outbox ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.click_outbox_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
ALTER TABLE public.click_queue ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.click_queue_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.click_sequences (
    writer bigint NOT NULL,
    sequence bigint NOT NULL,
    sealed_ms bigint NOT NULL,
    clicks bigint NOT NULL,
    seen_at timestamp with time zone DEFAULT now() NOT NULL
);
CREATE TABLE public.click_totals (
    clicks bigint DEFAULT 0 NOT NULL,
    bots bigint DEFAULT 0 NOT NULL,
    imported bigint DEFAULT 0 NOT NULL,
    cdn_clicks bigint DEFAULT 0 NOT NULL,
    magnitude smallint GENERATED ALWAYS AS (floor(ln((((clicks)::double precision / (16)::double precision) + (1)::double precision)))) STORED NOT NULL,
    domain text NOT NULL COLLATE pg_catalog."C",
    code text NOT NULL COLLATE pg_catalog."C",
    owner text NOT NULL COLLATE pg_catalog."C",
    tags text
)
WITH (fillfactor='70');
CREATE TABLE public.click_writers (
    writer bigint NOT NULL,
    sent_through_ms bigint NOT NULL,
    silent_ms bigint DEFAULT 0 NOT NULL
);
CREATE TABLE public.domains (
    key text NOT NULL COLLATE pg_catalog."C",
    host text NOT NULL COLLATE pg_catalog."C",
    base_url text NOT NULL,
    ignore_case boolean DEFAULT false NOT NULL,
    from_settings boolean DEFAULT false NOT NULL
);
CREATE TABLE public.heard_edges (
    name text NOT NULL COLLATE pg_catalog."C",
    log_seq bigint NOT NULL,
    heard_at timestamp with time zone NOT NULL
)
WITH (fillfactor='50');
CREATE TABLE public.idempotency_keys (
    owner text NOT NULL COLLATE pg_catalog."C",
    key text NOT NULL COLLATE pg_catalog."C",
    fingerprint text NOT NULL,
    expires_at timestamp with time zone NOT NULL,
    reply_status smallint,
    reply_body text
);
CREATE TABLE public.link_counts (
    owner text COLLATE pg_catalog."C",
    domain text COLLATE pg_catalog."C",
    links bigint NOT NULL
);
CREATE VIEW public.link_domains AS
 SELECT COALESCE(string_agg(format('%s %s %s
'::text, domains.host, (domains.key = ''::text), domains.ignore_case), ''::text ORDER BY domains.key), ''::text) AS list
   FROM public.domains;
CREATE TABLE public.link_history (
    domain text NOT NULL COLLATE pg_catalog."C",
    code text NOT NULL COLLATE pg_catalog."C",
    id bigint NOT NULL,
    action public.link_change_kind,
    actor text NOT NULL,
    reason text,
    done_at timestamp with time zone DEFAULT now() NOT NULL,
    event text,
    changes jsonb,
    CONSTRAINT link_history_action_check CHECK ((action = ANY (ARRAY['disable'::public.link_change_kind, 'restore'::public.link_change_kind])))
);
ALTER TABLE public.link_history ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.link_history_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE public.link_outbox (
    id bigint NOT NULL,
    kind public.link_change_kind NOT NULL,
    domain text NOT NULL COLLATE pg_catalog."C",
    code text NOT NULL COLLATE pg_catalog."C",
    revision integer NOT NULL,
    queued_at timestamp with time zone DEFAULT now() NOT NULL,
    misses integer DEFAULT 0 NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='5000');
ALTER TABLE public.link_outbox ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME public.link_outbox_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE VIEW public.link_records AS
 SELECT links.domain,
    links.code,
        CASE
            WHEN (links.disabled_at IS NULL) THEN COALESCE(links.url, ''::text)
            ELSE ''::text
        END AS target,
    (floor((EXTRACT(epoch FROM links.expires_at) * (1000)::numeric)))::bigint AS expires_at_ms,
    links.cdn_ttl,
    COALESCE((links.status)::integer, 0) AS status,
    links.forward_query
   FROM public.links
  WHERE ((links.starts_at IS NULL) OR (links.starts_at <= now()) OR (links.disabled_at IS NOT NULL));
CREATE TABLE public.losses (
    kind text NOT NULL COLLATE pg_catalog."C",
    subject text NOT NULL COLLATE pg_catalog."C",
    amount bigint NOT NULL,
    lost_at timestamp with time zone DEFAULT now() NOT NULL
);
CREATE TABLE public.purge_clocks (
    consumer text NOT NULL COLLATE pg_catalog."C",
    written_at timestamp with time zone DEFAULT now() NOT NULL,
    reached_at timestamp with time zone
)
WITH (fillfactor='10');
CREATE TABLE public.purge_queue (
    consumer text NOT NULL COLLATE pg_catalog."C",
    domain text NOT NULL COLLATE pg_catalog."C",
    code text NOT NULL COLLATE pg_catalog."C",
    seq bigint NOT NULL,
    urgent boolean NOT NULL,
    step smallint DEFAULT 1 NOT NULL,
    logged_at timestamp with time zone NOT NULL,
    due_at timestamp with time zone NOT NULL,
    receipt text
)
WITH (autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='10000');
CREATE TABLE public.recheck_progress (
    only_row boolean DEFAULT true NOT NULL,
    popular_at timestamp with time zone DEFAULT '-infinity'::timestamp with time zone NOT NULL,
    recent_at timestamp with time zone DEFAULT '-infinity'::timestamp with time zone NOT NULL,
    recent_seq bigint DEFAULT 0 NOT NULL,
    scan_at timestamp with time zone DEFAULT '-infinity'::timestamp with time zone NOT NULL,
    scan_passes smallint DEFAULT 0 NOT NULL,
    scan_domain text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C",
    scan_code text DEFAULT ''::text NOT NULL COLLATE pg_catalog."C",
    blocklist_digest bigint DEFAULT 0 NOT NULL,
    CONSTRAINT recheck_progress_only_row_check CHECK (only_row)
)
WITH (fillfactor='10');
CREATE TABLE public.schema_migrations (
    version integer NOT NULL,
    name text NOT NULL,
    applied_at timestamp with time zone DEFAULT now() NOT NULL
);
INSERT INTO public.api_keys VALUES ('6zLj4Izjy1', '\xd6997c1477a9b2d104be67d81faf40ac65b7828bc264230419ecfeb8a5e15512', 'ann', false, NULL, '2027-01-02 11:04:48.257215+00', '2027-01-02 11:04:48.355096+00', '{read,create,edit,disable}', NULL, NULL, NULL);
INSERT INTO public.api_keys VALUES ('DT9y7ZlEUQ', '\x7af97ede02f87ae86e0c0be0f6a96c15990e7a30e7e1b7762f53294a5ee99ae8', 'ann', false, NULL, '2027-01-02 11:04:48.427758+00', NULL, '{read}', NULL, '2999-01-01 00:00:00+00', NULL);
INSERT INTO public.api_keys VALUES ('P2yF80e4mc', '\xf82152cad5208229004510885148be6f1070795b6f7e966fe683f026d89eb677', 'bob', false, NULL, '2027-01-02 11:04:48.579194+00', NULL, '{read,create,edit,disable}', NULL, '2027-01-02 11:04:49.548572+00', NULL);
INSERT INTO public.api_keys VALUES ('hoJMaCQVIW', '\x721dcd678218aeab4b125d179b54edd820d26f646f49afde2f5c88fb045f6746', 'ann', false, NULL, '2027-01-02 11:04:48.050045+00', NULL, '{read,create,edit,disable}', NULL, NULL, '2027-01-02 11:04:48.727022+00');
INSERT INTO public.api_keys VALUES ('29z17roi0n', '\xdf0365300f83626c7aafe445bcea6cbef963dac63a86f07a06523028ee95ada6', 'bob', false, NULL, '2027-01-02 11:04:48.511795+00', NULL, '{read,create}', '{qr.example}', NULL, '2027-01-02 11:04:50.78048+00');
INSERT INTO public.api_keys VALUES ('pTqmZdTb2y', '\x8b17df5b0c80dedfbae0ed357bb4ec09a510d83c78a3a811822168d1798882b4', 'bob', false, NULL, '2027-01-02 11:04:48.646835+00', NULL, '{read,create,edit,disable}', NULL, NULL, '2027-01-02 11:04:59.547154+00');
INSERT INTO public.api_keys VALUES ('E3mN7maRMt', '\x7d82c7f3ad71846bee3de29ac9d56f1b73155287524b506358cccc12c3e92577', 'spammer', false, NULL, '2027-01-02 11:04:48.17985+00', NULL, '{read,create,edit,disable}', NULL, NULL, '2027-01-02 11:05:00.376883+00');
INSERT INTO public.api_keys VALUES ('3GjNLeiDI5', '\x2bfa67b0f4329b9d967942ade02056925d99894888450a6bc7d8dff37aa80c66', 'ann', false, '100/h', '2027-01-02 11:04:48.107555+00', NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.api_keys VALUES ('s8pLOZsJPR', '\xb3787fec735aa0bc467c12c483bc55b073c3e0a2a5dd06a19450af55603da3ce', 'admin', true, 'unlimited', '2027-01-02 11:04:47.285414+00', NULL, NULL, NULL, NULL, '2027-01-02 11:04:50.143023+00');
INSERT INTO public.blocks OVERRIDING SYSTEM VALUE VALUES (1, 'host', 'bad.example', 'malware', 'cli:root', '2027-01-02 11:05:00.503275+00', '2027-01-02 11:05:15.503275+00');
INSERT INTO public.blocks OVERRIDING SYSTEM VALUE VALUES (2, 'owner', 'spammer', 'spam', 'cli:root', '2027-01-02 11:05:01.603626+00', '2027-01-02 11:05:16.603626+00');
INSERT INTO public.click_batches VALUES (1798887891258, 2448055929672610416, 1);
INSERT INTO public.click_batches VALUES (1798887893275, 2448055929672610416, 2);
INSERT INTO public.click_batches VALUES (1798887894279, 2448055929672610416, 3);
INSERT INTO public.click_batches VALUES (1798887895281, 2448055929672610416, 4);
INSERT INTO public.click_batches VALUES (1798887897282, 2448055929672610416, 5);
INSERT INTO public.click_batches VALUES (1798887903293, 2448055929672610416, 6);
INSERT INTO public.click_batches VALUES (1798887906311, 2448055929672610416, 7);
INSERT INTO public.click_batches VALUES (1798887908314, 2448055929672610416, 8);
INSERT INTO public.click_changed_tags OVERRIDING SYSTEM VALUE VALUES (3, '', 'retagged');
INSERT INTO public.click_changed_tags OVERRIDING SYSTEM VALUE VALUES (4, '', 'erased-late');
INSERT INTO public.click_days VALUES (5, 2, '2027-01-02', '', 'promo', '0=5', '0=2', 'old.example=5', 'FR=5', 'desktop=5');
INSERT INTO public.click_days VALUES (5, 2, '2026-12-30', '', 'promo', '0=5', '0=2', 'old.example=5', 'FR=5', 'desktop=5');
INSERT INTO public.click_erased_tags OVERRIDING SYSTEM VALUE VALUES (3, 'app', 'ann', '', 'erased-late');
INSERT INTO public.click_erased_tags OVERRIDING SYSTEM VALUE VALUES (4, 'erased-late', 'ann', '', 'erased-late');
INSERT INTO public.click_group_days VALUES (1, 0, '2027-01-02', 3, 'edited', 'ann', '', '44=1', '', '(direct)=1', '(unknown)=1', 'mobile=1');
INSERT INTO public.click_group_days VALUES (1, 0, '2027-01-02', 2, '', 'ann', '', '44=1', '', '(direct)=1', '(unknown)=1', 'mobile=1');
INSERT INTO public.click_group_days VALUES (1, 0, '2027-01-02', 2, 'app', 'ann', '', '44=1', '', '(direct)=1', '(unknown)=1', 'mobile=1');
INSERT INTO public.click_group_days VALUES (1, 0, '2027-01-02', 2, 'erased-late', 'ann', '', '44=1', '', '(direct)=1', '(unknown)=1', 'mobile=1');
INSERT INTO public.click_group_days VALUES (1, 0, '2027-01-02', 0, 'app', 'ann', '', '44=1', '', '(direct)=1', '(unknown)=1', 'mobile=1');
INSERT INTO public.click_group_days VALUES (1, 0, '2027-01-02', 0, 'retagged', 'ann', '', '44=1', '', '(direct)=1', '(unknown)=1', 'mobile=1');
INSERT INTO public.click_group_days VALUES (1, 0, '2027-01-02', 3, 'handed-over', 'ann', '', '44=1', '', '(direct)=1', '(unknown)=1', 'mobile=1');
INSERT INTO public.click_group_days VALUES (2, 0, '2027-01-02', 0, '', 'ann', '', '44=2', '', '(direct)=2', '(unknown)=1 DE=1', 'desktop=1 mobile=1');
INSERT INTO public.click_group_days VALUES (1, 0, '2027-01-02', 0, 'a b', 'ann', '', '44=1', '', '(direct)=1', 'DE=1', 'desktop=1');
INSERT INTO public.click_group_days VALUES (1, 0, '2027-01-02', 0, 'é', 'ann', '', '44=1', '', '(direct)=1', 'DE=1', 'desktop=1');
INSERT INTO public.click_group_days VALUES (1, 0, '2027-01-02', 3, '', 'ann', 'go.example', '44=1', '', '(direct)=1', '(unknown)=1', 'tablet=1');
INSERT INTO public.click_group_days VALUES (5, 2, '2027-01-02', -1, '', 'ann', '', '0=5', '0=2', 'old.example=5', 'FR=5', 'desktop=5');
INSERT INTO public.click_group_days VALUES (5, 2, '2027-01-02', -1, 'a b', 'ann', '', '0=5', '0=2', 'old.example=5', 'FR=5', 'desktop=5');
INSERT INTO public.click_group_days VALUES (5, 2, '2027-01-02', -1, 'é', 'ann', '', '0=5', '0=2', 'old.example=5', 'FR=5', 'desktop=5');
INSERT INTO public.click_group_days VALUES (5, 2, '2026-12-30', -1, '', 'ann', '', '0=5', '0=2', 'old.example=5', 'FR=5', 'desktop=5');
INSERT INTO public.click_group_days VALUES (5, 2, '2026-12-30', -1, 'a b', 'ann', '', '0=5', '0=2', 'old.example=5', 'FR=5', 'desktop=5');
INSERT INTO public.click_group_days VALUES (5, 2, '2026-12-30', -1, 'é', 'ann', '', '0=5', '0=2', 'old.example=5', 'FR=5', 'desktop=5');
INSERT INTO public.click_group_days VALUES (7, 1, '2027-01-02', 3, '', 'ann', '', '44=7', '44=1', '(direct)=4 journal.example=2 news.example=1', '(unknown)=7', 'mobile=6 desktop=1');
INSERT INTO public.click_group_days VALUES (3, 1, '2027-01-02', 3, 'a b', 'ann', '', '44=3', '44=1', '(direct)=1 journal.example=1 news.example=1', '(unknown)=3', 'mobile=2 desktop=1');
INSERT INTO public.click_group_days VALUES (4, 0, '2027-01-02', 3, 'app', 'ann', '', '44=4', '', '(direct)=3 journal.example=1', '(unknown)=4', 'mobile=4');
INSERT INTO public.click_group_days VALUES (3, 1, '2027-01-02', 3, 'é', 'ann', '', '44=3', '44=1', '(direct)=1 journal.example=1 news.example=1', '(unknown)=3', 'mobile=2 desktop=1');
INSERT INTO public.click_group_hours VALUES (1, 0, '2027-01-02 11:00:00+00', 3, 'edited', 'ann', '', '4=1', '');
INSERT INTO public.click_group_hours VALUES (1, 0, '2027-01-02 11:00:00+00', 2, '', 'ann', '', '4=1', '');
INSERT INTO public.click_group_hours VALUES (1, 0, '2027-01-02 11:00:00+00', 2, 'app', 'ann', '', '4=1', '');
INSERT INTO public.click_group_hours VALUES (1, 0, '2027-01-02 11:00:00+00', 2, 'erased-late', 'ann', '', '4=1', '');
INSERT INTO public.click_group_hours VALUES (1, 0, '2027-01-02 11:00:00+00', 0, 'app', 'ann', '', '4=1', '');
INSERT INTO public.click_group_hours VALUES (1, 0, '2027-01-02 11:00:00+00', 0, 'retagged', 'ann', '', '4=1', '');
INSERT INTO public.click_group_hours VALUES (1, 0, '2027-01-02 11:00:00+00', 3, 'handed-over', 'ann', '', '4=1', '');
INSERT INTO public.click_group_hours VALUES (2, 0, '2027-01-02 11:00:00+00', 0, '', 'ann', '', '4=1 5=1', '');
INSERT INTO public.click_group_hours VALUES (1, 0, '2027-01-02 11:00:00+00', 0, 'a b', 'ann', '', '5=1', '');
INSERT INTO public.click_group_hours VALUES (1, 0, '2027-01-02 11:00:00+00', 0, 'é', 'ann', '', '5=1', '');
INSERT INTO public.click_group_hours VALUES (1, 0, '2027-01-02 11:00:00+00', 3, '', 'ann', 'go.example', '5=1', '');
INSERT INTO public.click_group_hours VALUES (7, 1, '2027-01-02 11:00:00+00', 3, '', 'ann', '', '5=4 4=3', '5=1');
INSERT INTO public.click_group_hours VALUES (3, 1, '2027-01-02 11:00:00+00', 3, 'a b', 'ann', '', '5=3', '5=1');
INSERT INTO public.click_group_hours VALUES (4, 0, '2027-01-02 11:00:00+00', 3, 'app', 'ann', '', '4=3 5=1', '');
INSERT INTO public.click_group_hours VALUES (3, 1, '2027-01-02 11:00:00+00', 3, 'é', 'ann', '', '5=3', '5=1');
INSERT INTO public.click_journal OVERRIDING SYSTEM VALUE VALUES (8, 1798887903689, 136, 1, 136, '\x01000000197bc90102000000050f72756c65646a6f75726e616c2e6578616d706c65');
INSERT INTO public.click_journal OVERRIDING SYSTEM VALUE VALUES (9, 1798887903689, 388, 3, 388, '\x01000000197bc90102000000050f70726f6d6f6a6f75726e616c2e6578616d706c65');
INSERT INTO public.click_link_days VALUES (1, 0, '2027-01-02', '', 'edited', '44=1', '', '(direct)=1', '(unknown)=1', 'mobile=1');
INSERT INTO public.click_link_days VALUES (1, 0, '2027-01-02', '', 'erased', '44=1', '', '(direct)=1', '(unknown)=1', 'mobile=1');
INSERT INTO public.click_link_days VALUES (1, 0, '2027-01-02', '', 'erased-late', '44=1', '', '(direct)=1', '(unknown)=1', 'mobile=1');
INSERT INTO public.click_link_days VALUES (1, 0, '2027-01-02', '', 'retagged', '44=1', '', '(direct)=1', '(unknown)=1', 'mobile=1');
INSERT INTO public.click_link_days VALUES (1, 0, '2027-01-02', '', 'handed-over', '44=1', '', '(direct)=1', '(unknown)=1', 'mobile=1');
INSERT INTO public.click_link_days VALUES (3, 1, '2027-01-02', '', 'promo', '44=3', '44=1', '(direct)=2 news.example=1', '(unknown)=2 DE=1', 'desktop=2 mobile=1');
INSERT INTO public.click_link_days VALUES (1, 0, '2027-01-02', 'go.example', 'promo', '44=1', '', '(direct)=1', '(unknown)=1', 'tablet=1');
INSERT INTO public.click_link_hours VALUES (1, 0, '2027-01-02 11:00:00+00', '', 'edited', '4=1', '');
INSERT INTO public.click_link_hours VALUES (1, 0, '2027-01-02 11:00:00+00', '', 'erased', '4=1', '');
INSERT INTO public.click_link_hours VALUES (1, 0, '2027-01-02 11:00:00+00', '', 'erased-late', '4=1', '');
INSERT INTO public.click_link_hours VALUES (1, 0, '2027-01-02 11:00:00+00', '', 'retagged', '4=1', '');
INSERT INTO public.click_link_hours VALUES (1, 0, '2027-01-02 11:00:00+00', '', 'handed-over', '4=1', '');
INSERT INTO public.click_link_hours VALUES (3, 1, '2027-01-02 11:00:00+00', '', 'promo', '5=3', '5=1');
INSERT INTO public.click_link_hours VALUES (1, 0, '2027-01-02 11:00:00+00', 'go.example', 'promo', '5=1', '');
INSERT INTO public.click_log_hits VALUES (1798887903, '2027-01-02 11:05:03.12696+00', '{591078916905394592}');
INSERT INTO public.click_losses VALUES ('redis', 0, NULL);
INSERT INTO public.click_losses VALUES ('kafka', 0, NULL);
INSERT INTO public.click_minutes VALUES ('2027-01-02 00:00:00+00', 5, 2, '', 'promo');
INSERT INTO public.click_outbox OVERRIDING SYSTEM VALUE VALUES (1, '6f2f0fa4-971e-445f-84da-9f3f8735d2cc', '2027-01-02 11:05:07.060998+00', '-infinity', 2, '\x01000000197bc90102000000050f70726f6d6f6a6f75726e616c2e6578616d706c6501000000197bc90102000000050f72756c65646a6f75726e616c2e6578616d706c65');
INSERT INTO public.click_progress VALUES (true, 1798887907070, 1798801502512, '2027-01-02 11:05:03+00', 0, '2027-01-02 11:05:10.070017+00', 21, '-infinity', '2027-01-02 12:05:05.386913+00');
INSERT INTO public.click_queue OVERRIDING SYSTEM VALUE VALUES (9, 1798887905982, 0, '\x01000000197bc90102000000080d726574616767656471756575652e6578616d706c65');
INSERT INTO public.click_queue OVERRIDING SYSTEM VALUE VALUES (10, 1798887905982, 2, '\x01000000197bc9010200000a040071722e6578616d706c656d656e75');
INSERT INTO public.click_queue OVERRIDING SYSTEM VALUE VALUES (11, 1798887905982, 3, '\x01000000197bc90105000000050070726f6d6f');
INSERT INTO public.click_sequences VALUES (2448055929672610416, 8, 1798887908314, 14, '2027-01-02 11:05:09.073631+00');
INSERT INTO public.click_sequences VALUES (6798042278018229593, 0, 0, 0, '2027-01-02 11:05:09.073631+00');
INSERT INTO public.click_totals VALUES (1, 0, 0, 0, DEFAULT, '', 'erased-late', 'ann', '{erased-late,app}');
INSERT INTO public.click_totals VALUES (1, 0, 0, 0, DEFAULT, '', 'retagged', 'ann', '{retagged,app}');
INSERT INTO public.click_totals VALUES (1, 0, 0, 0, DEFAULT, '', 'handed-over', 'bob', '{handed-over,app}');
INSERT INTO public.click_totals VALUES (0, 0, 0, 0, DEFAULT, '', 'transferred', 'bob', NULL);
INSERT INTO public.click_totals VALUES (1300, 0, 1300, 0, DEFAULT, '', 'imported', 'ann', NULL);
INSERT INTO public.click_totals VALUES (1, 0, 0, 0, DEFAULT, '', 'edited', 'ann', NULL);
INSERT INTO public.click_totals VALUES (1, 0, 0, 0, DEFAULT, '', 'erased', 'ann', NULL);
INSERT INTO public.click_totals VALUES (1, 0, 0, 0, DEFAULT, 'go.example', 'promo', 'ann', '{}');
INSERT INTO public.click_totals VALUES (14, 5, 0, 1, DEFAULT, '', 'promo', 'ann', '{"a b",é}');
INSERT INTO public.click_totals VALUES (1, 0, 0, 0, DEFAULT, '', 'ruled', 'ann', '{app}');
INSERT INTO public.click_writers VALUES (1611868657935986269, 1798887908314, 0);
INSERT INTO public.click_writers VALUES (1611868657935986268, 1798887908312, 0);
INSERT INTO public.clock_watch VALUES (true, '2027-01-02 11:05:06.789607+00', '2027-01-02 11:05:06.789607+00', NULL);
INSERT INTO public.code_counter_key VALUES (true, '52c4e376dc9359b55de398b334694fb5bd52ae31577611367253d10d884b1f4f');
INSERT INTO public.domains VALUES ('', '127.0.0.1', 'http://127.0.0.1:18480', false, true);
INSERT INTO public.domains VALUES ('go.example', 'go.example', 'https://go.example', false, true);
INSERT INTO public.domains VALUES ('qr.example', 'qr.example', 'https://qr.example', true, false);
INSERT INTO public.heard_edges VALUES ('vm-dca9f6', 1798887907680161, '2027-01-02 11:05:08.085423+00');
INSERT INTO public.idempotency_keys VALUES ('ann', 'edited', '633784044d7a1d84ac289dfcaf3ad9fadb81370fd28b236c86329f5b3151c02a', '2126-12-09 11:04:50.918991+00', 201, '{"code":"edited","short_url":"http://127.0.0.1:18480/edited","url":"https://example.com/first/edited","domain":"","owner":"ann","state":"active","created_at":"2027-01-02T11:04:50.919659Z","expires_at":null,"status":null,"cdn_ttl":null,"forward_query":false,"title":"First","tags":["edited","app"],"disabled_at":null,"disabled_by":null,"disabled_reason":null,"starts_at":null,"query_merge":"append","rules":[],"key_id":"hoJMaCQVIW","revision":1,"edited_at":null,"erased_at":null}');
INSERT INTO public.idempotency_keys VALUES ('ann', 'retagged', '6da7c9db0c64485c252ccb1718efde8b8c4327f722a310d47f89a4e0af498e15', '2126-12-09 11:04:54.962853+00', 201, '{"code":"retagged","short_url":"http://127.0.0.1:18480/retagged","url":"https://example.com/first/retagged","domain":"","owner":"ann","state":"active","created_at":"2027-01-02T11:04:54.973135Z","expires_at":null,"status":null,"cdn_ttl":null,"forward_query":false,"title":"First","tags":["retagged","app"],"disabled_at":null,"disabled_by":null,"disabled_reason":null,"starts_at":null,"query_merge":"append","rules":[],"key_id":"hoJMaCQVIW","revision":1,"edited_at":null,"erased_at":null}');
INSERT INTO public.idempotency_keys VALUES ('ann', 'handed-over', '2d3ea909a7cdf2825573987216e01da90eac3f6f44033122932102456aec85ba', '2126-12-09 11:04:56.366822+00', 201, '{"code":"handed-over","short_url":"http://127.0.0.1:18480/handed-over","url":"https://example.com/first/handed-over","domain":"","owner":"ann","state":"active","created_at":"2027-01-02T11:04:56.374886Z","expires_at":null,"status":null,"cdn_ttl":null,"forward_query":false,"title":"First","tags":["handed-over","app"],"disabled_at":null,"disabled_by":null,"disabled_reason":null,"starts_at":null,"query_merge":"append","rules":[],"key_id":"hoJMaCQVIW","revision":1,"edited_at":null,"erased_at":null}');
INSERT INTO public.idempotency_keys VALUES ('ann', 'erased', 'a95b3803dbcb2de52056d58b89abd2b645ed77b3c8388ea8cd8a28b1d45d3004', '2126-12-09 11:04:52.774862+00', 201, '{"code":"erased","short_url":"http://127.0.0.1:18480/erased","url":null,"domain":"","owner":"ann","state":"active","created_at":"2027-01-02T11:04:52.775740Z","expires_at":null,"status":null,"cdn_ttl":null,"forward_query":false,"title":null,"tags":[],"disabled_at":null,"disabled_by":null,"disabled_reason":null,"starts_at":null,"query_merge":"append","rules":[],"key_id":"hoJMaCQVIW","revision":1,"edited_at":null,"erased_at":null}');
INSERT INTO public.idempotency_keys VALUES ('ann', 'single', '3e8bfbc51cff3a302a28f91b40d9ce9df737dc989e917dbd20412d3f3d111c29', '2126-12-09 11:05:05.030837+00', 201, '{"code":"Qxist2W","short_url":"http://127.0.0.1:18480/Qxist2W","url":"https://example.com/once","domain":"","owner":"ann","state":"active","created_at":"2027-01-02T11:05:05.028316Z","expires_at":null,"status":null,"cdn_ttl":null,"forward_query":false,"title":null,"tags":[],"disabled_at":null,"disabled_by":null,"disabled_reason":null,"starts_at":null,"query_merge":"append","rules":[],"key_id":"hoJMaCQVIW","revision":1,"edited_at":null,"erased_at":null}');
INSERT INTO public.idempotency_keys VALUES ('ann', 'batch', '71671099712b689b8b9edb06d4233790d02479eec67aac52172500e2215d3218', '2126-12-09 11:05:05.121759+00', 200, '{"results":[{"status":201,"link":{"code":"Z7V5upM","short_url":"http://127.0.0.1:18480/Z7V5upM","url":"https://example.com/b","domain":"","owner":"ann","state":"active","created_at":"2027-01-02T11:05:05.123263Z","expires_at":null,"status":null,"cdn_ttl":null,"forward_query":false,"title":null,"tags":[],"disabled_at":null,"disabled_by":null,"disabled_reason":null,"starts_at":null,"query_merge":"append","rules":[],"key_id":"hoJMaCQVIW","revision":1,"edited_at":null,"erased_at":null}},{"status":409,"problem":{"type":"about:blank","title":"Conflict","status":409,"detail":"alias is already taken","field":"alias"}}]}');
INSERT INTO public.idempotency_keys VALUES ('ann', 'erased-late', 'abd19bcbe0e02eefda214fb5ffe86da9545513b08f7fab0c7a8f77c595b09cf2', '2126-12-09 11:04:54.055194+00', 201, '{"code":"erased-late","short_url":"http://127.0.0.1:18480/erased-late","url":null,"domain":"","owner":"ann","state":"active","created_at":"2027-01-02T11:04:54.055624Z","expires_at":null,"status":null,"cdn_ttl":null,"forward_query":false,"title":null,"tags":[],"disabled_at":null,"disabled_by":null,"disabled_reason":null,"starts_at":null,"query_merge":"append","rules":[],"key_id":"hoJMaCQVIW","revision":1,"edited_at":null,"erased_at":null}');
INSERT INTO public.link_changes VALUES (1798887886449618, 'import', '', ' ', '2027-01-02 11:04:46.450578+00');
INSERT INTO public.link_changes VALUES (1798887886670356, 'tick', '', '', '2027-01-02 11:04:46.670531+00');
INSERT INTO public.link_changes VALUES (1798887887492726, 'import', '', ' ', '2027-01-02 11:04:47.492869+00');
INSERT INTO public.link_changes VALUES (1798887888759916, 'create', '', 'GbB19Ie', '2027-01-02 11:04:48.760004+00');
INSERT INTO public.link_changes VALUES (1798887888857796, 'create', '', 'PU8Vr3VqcXrSigdn', '2027-01-02 11:04:48.857892+00');
INSERT INTO public.link_changes VALUES (1798887888947560, 'alias', '', 'promo', '2027-01-02 11:04:48.947678+00');
INSERT INTO public.link_changes VALUES (1798887889056665, 'alias', 'go.example', 'promo', '2027-01-02 11:04:49.056747+00');
INSERT INTO public.link_changes VALUES (1798887889181813, 'alias', '', 'uncached', '2027-01-02 11:04:49.18186+00');
INSERT INTO public.link_changes VALUES (1798887889295094, 'alias', '', 'query', '2027-01-02 11:04:49.29516+00');
INSERT INTO public.link_changes VALUES (1798887889406318, 'alias', '', 'docs/café.v1', '2027-01-02 11:04:49.406391+00');
INSERT INTO public.link_changes VALUES (1798887889518084, 'alias', '', 'later', '2027-01-02 11:04:49.518139+00');
INSERT INTO public.link_changes VALUES (1798887889626524, 'alias', '', 'disabled', '2027-01-02 11:04:49.626566+00');
INSERT INTO public.link_changes VALUES (1798887889755617, 'alias', '', 'restored', '2027-01-02 11:04:49.755718+00');
INSERT INTO public.link_changes VALUES (1798887889864729, 'disable', '', 'disabled', '2027-01-02 11:04:49.864769+00');
INSERT INTO public.link_changes VALUES (1798887890029221, 'disable', '', 'restored', '2027-01-02 11:04:50.029256+00');
INSERT INTO public.link_changes VALUES (1798887890181089, 'restore', '', 'restored', '2027-01-02 11:04:50.181207+00');
INSERT INTO public.link_changes VALUES (1798887890272252, 'alias', '', 'by-command', '2027-01-02 11:04:50.272433+00');
INSERT INTO public.link_changes VALUES (1798887890344359, 'alias', '', 'international', '2027-01-02 11:04:50.344558+00');
INSERT INTO public.link_changes VALUES (1798887890418646, 'import', '', 'cleaned expired imported ', '2027-01-02 11:04:50.421226+00');
INSERT INTO public.link_changes VALUES (1798887890519038, 'alias', '', 'ruled', '2027-01-02 11:04:50.519089+00');
INSERT INTO public.link_changes VALUES (1798887890608068, 'alias', '', 'scheduled', '2027-01-02 11:04:50.608249+00');
INSERT INTO public.link_changes VALUES (1798887890684074, 'alias', '', 'replacing', '2027-01-02 11:04:50.684241+00');
INSERT INTO public.link_changes VALUES (1798887890789219, 'alias', 'qr.example', 'menu', '2027-01-02 11:04:50.789271+00');
INSERT INTO public.link_changes VALUES (1798887890920463, 'alias', '', 'edited', '2027-01-02 11:04:50.920503+00');
INSERT INTO public.link_changes VALUES (1798887892776597, 'alias', '', 'erased', '2027-01-02 11:04:52.77664+00');
INSERT INTO public.link_changes VALUES (1798887894056252, 'alias', '', 'erased-late', '2027-01-02 11:04:54.056289+00');
INSERT INTO public.link_changes VALUES (1798887894975082, 'alias', '', 'retagged', '2027-01-02 11:04:54.975129+00');
INSERT INTO public.link_changes VALUES (1798887896385390, 'alias', '', 'handed-over', '2027-01-02 11:04:56.385451+00');
INSERT INTO public.link_changes VALUES (1798887898785151, 'restore', '', 'edited', '2027-01-02 11:04:58.785184+00');
INSERT INTO public.link_changes VALUES (1798887898924457, 'disable', '', 'erased', '2027-01-02 11:04:58.924493+00');
INSERT INTO public.link_changes VALUES (1798887899212015, 'alias', '', 'transferred', '2027-01-02 11:04:59.212179+00');
INSERT INTO public.link_changes VALUES (1798887899444838, 'restore', '', 'imported', '2027-01-02 11:04:59.444966+00');
INSERT INTO public.link_changes VALUES (1798887899567013, 'alias', '', 'shlink', '2027-01-02 11:04:59.567066+00');
INSERT INTO public.link_changes VALUES (1798887899727222, 'alias', '', 'deleted', '2027-01-02 11:04:59.727275+00');
INSERT INTO public.link_changes VALUES (1798887899879822, 'disable', '', 'deleted', '2027-01-02 11:04:59.879856+00');
INSERT INTO public.link_changes VALUES (1798887900091153, 'alias', '', 'yourls', '2027-01-02 11:05:00.091182+00');
INSERT INTO public.link_changes VALUES (1798887900230141, 'alias', '', 'bad-host', '2027-01-02 11:05:00.230192+00');
INSERT INTO public.link_changes VALUES (1798887900392051, 'alias', '', 'bad-owner', '2027-01-02 11:05:00.392074+00');
INSERT INTO public.link_changes VALUES (1798887900518252, 'disable', '', 'bad-host', '2027-01-02 11:05:00.518394+00');
INSERT INTO public.link_changes VALUES (1798887901614783, 'disable', '', 'bad-owner', '2027-01-02 11:05:01.622313+00');
INSERT INTO public.link_changes VALUES (1798887904796980, 'tick', '', '', '2027-01-02 11:05:04.79713+00');
INSERT INTO public.link_changes VALUES (1798887905031452, 'create', '', 'Qxist2W', '2027-01-02 11:05:05.031486+00');
INSERT INTO public.link_changes VALUES (1798887905124040, 'create', '', 'Z7V5upM', '2027-01-02 11:05:05.124076+00');
INSERT INTO public.link_changes VALUES (1798887907680161, 'disable', '', 'erased-late', '2027-01-02 11:05:07.6802+00');
INSERT INTO public.link_counts VALUES ('ann', 'go.example', 1);
INSERT INTO public.link_counts VALUES ('bob', 'qr.example', 1);
INSERT INTO public.link_counts VALUES ('admin', '', 3);
INSERT INTO public.link_counts VALUES ('spammer', '', 1);
INSERT INTO public.link_counts VALUES ('bob', '', 4);
INSERT INTO public.link_counts VALUES ('leaver', '', 0);
INSERT INTO public.link_counts VALUES ('ann', '', 21);
INSERT INTO public.link_history OVERRIDING SYSTEM VALUE VALUES ('', 'disabled', 1, 'disable', 'ann', 'phishing', '2027-01-02 11:04:49.862831+00', NULL, NULL);
INSERT INTO public.link_history OVERRIDING SYSTEM VALUE VALUES ('', 'restored', 2, 'disable', 'ann', NULL, '2027-01-02 11:04:50.027801+00', NULL, NULL);
INSERT INTO public.link_history OVERRIDING SYSTEM VALUE VALUES ('', 'restored', 3, 'restore', 'admin', 'a mistake', '2027-01-02 11:04:50.178066+00', NULL, NULL);
INSERT INTO public.link_history OVERRIDING SYSTEM VALUE VALUES ('', 'edited', 4, 'restore', 'ann', 'moved', '2027-01-02 11:04:58.783164+00', 'edit', '{"url": {"new": "https://example.com/second", "old": "https://example.com/first/edited"}, "tags": {"new": ["second"], "old": ["edited", "app"]}, "title": {"new": null, "old": "First"}, "status": {"new": 301, "old": null}}');
INSERT INTO public.link_history OVERRIDING SYSTEM VALUE VALUES ('', 'erased', 5, 'disable', 'admin', 'on request', '2027-01-02 11:04:58.922857+00', 'erase', NULL);
INSERT INTO public.link_history OVERRIDING SYSTEM VALUE VALUES ('', 'handed-over', 6, NULL, 'admin', NULL, '2027-01-02 11:04:59.014712+00', 'transfer', '{"owner": {"new": "bob", "old": "ann"}}');
INSERT INTO public.link_history OVERRIDING SYSTEM VALUE VALUES ('', 'transferred', 7, NULL, 'cli:root', 'left', '2027-01-02 11:04:59.339202+00', 'transfer', '{"owner": {"new": "bob", "old": "leaver"}}');
INSERT INTO public.link_history OVERRIDING SYSTEM VALUE VALUES ('', 'imported', 8, 'restore', 'import:update', 'It changed at its source.', '2027-01-02 11:04:59.441728+00', 'edit', '{"url": {"new": "https://example.org/updated", "old": "https://example.org/old"}}');
INSERT INTO public.link_history OVERRIDING SYSTEM VALUE VALUES ('', 'deleted', 9, 'disable', 'bob', 'deleted through Shlink''s API', '2027-01-02 11:04:59.878697+00', NULL, NULL);
INSERT INTO public.link_history OVERRIDING SYSTEM VALUE VALUES ('', 'bad-host', 10, 'disable', 'block:host:bad.example', 'malware', '2027-01-02 11:05:00.51484+00', NULL, NULL);
INSERT INTO public.link_history OVERRIDING SYSTEM VALUE VALUES ('', 'bad-owner', 11, 'disable', 'block:owner:spammer', 'spam', '2027-01-02 11:05:01.611423+00', NULL, NULL);
INSERT INTO public.link_history OVERRIDING SYSTEM VALUE VALUES ('', 'retagged', 12, NULL, 'ann', NULL, '2027-01-02 11:05:07.531633+00', 'edit', '{"tags": {"new": ["late"], "old": ["retagged", "app"]}}');
INSERT INTO public.link_history OVERRIDING SYSTEM VALUE VALUES ('', 'erased-late', 13, 'disable', 'admin', NULL, '2027-01-02 11:05:07.678843+00', 'erase', NULL);
INSERT INTO public.link_log_state VALUES (true, 3809620574816750, 0, '1798887885.511028 base/13572/16428', '{[1,1798887886449618)}', false);
INSERT INTO public.links VALUES ('', 'GbB19Ie', 'https://example.com/1?a=%7e#top', 'ann', '2027-01-02 11:04:48.754871+00', NULL, NULL, NULL, NULL, NULL, NULL, false, NULL, NULL, NULL, NULL, NULL, false, 'hoJMaCQVIW', 1, NULL, NULL, NULL, false);
INSERT INTO public.links VALUES ('', 'PU8Vr3VqcXrSigdn', 'https://example.com/2?a=%7e#top', 'ann', '2027-01-02 11:04:48.855474+00', NULL, NULL, NULL, NULL, NULL, NULL, false, 16, NULL, NULL, NULL, NULL, false, 'hoJMaCQVIW', 1, NULL, NULL, NULL, false);
INSERT INTO public.links VALUES ('', 'promo', 'https://example.com/3?a=%7e#top', 'ann', '2027-01-02 11:04:48.929269+00', NULL, NULL, NULL, NULL, NULL, NULL, false, NULL, 'Crème, "brûlée"', '{"a b",é}', NULL, NULL, false, 'hoJMaCQVIW', 1, NULL, NULL, NULL, false);
INSERT INTO public.links VALUES ('go.example', 'promo', 'https://example.com/4?a=%7e#top', 'ann', '2027-01-02 11:04:49.054145+00', NULL, NULL, NULL, NULL, 301, NULL, false, NULL, NULL, NULL, NULL, NULL, false, 'hoJMaCQVIW', 1, NULL, NULL, NULL, false);
INSERT INTO public.links VALUES ('', 'uncached', 'https://example.com/5?a=%7e#top', 'ann', '2027-01-02 11:04:49.175218+00', NULL, NULL, NULL, NULL, NULL, 0, false, NULL, NULL, NULL, NULL, NULL, false, 'hoJMaCQVIW', 1, NULL, NULL, NULL, false);
INSERT INTO public.links VALUES ('', 'query', 'https://example.com/6?a=%7e#top', 'ann', '2027-01-02 11:04:49.287862+00', NULL, NULL, NULL, NULL, 307, 86400, true, NULL, NULL, NULL, NULL, NULL, false, 'hoJMaCQVIW', 1, NULL, NULL, NULL, false);
INSERT INTO public.links VALUES ('', 'docs/café.v1', 'https://example.com/7?a=%7e#top', 'ann', '2027-01-02 11:04:49.39511+00', NULL, NULL, NULL, NULL, NULL, NULL, false, NULL, NULL, NULL, NULL, NULL, false, 'hoJMaCQVIW', 1, NULL, NULL, NULL, false);
INSERT INTO public.links VALUES ('', 'later', 'https://example.com/8?a=%7e#top', 'ann', '2027-01-02 11:04:49.51116+00', '2999-01-02 03:04:05.678+00', NULL, NULL, NULL, 308, NULL, false, NULL, NULL, NULL, NULL, NULL, false, 'hoJMaCQVIW', 1, NULL, NULL, NULL, false);
INSERT INTO public.links VALUES ('', 'disabled', 'https://example.com/9?a=%7e#top', 'ann', '2027-01-02 11:04:49.62341+00', NULL, '2027-01-02 11:04:49.862831+00', 'ann', 'phishing', NULL, NULL, false, NULL, NULL, NULL, NULL, NULL, false, 'hoJMaCQVIW', 2, NULL, NULL, NULL, false);
INSERT INTO public.links VALUES ('', 'restored', 'https://example.com/10?a=%7e#top', 'ann', '2027-01-02 11:04:49.745792+00', NULL, NULL, NULL, NULL, NULL, NULL, false, NULL, NULL, NULL, NULL, NULL, false, 'hoJMaCQVIW', 3, NULL, NULL, NULL, false);
INSERT INTO public.links VALUES ('', 'by-command', 'http://[2001:db8::1]:8443/x', 'admin', '2027-01-02 11:04:50.264192+00', NULL, NULL, NULL, NULL, NULL, NULL, false, NULL, NULL, NULL, NULL, NULL, false, NULL, 1, NULL, NULL, NULL, false);
INSERT INTO public.links VALUES ('', 'international', 'https://xn--bcher-kva.example/%C3%BC', 'admin', '2027-01-02 11:04:50.336561+00', NULL, NULL, NULL, NULL, NULL, NULL, false, NULL, NULL, NULL, NULL, NULL, false, NULL, 1, NULL, NULL, NULL, false);
INSERT INTO public.links VALUES ('', 'expired', 'https://example.org/sale', 'ann', '2015-06-07 08:09:10+00', '2016-01-01 00:00:00+00', NULL, NULL, NULL, NULL, NULL, false, NULL, NULL, NULL, NULL, NULL, false, NULL, 1, NULL, NULL, NULL, true);
INSERT INTO public.links VALUES ('', 'ruled', 'https://example.com/app', 'ann', '2027-01-02 11:04:50.516301+00', NULL, NULL, NULL, NULL, NULL, NULL, false, NULL, NULL, '{app}', NULL, '[{"url": "https://apps.example/ours", "when": {"os": ["ios"]}}, {"url": "https://de.example/", "when": {"device": ["desktop"], "country": ["DE", "AT"], "language": ["de"]}}]', false, 'hoJMaCQVIW', 1, NULL, NULL, NULL, false);
INSERT INTO public.links VALUES ('', 'scheduled', 'https://example.com/soon', 'ann', '2027-01-02 11:04:50.599235+00', NULL, NULL, NULL, NULL, NULL, NULL, false, NULL, NULL, NULL, '2999-01-01 00:00:00+00', NULL, false, NULL, 1, NULL, NULL, NULL, false);
INSERT INTO public.links VALUES ('', 'replacing', 'https://example.com/?from=own&b=1', 'admin', '2027-01-02 11:04:50.675065+00', NULL, NULL, NULL, NULL, NULL, NULL, true, NULL, NULL, NULL, NULL, NULL, true, NULL, 1, NULL, NULL, NULL, false);
INSERT INTO public.links VALUES ('qr.example', 'menu', 'https://example.com/menu', 'bob', '2027-01-02 11:04:50.787303+00', NULL, NULL, NULL, NULL, NULL, NULL, false, NULL, NULL, NULL, NULL, NULL, false, '29z17roi0n', 1, NULL, NULL, NULL, false);
INSERT INTO public.links VALUES ('', 'edited', 'https://example.com/second', 'ann', '2027-01-02 11:04:50.919659+00', NULL, NULL, NULL, NULL, 301, NULL, false, NULL, NULL, '{second}', NULL, NULL, false, 'hoJMaCQVIW', 2, '2027-01-02 11:04:58.78297+00', NULL, NULL, false);
INSERT INTO public.links VALUES ('', 'erased', NULL, 'ann', '2027-01-02 11:04:52.77574+00', NULL, '2027-01-02 11:04:58.922857+00', 'admin', 'on request', NULL, NULL, false, NULL, NULL, NULL, NULL, NULL, false, 'hoJMaCQVIW', 2, NULL, '2027-01-02 11:04:58.922857+00', NULL, false);
INSERT INTO public.links VALUES ('', 'handed-over', 'https://example.com/first/handed-over', 'bob', '2027-01-02 11:04:56.374886+00', NULL, NULL, NULL, NULL, NULL, NULL, false, NULL, 'First', '{handed-over,app}', NULL, NULL, false, 'hoJMaCQVIW', 2, NULL, NULL, NULL, false);
INSERT INTO public.links VALUES ('', 'transferred', 'https://example.com/left', 'bob', '2027-01-02 11:04:59.200138+00', NULL, NULL, NULL, NULL, NULL, NULL, false, NULL, NULL, NULL, NULL, NULL, false, NULL, 2, NULL, NULL, NULL, false);
INSERT INTO public.links VALUES ('', 'imported', 'https://example.org/updated', 'ann', '2015-06-07 08:09:10+00', NULL, NULL, NULL, NULL, NULL, NULL, false, NULL, NULL, NULL, NULL, NULL, false, NULL, 2, '2027-01-02 11:04:59.441684+00', NULL, NULL, true);
INSERT INTO public.links VALUES ('', 'shlink', 'https://example.com/shlink', 'bob', '2027-01-02 11:04:59.562716+00', NULL, NULL, NULL, NULL, NULL, NULL, true, NULL, NULL, '{by-shlink}', NULL, NULL, true, 'pTqmZdTb2y', 1, NULL, NULL, NULL, false);
INSERT INTO public.links VALUES ('', 'deleted', 'https://example.com/deleted', 'bob', '2027-01-02 11:04:59.721355+00', NULL, '2027-01-02 11:04:59.878697+00', 'bob', 'deleted through Shlink''s API', NULL, NULL, true, NULL, NULL, '{by-shlink}', NULL, NULL, true, 'pTqmZdTb2y', 2, NULL, NULL, '2027-01-02 11:04:59.874889+00', false);
INSERT INTO public.links VALUES ('', 'yourls', 'https://example.com/yourls', 'bob', '2027-01-02 11:05:00.088503+00', NULL, NULL, NULL, NULL, NULL, NULL, false, NULL, NULL, NULL, NULL, NULL, false, 'pTqmZdTb2y', 1, NULL, NULL, NULL, false);
INSERT INTO public.links VALUES ('', 'bad-host', 'https://www.bad.example/', 'ann', '2027-01-02 11:05:00.229235+00', NULL, '2027-01-02 11:05:00.51484+00', 'block:host:bad.example', 'malware', NULL, NULL, false, NULL, NULL, NULL, NULL, NULL, false, 'hoJMaCQVIW', 2, NULL, NULL, NULL, false);
INSERT INTO public.links VALUES ('', 'bad-owner', 'https://example.net/', 'spammer', '2027-01-02 11:05:00.391647+00', NULL, '2027-01-02 11:05:01.611423+00', 'block:owner:spammer', 'spam', NULL, NULL, false, NULL, NULL, NULL, NULL, NULL, false, 'E3mN7maRMt', 2, NULL, NULL, NULL, false);
INSERT INTO public.links VALUES ('', 'cleaned', NULL, 'ann', '2001-01-01 00:00:00+00', '2002-01-01 00:00:00+00', NULL, NULL, NULL, NULL, NULL, false, NULL, NULL, NULL, NULL, NULL, false, NULL, 2, NULL, NULL, NULL, true);
INSERT INTO public.links VALUES ('', 'Qxist2W', 'https://example.com/once', 'ann', '2027-01-02 11:05:05.028316+00', NULL, NULL, NULL, NULL, NULL, NULL, false, NULL, NULL, NULL, NULL, NULL, false, 'hoJMaCQVIW', 1, NULL, NULL, NULL, false);
INSERT INTO public.links VALUES ('', 'Z7V5upM', 'https://example.com/b', 'ann', '2027-01-02 11:05:05.123263+00', NULL, NULL, NULL, NULL, NULL, NULL, false, NULL, NULL, NULL, NULL, NULL, false, 'hoJMaCQVIW', 1, NULL, NULL, NULL, false);
INSERT INTO public.links VALUES ('', 'retagged', 'https://example.com/first/retagged', 'ann', '2027-01-02 11:04:54.973135+00', NULL, NULL, NULL, NULL, NULL, NULL, false, NULL, 'First', '{late}', NULL, NULL, false, 'hoJMaCQVIW', 2, '2027-01-02 11:05:07.531092+00', NULL, NULL, false);
INSERT INTO public.links VALUES ('', 'erased-late', NULL, 'ann', '2027-01-02 11:04:54.055624+00', NULL, '2027-01-02 11:05:07.678843+00', 'admin', NULL, NULL, NULL, false, NULL, NULL, NULL, NULL, NULL, false, 'hoJMaCQVIW', 2, NULL, '2027-01-02 11:05:07.678843+00', NULL, false);
INSERT INTO public.log_cursors VALUES ('redis', 1798887907680161, 'zCt45pqiKoKl', '-infinity');
INSERT INTO public.log_cursors VALUES ('cdn:webhook', 1798887907680161, 'GJVIBKLL7322', '-infinity');
INSERT INTO public.log_cursors VALUES ('redis erasures', 1798887901614783, '35mnt1MbQHE4', '-infinity');
INSERT INTO public.purge_cdns VALUES ('cdn:webhook', 'webhook', 'webhook', '{}', true, '2027-01-02 11:04:46.472172+00', false, '2027-01-02 11:05:00.59596+00', '2027-01-02 11:05:12.55696+00', 7, 'unavailable', 'HTTP 405', NULL);
INSERT INTO public.purge_clocks VALUES ('cdn:webhook', '2027-01-02 11:05:07.690768+00', '2027-01-02 11:05:07.6802+00');
INSERT INTO public.purge_queue VALUES ('cdn:webhook', '', 'replacing', 1798887890684074, false, 1, '2027-01-02 11:04:50.684241+00', '2027-01-02 11:05:00.59596+00', NULL);
INSERT INTO public.purge_queue VALUES ('cdn:webhook', 'qr.example', 'menu', 1798887890789219, false, 1, '2027-01-02 11:04:50.789271+00', '2027-01-02 11:05:00.59596+00', NULL);
INSERT INTO public.purge_queue VALUES ('cdn:webhook', '', 'query', 1798887889295094, false, 1, '2027-01-02 11:04:49.29516+00', '2027-01-02 11:05:00.59596+00', NULL);
INSERT INTO public.purge_queue VALUES ('cdn:webhook', '', 'docs/café.v1', 1798887889406318, false, 1, '2027-01-02 11:04:49.406391+00', '2027-01-02 11:05:00.59596+00', NULL);
INSERT INTO public.purge_queue VALUES ('cdn:webhook', 'go.example', 'promo', 1798887889056665, false, 1, '2027-01-02 11:04:49.056747+00', '2027-01-02 11:05:00.59596+00', NULL);
INSERT INTO public.purge_queue VALUES ('cdn:webhook', '', 'uncached', 1798887889181813, false, 1, '2027-01-02 11:04:49.18186+00', '2027-01-02 11:05:00.59596+00', NULL);
INSERT INTO public.purge_queue VALUES ('cdn:webhook', '', 'promo', 1798887888947560, false, 1, '2027-01-02 11:04:48.947678+00', '2027-01-02 11:05:00.59596+00', NULL);
INSERT INTO public.purge_queue VALUES ('cdn:webhook', '', 'later', 1798887889518084, false, 1, '2027-01-02 11:04:49.518139+00', '2027-01-02 11:05:00.59596+00', NULL);
INSERT INTO public.purge_queue VALUES ('cdn:webhook', '', 'disabled', 1798887889864729, true, 1, '2027-01-02 11:04:49.626566+00', '2027-01-02 11:05:00.59596+00', NULL);
INSERT INTO public.purge_queue VALUES ('cdn:webhook', '', 'restored', 1798887890181089, true, 1, '2027-01-02 11:04:49.755718+00', '2027-01-02 11:05:00.59596+00', NULL);
INSERT INTO public.purge_queue VALUES ('cdn:webhook', '', 'by-command', 1798887890272252, false, 1, '2027-01-02 11:04:50.272433+00', '2027-01-02 11:05:00.59596+00', NULL);
INSERT INTO public.purge_queue VALUES ('cdn:webhook', '', 'international', 1798887890344359, false, 1, '2027-01-02 11:04:50.344558+00', '2027-01-02 11:05:00.59596+00', NULL);
INSERT INTO public.purge_queue VALUES ('cdn:webhook', '', 'ruled', 1798887890519038, false, 1, '2027-01-02 11:04:50.519089+00', '2027-01-02 11:05:00.59596+00', NULL);
INSERT INTO public.purge_queue VALUES ('cdn:webhook', '', 'scheduled', 1798887890608068, false, 1, '2027-01-02 11:04:50.608249+00', '2027-01-02 11:05:00.59596+00', NULL);
INSERT INTO public.purge_queue VALUES ('cdn:webhook', '', 'retagged', 1798887894975082, false, 1, '2027-01-02 11:04:54.975129+00', '2027-01-02 11:05:00.59596+00', NULL);
INSERT INTO public.purge_queue VALUES ('cdn:webhook', '', 'handed-over', 1798887896385390, false, 1, '2027-01-02 11:04:56.385451+00', '2027-01-02 11:05:00.59596+00', NULL);
INSERT INTO public.purge_queue VALUES ('cdn:webhook', '', 'edited', 1798887898785151, true, 1, '2027-01-02 11:04:50.920503+00', '2027-01-02 11:05:00.59596+00', NULL);
INSERT INTO public.purge_queue VALUES ('cdn:webhook', '', 'erased', 1798887898924457, true, 1, '2027-01-02 11:04:52.77664+00', '2027-01-02 11:05:00.59596+00', NULL);
INSERT INTO public.purge_queue VALUES ('cdn:webhook', '', 'transferred', 1798887899212015, false, 1, '2027-01-02 11:04:59.212179+00', '2027-01-02 11:05:00.59596+00', NULL);
INSERT INTO public.purge_queue VALUES ('cdn:webhook', '', 'imported', 1798887899444838, true, 1, '2027-01-02 11:04:59.444966+00', '2027-01-02 11:05:00.59596+00', NULL);
INSERT INTO public.purge_queue VALUES ('cdn:webhook', '', 'shlink', 1798887899567013, false, 1, '2027-01-02 11:04:59.567066+00', '2027-01-02 11:05:00.59596+00', NULL);
INSERT INTO public.purge_queue VALUES ('cdn:webhook', '', 'deleted', 1798887899879822, true, 1, '2027-01-02 11:04:59.727275+00', '2027-01-02 11:05:00.59596+00', NULL);
INSERT INTO public.purge_queue VALUES ('cdn:webhook', '', 'yourls', 1798887900091153, false, 1, '2027-01-02 11:05:00.091182+00', '2027-01-02 11:05:00.59596+00', NULL);
INSERT INTO public.purge_queue VALUES ('cdn:webhook', '', 'bad-host', 1798887900518252, true, 1, '2027-01-02 11:05:00.230192+00', '2027-01-02 11:05:00.59596+00', NULL);
INSERT INTO public.purge_queue VALUES ('cdn:webhook', '', 'bad-owner', 1798887901614783, true, 1, '2027-01-02 11:05:00.392074+00', '2027-01-02 11:05:01.642879+00', NULL);
INSERT INTO public.purge_queue VALUES ('cdn:webhook', '', 'erased-late', 1798887907680161, true, 1, '2027-01-02 11:04:54.056289+00', '2027-01-02 11:05:07.690768+00', NULL);
INSERT INTO public.recheck_progress VALUES (true, '2027-01-02 12:04:46.700266+00', '-infinity', 0, '-infinity', 0, '', '', 0);
INSERT INTO public.schema_migrations VALUES (1, '0001_links.sql', '2027-01-02 11:04:45.689408+00');
INSERT INTO public.schema_migrations VALUES (2, '0002_api_keys.sql', '2027-01-02 11:04:45.689408+00');
INSERT INTO public.schema_migrations VALUES (3, '0003_link_management.sql', '2027-01-02 11:04:45.689408+00');
INSERT INTO public.schema_migrations VALUES (4, '0004_purge.sql', '2027-01-02 11:04:45.689408+00');
INSERT INTO public.schema_migrations VALUES (5, '0005_clicks.sql', '2027-01-02 11:04:45.689408+00');
INSERT INTO public.schema_migrations VALUES (6, '0006_abuse.sql', '2027-01-02 11:04:45.689408+00');
INSERT INTO public.schema_migrations VALUES (7, '0007_editing.sql', '2027-01-02 11:04:45.689408+00');
INSERT INTO public.schema_migrations VALUES (8, '0008_restores.sql', '2027-01-02 11:04:45.689408+00');
INSERT INTO public.schema_migrations VALUES (9, '0009_edge_records.sql', '2027-01-02 11:04:45.689408+00');
INSERT INTO public.schema_migrations VALUES (10, '0010_click_reports.sql', '2027-01-02 11:04:45.689408+00');
INSERT INTO public.schema_migrations VALUES (11, '0011_kafka.sql', '2027-01-02 11:04:45.689408+00');
INSERT INTO public.schema_migrations VALUES (12, '0012_imported_links.sql', '2027-01-02 11:04:45.689408+00');
INSERT INTO public.schema_migrations VALUES (13, '0013_link_counts.sql', '2027-01-02 11:04:45.689408+00');
INSERT INTO public.schema_migrations VALUES (14, '0014_purge_safety.sql', '2027-01-02 11:04:45.689408+00');
INSERT INTO public.schema_migrations VALUES (15, '0015_known_codes.sql', '2027-01-02 11:04:45.689408+00');
INSERT INTO public.schema_migrations VALUES (16, '0016_outbox.sql', '2027-01-02 11:04:45.689408+00');
SELECT pg_catalog.setval('public.blocks_id_seq', 2, true);
SELECT pg_catalog.setval('public.click_changed_tags_id_seq', 4, true);
SELECT pg_catalog.setval('public.click_days_to_group_id_seq', 2, true);
SELECT pg_catalog.setval('public.click_erased_tags_id_seq', 4, true);
SELECT pg_catalog.setval('public.click_journal_id_seq', 9, true);
SELECT pg_catalog.setval('public.click_outbox_id_seq', 1, true);
SELECT pg_catalog.setval('public.click_queue_id_seq', 11, true);
SELECT pg_catalog.setval('public.code_counter', 1, true);
SELECT pg_catalog.setval('public.link_history_id_seq', 13, true);
SELECT pg_catalog.setval('public.link_outbox_id_seq', 1, false);
ALTER TABLE ONLY public.api_keys
    ADD CONSTRAINT api_keys_hash_key UNIQUE (hash);
ALTER TABLE ONLY public.api_keys
    ADD CONSTRAINT api_keys_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.blocks
    ADD CONSTRAINT blocks_kind_subject_key UNIQUE (kind, subject);
ALTER TABLE ONLY public.blocks
    ADD CONSTRAINT blocks_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.click_batches
    ADD CONSTRAINT click_batches_pkey PRIMARY KEY (sealed_ms, writer, sequence);
ALTER TABLE ONLY public.click_batches_set_aside
    ADD CONSTRAINT click_batches_set_aside_pkey PRIMARY KEY (entry_id);
ALTER TABLE ONLY public.click_changed_tags
    ADD CONSTRAINT click_changed_tags_pkey PRIMARY KEY (domain, code, id);
ALTER TABLE ONLY public.click_days
    ADD CONSTRAINT click_days_pkey PRIMARY KEY (day, domain, code);
ALTER TABLE ONLY public.click_days_to_group
    ADD CONSTRAINT click_days_to_group_pkey PRIMARY KEY (day, id);
ALTER TABLE ONLY public.click_erased_tags
    ADD CONSTRAINT click_erased_tags_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.click_group_days
    ADD CONSTRAINT click_group_days_pkey PRIMARY KEY (day, tag, owner, domain, shard);
ALTER TABLE ONLY public.click_group_hours
    ADD CONSTRAINT click_group_hours_pkey PRIMARY KEY (hour, tag, owner, domain, shard);
ALTER TABLE ONLY public.click_journal
    ADD CONSTRAINT click_journal_pkey PRIMARY KEY (bucket, id);
ALTER TABLE ONLY public.click_link_days
    ADD CONSTRAINT click_link_days_pkey PRIMARY KEY (day, domain, code);
ALTER TABLE ONLY public.click_link_hours
    ADD CONSTRAINT click_link_hours_pkey PRIMARY KEY (hour, domain, code);
ALTER TABLE ONLY public.click_losses
    ADD CONSTRAINT click_losses_pkey PRIMARY KEY (place);
ALTER TABLE ONLY public.click_minutes
    ADD CONSTRAINT click_minutes_pkey PRIMARY KEY (minute, domain, code);
ALTER TABLE ONLY public.click_outbox
    ADD CONSTRAINT click_outbox_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.click_progress
    ADD CONSTRAINT click_progress_pkey PRIMARY KEY (only_row);
ALTER TABLE ONLY public.click_queue
    ADD CONSTRAINT click_queue_pkey PRIMARY KEY (shard, id);
ALTER TABLE ONLY public.click_sequences
    ADD CONSTRAINT click_sequences_pkey PRIMARY KEY (writer);
ALTER TABLE ONLY public.click_totals
    ADD CONSTRAINT click_totals_pkey PRIMARY KEY (domain, code);
ALTER TABLE ONLY public.click_writers
    ADD CONSTRAINT click_writers_pkey PRIMARY KEY (writer);
ALTER TABLE ONLY public.clock_watch
    ADD CONSTRAINT clock_watch_pkey PRIMARY KEY (only_row);
ALTER TABLE ONLY public.code_counter_key
    ADD CONSTRAINT code_counter_key_pkey PRIMARY KEY (only_row);
ALTER TABLE ONLY public.domains
    ADD CONSTRAINT domains_host_key UNIQUE (host);
ALTER TABLE ONLY public.domains
    ADD CONSTRAINT domains_pkey PRIMARY KEY (key);
ALTER TABLE ONLY public.heard_edges
    ADD CONSTRAINT heard_edges_pkey PRIMARY KEY (name);
ALTER TABLE ONLY public.idempotency_keys
    ADD CONSTRAINT idempotency_keys_pkey PRIMARY KEY (owner, key);
ALTER TABLE ONLY public.link_changes
    ADD CONSTRAINT link_changes_pkey PRIMARY KEY (seq);
ALTER TABLE ONLY public.link_history
    ADD CONSTRAINT link_history_pkey PRIMARY KEY (domain, code, id);
ALTER TABLE ONLY public.link_log_state
    ADD CONSTRAINT link_log_state_pkey PRIMARY KEY (only_row);
ALTER TABLE ONLY public.link_outbox
    ADD CONSTRAINT link_outbox_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.links
    ADD CONSTRAINT links_pkey PRIMARY KEY (domain, code);
ALTER TABLE ONLY public.log_cursors
    ADD CONSTRAINT log_cursors_pkey PRIMARY KEY (consumer);
ALTER TABLE ONLY public.losses
    ADD CONSTRAINT losses_pkey PRIMARY KEY (kind, subject);
ALTER TABLE ONLY public.purge_cdns
    ADD CONSTRAINT purge_cdns_name_key UNIQUE (name);
ALTER TABLE ONLY public.purge_cdns
    ADD CONSTRAINT purge_cdns_pkey PRIMARY KEY (consumer);
ALTER TABLE ONLY public.purge_clocks
    ADD CONSTRAINT purge_clocks_pkey PRIMARY KEY (consumer);
ALTER TABLE ONLY public.purge_queue
    ADD CONSTRAINT purge_queue_pkey PRIMARY KEY (consumer, domain, code);
ALTER TABLE ONLY public.recheck_progress
    ADD CONSTRAINT recheck_progress_pkey PRIMARY KEY (only_row);
ALTER TABLE ONLY public.schema_migrations
    ADD CONSTRAINT schema_migrations_pkey PRIMARY KEY (version);
CREATE INDEX click_journal_due ON public.click_journal USING btree (shard, due_round, bucket);
CREATE INDEX click_journal_oldest ON public.click_journal USING btree (after_ms);
CREATE INDEX click_log_hits_by_import ON public.click_log_hits USING btree (imported_at);
CREATE INDEX click_log_hits_by_time ON public.click_log_hits USING btree (unix_time);
CREATE INDEX click_totals_top ON public.click_totals USING btree (magnitude);
CREATE INDEX click_totals_top_by_owner ON public.click_totals USING btree (owner, magnitude);
CREATE INDEX idempotency_keys_expiring ON public.idempotency_keys USING btree (expires_at);
CREATE INDEX link_changes_by_link ON public.link_changes USING btree (domain, code, seq) WHERE (kind = ANY (ARRAY['disable'::public.link_change_kind, 'restore'::public.link_change_kind, 'purge'::public.link_change_kind]));
CREATE INDEX link_changes_revocations ON public.link_changes USING btree (seq) WHERE (kind = ANY (ARRAY['disable'::public.link_change_kind, 'restore'::public.link_change_kind]));
CREATE INDEX links_by_age ON public.links USING btree (created_at, code, domain);
CREATE INDEX links_by_host ON public.links USING btree (public.target_host_key(url) COLLATE "C", owner, created_at, code, domain);
CREATE INDEX links_by_key ON public.links USING btree (key_id, created_at, code, domain) WHERE (key_id IS NOT NULL);
CREATE INDEX links_by_owner ON public.links USING btree (owner, created_at, code, domain);
CREATE INDEX links_by_rule_host ON public.links USING gin (public.rule_host_keys(rules)) WHERE (rules IS NOT NULL);
CREATE INDEX links_by_tag ON public.links USING gin (tags) WHERE (tags IS NOT NULL);
CREATE INDEX links_by_target ON public.links USING btree (public.target_hash(owner, url));
CREATE INDEX links_cleaned ON public.links USING btree (owner, created_at, code, domain) WHERE (url IS NULL);
CREATE INDEX links_disabled ON public.links USING btree (owner, created_at, code, domain) WHERE (disabled_at IS NOT NULL);
CREATE INDEX links_expiring ON public.links USING btree (expires_at) WHERE ((expires_at IS NOT NULL) AND (url IS NOT NULL));
CREATE INDEX links_expiring_by_owner ON public.links USING btree (owner, created_at, code, domain) WHERE ((expires_at IS NOT NULL) AND (url IS NOT NULL));
CREATE INDEX purge_queue_in_order ON public.purge_queue USING btree (consumer, urgent DESC, step, due_at);
CREATE UNIQUE INDEX restore_finished_key ON public.restore_finished USING btree (only_row);
CREATE TRIGGER count_changed_link AFTER UPDATE OF owner, deleted_at ON public.links FOR EACH ROW WHEN (((old.owner <> new.owner) OR ((old.deleted_at IS NULL) <> (new.deleted_at IS NULL)))) EXECUTE FUNCTION public.count_changed_link();
CREATE TRIGGER count_new_links AFTER INSERT ON public.links REFERENCING NEW TABLE AS new_links FOR EACH STATEMENT EXECUTE FUNCTION public.count_new_links();
CREATE TRIGGER count_removed_link AFTER DELETE ON public.links FOR EACH ROW EXECUTE FUNCTION public.count_changed_link();
CREATE TRIGGER inserted AFTER INSERT ON public.click_days REFERENCING NEW TABLE AS written FOR EACH STATEMENT EXECUTE FUNCTION public.list_click_days_to_group();
CREATE TRIGGER updated AFTER UPDATE ON public.click_days REFERENCING NEW TABLE AS written FOR EACH STATEMENT EXECUTE FUNCTION public.list_click_days_to_group();
ALTER TABLE ONLY public.purge_cdns
    ADD CONSTRAINT purge_cdns_consumer_fkey FOREIGN KEY (consumer) REFERENCES public.log_cursors(consumer) ON DELETE CASCADE;
GRANT USAGE ON SCHEMA public TO edgelink_edge;
GRANT SELECT ON TABLE public.link_records_v2 TO edgelink_edge;
GRANT SELECT ON TABLE public.link_changes TO edgelink_edge;
GRANT SELECT ON TABLE public.link_log_head TO edgelink_edge;
GRANT SELECT ON TABLE public.link_domains TO edgelink_edge;
GRANT SELECT ON TABLE public.link_records TO edgelink_edge;
REFRESH MATERIALIZED VIEW public.restore_finished;
