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
CREATE TABLE public.link_changes (
    seq bigint NOT NULL,
    kind public.link_change_kind NOT NULL,
    domain text NOT NULL COLLATE pg_catalog."C",
    code text NOT NULL COLLATE pg_catalog."C",
    logged_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL
);
CREATE TABLE public.link_log_state (
    only_row boolean DEFAULT true NOT NULL,
    database_id bigint NOT NULL,
    pruned_through bigint DEFAULT 0 NOT NULL,
    CONSTRAINT link_log_state_only_row_check CHECK (only_row)
);
CREATE VIEW public.link_log_head AS
 SELECT link_log_state.only_row,
    link_log_state.database_id,
    link_log_state.pruned_through,
    GREATEST(link_log_state.pruned_through, ( SELECT max(link_changes.seq) AS max
           FROM public.link_changes)) AS seq
   FROM public.link_log_state;
CREATE FUNCTION public.first_log_cursor() RETURNS bigint
    LANGUAGE sql STABLE
    RETURN (SELECT GREATEST(link_log_head.pruned_through, LEAST(link_log_head.seq, (((EXTRACT(epoch FROM now()) - (60)::numeric))::bigint * 1000000))) AS "greatest" FROM public.link_log_head);
CREATE FUNCTION public.host_key(host text) RETURNS text
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN "left"((reverse(rtrim(host, '.'::text)) || '.'::text), 255);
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
CREATE FUNCTION public.log_link_changes(kinds public.link_change_kind[], domains text[], codes text[]) RETURNS bigint
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    AS $$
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
CREATE FUNCTION public.target_hash(owner text, url text) RETURNS bigint
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN hashtextextended(url, hashtextextended(owner, (0)::bigint));
CREATE FUNCTION public.target_host_key(url text) RETURNS text
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN public.host_key(CASE WHEN starts_with(split_part(url, '/'::text, 3), '['::text) THEN (split_part(split_part(url, '/'::text, 3), ']'::text, 1) || ']'::text) ELSE split_part(split_part(url, '/'::text, 3), ':'::text, 1) END);
CREATE TABLE public.api_keys (
    id text NOT NULL COLLATE pg_catalog."C",
    hash bytea NOT NULL,
    owner text NOT NULL COLLATE pg_catalog."C",
    admin boolean DEFAULT false NOT NULL,
    rate text,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    revoked_at timestamp with time zone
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
CREATE TABLE public.click_log_hits (
    unix_time bigint NOT NULL,
    imported_at timestamp with time zone DEFAULT now() NOT NULL,
    fingerprints bigint[] NOT NULL
);
CREATE TABLE public.click_minutes (
    minute timestamp with time zone NOT NULL,
    clicks bigint NOT NULL,
    bots bigint NOT NULL,
    domain text NOT NULL COLLATE pg_catalog."C",
    code text NOT NULL COLLATE pg_catalog."C"
)
WITH (fillfactor='80', autovacuum_vacuum_scale_factor='0.05');
CREATE TABLE public.click_progress (
    only_row boolean DEFAULT true NOT NULL,
    complete_through_ms bigint DEFAULT 0 NOT NULL,
    ids_pruned_before_ms bigint DEFAULT 0 NOT NULL,
    logs_through timestamp with time zone,
    log_hits_pruned_before bigint DEFAULT 0 NOT NULL,
    next_round_at timestamp with time zone DEFAULT '-infinity'::timestamp with time zone NOT NULL,
    CONSTRAINT click_progress_only_row_check CHECK (only_row)
);
CREATE TABLE public.click_totals (
    clicks bigint DEFAULT 0 NOT NULL,
    bots bigint DEFAULT 0 NOT NULL,
    imported bigint DEFAULT 0 NOT NULL,
    cdn_clicks bigint DEFAULT 0 NOT NULL,
    magnitude smallint GENERATED ALWAYS AS (floor(ln((((clicks)::double precision / (16)::double precision) + (1)::double precision)))) STORED NOT NULL,
    domain text NOT NULL COLLATE pg_catalog."C",
    code text NOT NULL COLLATE pg_catalog."C",
    owner text NOT NULL COLLATE pg_catalog."C"
)
WITH (fillfactor='70');
CREATE TABLE public.click_writers (
    writer bigint NOT NULL,
    sent_through_ms bigint NOT NULL,
    silent_ms bigint DEFAULT 0 NOT NULL
);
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
CREATE TABLE public.link_history (
    domain text NOT NULL COLLATE pg_catalog."C",
    code text NOT NULL COLLATE pg_catalog."C",
    id bigint NOT NULL,
    action public.link_change_kind NOT NULL,
    actor text NOT NULL,
    reason text,
    done_at timestamp with time zone DEFAULT now() NOT NULL,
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
    tags text[]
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
   FROM public.links;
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
INSERT INTO public.api_keys VALUES ('FKJORdgq6M', '\xd07e61e9a7f17186a4d82284b99533905ce6e2408078c0cfb43987ea5986a57a', 'admin', true, 'unlimited', '2026-12-25 19:02:32.846913+00', NULL);
INSERT INTO public.api_keys VALUES ('bahdqbRm3F', '\x5357f7bdd0ca7c55d5d37e64eea27f81f3f3d0a7235c86682870ea993fd33beb', 'ann', false, NULL, '2026-12-25 19:02:33.150817+00', NULL);
INSERT INTO public.api_keys VALUES ('3sjjJi59sk', '\x02fcbe4a1bb634f3c4202315912204536a7e6965f5da64b2daadd5c5990aa846', 'ann', false, '100/h', '2026-12-25 19:02:33.277216+00', NULL);
INSERT INTO public.api_keys VALUES ('PcIjq3iw95', '\x54b853037292ef06e61cb179d51792431bde3b8ca693251808996570598ead9b', 'spammer', false, NULL, '2026-12-25 19:02:33.387015+00', NULL);
INSERT INTO public.api_keys VALUES ('E7YNIhr1yT', '\x080341b54cc1eb02ddd8ef88a5b9910560ca8bb78c04573de0f0853d8db72134', 'ann', false, NULL, '2026-12-25 19:02:33.502901+00', '2026-12-25 19:02:33.610886+00');
INSERT INTO public.blocks OVERRIDING SYSTEM VALUE VALUES (1, 'host', 'bad.example', 'malware', 'cli:root', '2026-12-25 19:02:39.97186+00', '2026-12-25 19:02:54.97186+00');
INSERT INTO public.blocks OVERRIDING SYSTEM VALUE VALUES (2, 'owner', 'spammer', 'spam', 'cli:root', '2026-12-25 19:02:41.133229+00', '2026-12-25 19:02:56.133229+00');
INSERT INTO public.click_batches VALUES (1798225362818, 6516974524207215828, 1);
INSERT INTO public.click_batches VALUES (1798225362826, 7151045189183705785, 1);
INSERT INTO public.click_days VALUES (1, 0, '2026-12-25', 'go.example', 'promo', '19=1', '', '(direct)=1', '(unknown)=1', 'tablet=1');
INSERT INTO public.click_days VALUES (3, 1, '2026-12-25', '', 'promo', '19=3', '19=1', '(direct)=2 news.example=1', '(unknown)=2 DE=1', 'desktop=2 mobile=1');
INSERT INTO public.click_log_hits VALUES (1798225363, '2026-12-25 19:02:43.146901+00', '{1407071190193511637}');
INSERT INTO public.click_minutes VALUES ('2026-12-25 19:02:00+00', 1, 0, 'go.example', 'promo');
INSERT INTO public.click_minutes VALUES ('2026-12-25 19:02:00+00', 3, 1, '', 'promo');
INSERT INTO public.click_progress VALUES (true, 1798225372481, 1798138956459, '2026-12-25 19:02:43+00', 0, '2026-12-25 19:02:55.482139+00');
INSERT INTO public.click_totals VALUES (1234, 0, 1234, 0, DEFAULT, '', 'imported', 'ann');
INSERT INTO public.click_totals VALUES (1, 0, 0, 0, DEFAULT, 'go.example', 'promo', 'ann');
INSERT INTO public.click_totals VALUES (3, 1, 0, 1, DEFAULT, '', 'promo', 'ann');
INSERT INTO public.click_writers VALUES (5516590792772718652, 1798225373870, 0);
INSERT INTO public.click_writers VALUES (5516590792772718653, 1798225373870, 0);
INSERT INTO public.code_counter_key VALUES (true, '52c4e376dc9359b55de398b334694fb5bd52ae31577611367253d10d884b1f4f');
INSERT INTO public.heard_edges VALUES ('vm-24afef', 1798225361167963, '2026-12-25 19:02:43.363098+00');
INSERT INTO public.idempotency_keys VALUES ('ann', 'single', '3e8bfbc51cff3a302a28f91b40d9ce9df737dc989e917dbd20412d3f3d111c29', '2126-12-01 19:02:43.846925+00', 201, '{"code":"Qxist2W","short_url":"http://127.0.0.1:18480/Qxist2W","url":"https://example.com/once","domain":"","owner":"ann","state":"active","created_at":"2026-12-25T19:02:43.867094Z","expires_at":null,"status":null,"cdn_ttl":null,"forward_query":false,"title":null,"tags":[],"disabled_at":null,"disabled_by":null,"disabled_reason":null}');
INSERT INTO public.idempotency_keys VALUES ('ann', 'batch', '71671099712b689b8b9edb06d4233790d02479eec67aac52172500e2215d3218', '2126-12-01 19:02:44.046921+00', 200, '{"results":[{"status":201,"link":{"code":"Z7V5upM","short_url":"http://127.0.0.1:18480/Z7V5upM","url":"https://example.com/b","domain":"","owner":"ann","state":"active","created_at":"2026-12-25T19:02:44.063090Z","expires_at":null,"status":null,"cdn_ttl":null,"forward_query":false,"title":null,"tags":[],"disabled_at":null,"disabled_by":null,"disabled_reason":null}},{"status":409,"problem":{"type":"about:blank","title":"Conflict","status":409,"detail":"alias is already taken","field":"alias"}}]}');
INSERT INTO public.link_changes VALUES (1798225352190728, 'tick', '', '', '2026-12-25 19:02:32.191209+00');
INSERT INTO public.link_changes VALUES (1798225353798616, 'create', '', 'GbB19Ie', '2026-12-25 19:02:33.7988+00');
INSERT INTO public.link_changes VALUES (1798225354003951, 'create', '', 'LHTEIHQ8vnpGL32t', '2026-12-25 19:02:34.004023+00');
INSERT INTO public.link_changes VALUES (1798225354244488, 'alias', '', 'promo', '2026-12-25 19:02:34.244643+00');
INSERT INTO public.link_changes VALUES (1798225354601197, 'alias', 'go.example', 'promo', '2026-12-25 19:02:34.601402+00');
INSERT INTO public.link_changes VALUES (1798225354866766, 'alias', '', 'uncached', '2026-12-25 19:02:34.866939+00');
INSERT INTO public.link_changes VALUES (1798225355196255, 'alias', '', 'query', '2026-12-25 19:02:35.196349+00');
INSERT INTO public.link_changes VALUES (1798225355475401, 'alias', '', 'docs/café.v1', '2026-12-25 19:02:35.475554+00');
INSERT INTO public.link_changes VALUES (1798225355843970, 'alias', '', 'later', '2026-12-25 19:02:35.844188+00');
INSERT INTO public.link_changes VALUES (1798225356095148, 'alias', '', 'disabled', '2026-12-25 19:02:36.095213+00');
INSERT INTO public.link_changes VALUES (1798225356394017, 'alias', '', 'restored', '2026-12-25 19:02:36.394096+00');
INSERT INTO public.link_changes VALUES (1798225356598136, 'disable', '', 'disabled', '2026-12-25 19:02:36.598293+00');
INSERT INTO public.link_changes VALUES (1798225356960573, 'disable', '', 'restored', '2026-12-25 19:02:36.960637+00');
INSERT INTO public.link_changes VALUES (1798225357199098, 'restore', '', 'restored', '2026-12-25 19:02:37.199177+00');
INSERT INTO public.link_changes VALUES (1798225357407256, 'alias', '', 'by-command', '2026-12-25 19:02:37.407962+00');
INSERT INTO public.link_changes VALUES (1798225357548131, 'alias', '', 'international', '2026-12-25 19:02:37.548355+00');
INSERT INTO public.link_changes VALUES (1798225357738070, 'import', '', '', '2026-12-25 19:02:37.738342+00');
INSERT INTO public.link_changes VALUES (1798225358225957, 'tick', '', '', '2026-12-25 19:02:38.226194+00');
INSERT INTO public.link_changes VALUES (1798225359463104, 'alias', '', 'bad-host', '2026-12-25 19:02:39.463161+00');
INSERT INTO public.link_changes VALUES (1798225359815706, 'alias', '', 'bad-owner', '2026-12-25 19:02:39.815791+00');
INSERT INTO public.link_changes VALUES (1798225360017669, 'disable', '', 'bad-host', '2026-12-25 19:02:40.017922+00');
INSERT INTO public.link_changes VALUES (1798225361167963, 'disable', '', 'bad-owner', '2026-12-25 19:02:41.168284+00');
INSERT INTO public.link_changes VALUES (1798225363872163, 'create', '', 'Qxist2W', '2026-12-25 19:02:43.872251+00');
INSERT INTO public.link_changes VALUES (1798225364079738, 'create', '', 'Z7V5upM', '2026-12-25 19:02:44.079811+00');
INSERT INTO public.link_history OVERRIDING SYSTEM VALUE VALUES ('', 'disabled', 1, 'disable', 'ann', 'phishing', '2026-12-25 19:02:36.594959+00');
INSERT INTO public.link_history OVERRIDING SYSTEM VALUE VALUES ('', 'restored', 2, 'disable', 'ann', NULL, '2026-12-25 19:02:36.959563+00');
INSERT INTO public.link_history OVERRIDING SYSTEM VALUE VALUES ('', 'restored', 3, 'restore', 'admin', 'a mistake', '2026-12-25 19:02:37.19798+00');
INSERT INTO public.link_history OVERRIDING SYSTEM VALUE VALUES ('', 'bad-host', 4, 'disable', 'block:host:bad.example', 'malware', '2026-12-25 19:02:40.006929+00');
INSERT INTO public.link_history OVERRIDING SYSTEM VALUE VALUES ('', 'bad-owner', 5, 'disable', 'block:owner:spammer', 'spam', '2026-12-25 19:02:41.150955+00');
INSERT INTO public.link_log_state VALUES (true, 1089622826832052, 0);
INSERT INTO public.links VALUES ('', 'GbB19Ie', 'https://example.com/1?a=%7e#top', 'ann', '2026-12-25 19:02:33.791012+00', NULL, NULL, NULL, NULL, NULL, NULL, false, NULL, NULL, NULL);
INSERT INTO public.links VALUES ('', 'LHTEIHQ8vnpGL32t', 'https://example.com/2?a=%7e#top', 'ann', '2026-12-25 19:02:34.00299+00', NULL, NULL, NULL, NULL, NULL, NULL, false, 16, NULL, NULL);
INSERT INTO public.links VALUES ('', 'promo', 'https://example.com/3?a=%7e#top', 'ann', '2026-12-25 19:02:34.228837+00', NULL, NULL, NULL, NULL, NULL, NULL, false, NULL, 'Crème, "brûlée"', '{"a b",é}');
INSERT INTO public.links VALUES ('go.example', 'promo', 'https://example.com/4?a=%7e#top', 'ann', '2026-12-25 19:02:34.577358+00', NULL, NULL, NULL, NULL, 301, NULL, false, NULL, NULL, NULL);
INSERT INTO public.links VALUES ('', 'uncached', 'https://example.com/5?a=%7e#top', 'ann', '2026-12-25 19:02:34.843694+00', NULL, NULL, NULL, NULL, NULL, 0, false, NULL, NULL, NULL);
INSERT INTO public.links VALUES ('', 'query', 'https://example.com/6?a=%7e#top', 'ann', '2026-12-25 19:02:35.17554+00', NULL, NULL, NULL, NULL, 307, 86400, true, NULL, NULL, NULL);
INSERT INTO public.links VALUES ('', 'docs/café.v1', 'https://example.com/7?a=%7e#top', 'ann', '2026-12-25 19:02:35.467246+00', NULL, NULL, NULL, NULL, NULL, NULL, false, NULL, NULL, NULL);
INSERT INTO public.links VALUES ('', 'later', 'https://example.com/8?a=%7e#top', 'ann', '2026-12-25 19:02:35.815361+00', '2999-01-02 03:04:05.678+00', NULL, NULL, NULL, 308, NULL, false, NULL, NULL, NULL);
INSERT INTO public.links VALUES ('', 'disabled', 'https://example.com/9?a=%7e#top', 'ann', '2026-12-25 19:02:36.082934+00', NULL, '2026-12-25 19:02:36.594959+00', 'ann', 'phishing', NULL, NULL, false, NULL, NULL, NULL);
INSERT INTO public.links VALUES ('', 'restored', 'https://example.com/10?a=%7e#top', 'ann', '2026-12-25 19:02:36.363401+00', NULL, NULL, NULL, NULL, NULL, NULL, false, NULL, NULL, NULL);
INSERT INTO public.links VALUES ('', 'by-command', 'http://[2001:db8::1]:8443/x', 'admin', '2026-12-25 19:02:37.37955+00', NULL, NULL, NULL, NULL, NULL, NULL, false, NULL, NULL, NULL);
INSERT INTO public.links VALUES ('', 'international', 'https://xn--bcher-kva.example/%C3%BC', 'admin', '2026-12-25 19:02:37.543705+00', NULL, NULL, NULL, NULL, NULL, NULL, false, NULL, NULL, NULL);
INSERT INTO public.links VALUES ('', 'expired', 'https://example.org/sale', 'ann', '2015-06-07 08:09:10+00', '2016-01-01 00:00:00+00', NULL, NULL, NULL, NULL, NULL, false, NULL, NULL, NULL);
INSERT INTO public.links VALUES ('', 'imported', 'https://example.org/old', 'ann', '2015-06-07 08:09:10+00', NULL, NULL, NULL, NULL, NULL, NULL, false, NULL, NULL, NULL);
INSERT INTO public.links VALUES ('', 'cleaned', NULL, 'ann', '2001-01-01 00:00:00+00', '2002-01-01 00:00:00+00', NULL, NULL, NULL, NULL, NULL, false, NULL, NULL, NULL);
INSERT INTO public.links VALUES ('', 'bad-host', 'https://www.bad.example/', 'ann', '2026-12-25 19:02:39.459682+00', NULL, '2026-12-25 19:02:40.006929+00', 'block:host:bad.example', 'malware', NULL, NULL, false, NULL, NULL, NULL);
INSERT INTO public.links VALUES ('', 'bad-owner', 'https://example.net/', 'spammer', '2026-12-25 19:02:39.80352+00', NULL, '2026-12-25 19:02:41.150955+00', 'block:owner:spammer', 'spam', NULL, NULL, false, NULL, NULL, NULL);
INSERT INTO public.links VALUES ('', 'Qxist2W', 'https://example.com/once', 'ann', '2026-12-25 19:02:43.867094+00', NULL, NULL, NULL, NULL, NULL, NULL, false, NULL, NULL, NULL);
INSERT INTO public.links VALUES ('', 'Z7V5upM', 'https://example.com/b', 'ann', '2026-12-25 19:02:44.06309+00', NULL, NULL, NULL, NULL, NULL, NULL, false, NULL, NULL, NULL);
INSERT INTO public.log_cursors VALUES ('redis', 1798225364079738, '099U0aZnjK4I', '-infinity');
INSERT INTO public.recheck_progress VALUES (true, '2026-12-25 20:02:32.245519+00', '-infinity', 0, '-infinity', 0, '', '', 0);
INSERT INTO public.schema_migrations VALUES (1, '0001_links.sql', '2026-12-25 19:02:31.319532+00');
INSERT INTO public.schema_migrations VALUES (2, '0002_api_keys.sql', '2026-12-25 19:02:31.319532+00');
INSERT INTO public.schema_migrations VALUES (3, '0003_link_management.sql', '2026-12-25 19:02:31.319532+00');
INSERT INTO public.schema_migrations VALUES (4, '0004_purge.sql', '2026-12-25 19:02:31.319532+00');
INSERT INTO public.schema_migrations VALUES (5, '0005_clicks.sql', '2026-12-25 19:02:31.319532+00');
INSERT INTO public.schema_migrations VALUES (6, '0006_abuse.sql', '2026-12-25 19:02:31.319532+00');
SELECT pg_catalog.setval('public.blocks_id_seq', 2, true);
SELECT pg_catalog.setval('public.code_counter', 1, true);
SELECT pg_catalog.setval('public.link_history_id_seq', 5, true);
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
ALTER TABLE ONLY public.click_days
    ADD CONSTRAINT click_days_pkey PRIMARY KEY (day, domain, code);
ALTER TABLE ONLY public.click_minutes
    ADD CONSTRAINT click_minutes_pkey PRIMARY KEY (minute, domain, code);
ALTER TABLE ONLY public.click_progress
    ADD CONSTRAINT click_progress_pkey PRIMARY KEY (only_row);
ALTER TABLE ONLY public.click_totals
    ADD CONSTRAINT click_totals_pkey PRIMARY KEY (domain, code);
ALTER TABLE ONLY public.click_writers
    ADD CONSTRAINT click_writers_pkey PRIMARY KEY (writer);
ALTER TABLE ONLY public.code_counter_key
    ADD CONSTRAINT code_counter_key_pkey PRIMARY KEY (only_row);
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
ALTER TABLE ONLY public.links
    ADD CONSTRAINT links_pkey PRIMARY KEY (domain, code);
ALTER TABLE ONLY public.log_cursors
    ADD CONSTRAINT log_cursors_pkey PRIMARY KEY (consumer);
ALTER TABLE ONLY public.purge_cdns
    ADD CONSTRAINT purge_cdns_name_key UNIQUE (name);
ALTER TABLE ONLY public.purge_cdns
    ADD CONSTRAINT purge_cdns_pkey PRIMARY KEY (consumer);
ALTER TABLE ONLY public.purge_queue
    ADD CONSTRAINT purge_queue_pkey PRIMARY KEY (consumer, domain, code);
ALTER TABLE ONLY public.recheck_progress
    ADD CONSTRAINT recheck_progress_pkey PRIMARY KEY (only_row);
ALTER TABLE ONLY public.schema_migrations
    ADD CONSTRAINT schema_migrations_pkey PRIMARY KEY (version);
CREATE INDEX click_log_hits_by_import ON public.click_log_hits USING btree (imported_at);
CREATE INDEX click_log_hits_by_time ON public.click_log_hits USING btree (unix_time);
CREATE INDEX click_totals_top ON public.click_totals USING btree (magnitude);
CREATE INDEX click_totals_top_by_owner ON public.click_totals USING btree (owner, magnitude);
CREATE INDEX idempotency_keys_expiring ON public.idempotency_keys USING btree (expires_at);
CREATE INDEX link_changes_by_link ON public.link_changes USING btree (domain, code, seq) WHERE (kind = ANY (ARRAY['disable'::public.link_change_kind, 'restore'::public.link_change_kind, 'purge'::public.link_change_kind]));
CREATE INDEX link_changes_revocations ON public.link_changes USING btree (seq) WHERE (kind = ANY (ARRAY['disable'::public.link_change_kind, 'restore'::public.link_change_kind]));
CREATE INDEX links_by_host ON public.links USING btree (public.target_host_key(url) COLLATE "C", owner, created_at, code, domain);
CREATE INDEX links_by_owner ON public.links USING btree (owner, created_at, code, domain);
CREATE INDEX links_by_target ON public.links USING btree (public.target_hash(owner, url));
CREATE INDEX links_cleaned ON public.links USING btree (owner, created_at, code, domain) WHERE (url IS NULL);
CREATE INDEX links_disabled ON public.links USING btree (owner, created_at, code, domain) WHERE (disabled_at IS NOT NULL);
CREATE INDEX links_expiring ON public.links USING btree (expires_at) WHERE ((expires_at IS NOT NULL) AND (url IS NOT NULL));
CREATE INDEX purge_queue_in_order ON public.purge_queue USING btree (consumer, urgent DESC, step, due_at);
ALTER TABLE ONLY public.purge_cdns
    ADD CONSTRAINT purge_cdns_consumer_fkey FOREIGN KEY (consumer) REFERENCES public.log_cursors(consumer) ON DELETE CASCADE;
GRANT USAGE ON SCHEMA public TO edgelink_edge;
GRANT SELECT ON TABLE public.link_changes TO edgelink_edge;
GRANT SELECT ON TABLE public.link_log_head TO edgelink_edge;
GRANT SELECT ON TABLE public.link_records TO edgelink_edge;
