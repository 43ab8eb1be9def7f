-- What a transaction that makes links checks before it commits, and stored replies without targets.

-- step
ALTER TABLE domain_aliases ADD base_url text NOT NULL;  -- what links under this name start with

-- A transaction that makes links shares this lock until it commits. Removing a domain, or changing
-- how it treats case, takes the lock alone. Domains share 256 locks, so that one import cannot fill
-- PostgreSQL's lock table.
CREATE FUNCTION domain_lock(key text) RETURNS bigint LANGUAGE sql IMMUTABLE
RETURN (hashtext('edgelink domain')::bigint << 32) + (hashtext(key) & 255);

-- Fails unless edges would find these new links. An item of `codes` may hold several codes.
CREATE FUNCTION require_domains(keys text[], codes text[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    fault text;
BEGIN
    PERFORM pg_advisory_xact_lock_shared(id)
    FROM (SELECT DISTINCT domain_lock(key) AS id FROM unnest(keys) AS key ORDER BY 1) AS locks;
    -- A statement of its own, so that it sees a change that it has waited for. The default domain
    -- exists even before a service has written its row.
    SELECT CASE WHEN host IS NULL THEN named.key || ' is not a short domain'
                ELSE host || ' ignores case, so a code cannot have capitals' END
    INTO fault
    FROM (SELECT key, bool_or(code COLLATE "C" <> lower(code COLLATE "C")) AS has_capitals
          FROM unnest(keys, codes) AS link (key, code) GROUP BY key) AS named
    LEFT JOIN LATERAL (SELECT * FROM domains WHERE key = named.key LIMIT 1) AS listed ON true
    WHERE host IS NULL AND named.key <> '' OR ignore_case AND has_capitals;
    IF FOUND THEN
        RAISE USING ERRCODE = 'EL001', MESSAGE = fault;
    END IF;
END
$$;

-- The same for API keys: revoking one takes its lock alone, so no link of its commits afterwards.
CREATE FUNCTION api_key_lock(id text) RETURNS bigint LANGUAGE sql IMMUTABLE
RETURN (hashtext('edgelink API key')::bigint << 32) + (hashtext(id) & 255);

CREATE FUNCTION require_api_keys(ids text[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_advisory_xact_lock_shared(api_key_lock(id)) FROM unnest(ids) AS id;
    IF EXISTS (SELECT FROM unnest(ids) AS named
               WHERE (SELECT revoked_at FROM api_keys WHERE id = named) IS NOT NULL) THEN
        RAISE USING ERRCODE = 'EL002', MESSAGE = 'the API key has been revoked';
    END IF;
END
$$;

-- step
-- Changing the type to itself rewrites nothing, and drops the column's sample in pg_stats.
ALTER TABLE idempotency_keys ALTER reply_body TYPE text, ALTER reply_body SET STATISTICS 0;

CREATE FUNCTION link_stub(link json) RETURNS json LANGUAGE sql STABLE
RETURN json_build_object('domain', link -> 'domain', 'code', link -> 'code', 'state', link -> 'state',
                         'revision', coalesce(link -> 'revision', '1'), 'edited_at', link -> 'edited_at');

-- step
CREATE INDEX CONCURRENTLY whole_replies ON idempotency_keys (expires_at)
WHERE strpos(reply_body, '"short_url":') > 0;

-- step: repeat
-- A refusal may quote a field's name with a NUL in it, which PostgreSQL cannot read as JSON.
UPDATE idempotency_keys SET reply_body = (
    SELECT CASE WHEN body -> 'results' IS NULL THEN link_stub(body) ELSE json_build_object('results', (
        SELECT json_agg(CASE WHEN item -> 'link' IS NULL THEN item ELSE json_build_object(
                            'status', item -> 'status', 'link', link_stub(item -> 'link')) END
                        ORDER BY place)
        FROM json_array_elements(body -> 'results') WITH ORDINALITY AS result (item, place))) END
    FROM (SELECT replace(reply_body, '\u0000', '\ufffd')::json AS body OFFSET 0) AS stored)
WHERE ctid = ANY (ARRAY(SELECT ctid FROM idempotency_keys WHERE strpos(reply_body, '"short_url":') > 0
                        ORDER BY expires_at LIMIT 500));

-- step
DROP INDEX CONCURRENTLY whole_replies;

-- step
DROP FUNCTION link_stub;
