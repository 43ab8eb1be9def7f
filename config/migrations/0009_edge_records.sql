-- What edges read about start times, rules, query merging and domains.

-- A line for each rule, as take_rule() in common/link_rules.hpp reads it.
CREATE FUNCTION link_rules_text(rules jsonb) RETURNS text LANGUAGE sql IMMUTABLE STRICT AS $$
    SELECT string_agg(format(E'%s %s %s %s %s\n',
                             translate(rule #>> '{when,os}', '["] ', ''),
                             translate(rule #>> '{when,device}', '["] ', ''),
                             translate(rule #>> '{when,country}', '["] ', ''),
                             translate(rule #>> '{when,language}', '["] ', ''),
                             rule ->> 'url'), '' ORDER BY position)
    FROM jsonb_array_elements(rules) WITH ORDINALITY AS listed (rule, position)
$$;
GRANT EXECUTE ON FUNCTION link_rules_text TO PUBLIC;

-- A link as caches hold it. One that is disabled, erased or cleaned up has no target and no rules.
CREATE VIEW link_records_v2 AS
SELECT domain, code,
       CASE WHEN disabled_at IS NULL THEN coalesce(url, '') ELSE '' END AS target,
       floor(extract(epoch FROM expires_at) * 1000)::bigint AS expires_at_ms,
       cdn_ttl, coalesce(status, 0) AS status, forward_query,
       (forward_query AND replace_query) IS TRUE AS replace_query,
       coalesce(ceil(extract(epoch FROM starts_at) * 1000)::bigint, 0) AS starts_at_ms,
       CASE WHEN disabled_at IS NULL AND url IS NOT NULL THEN link_rules_text(rules) END AS rules,
       revision, edited_at IS NOT NULL AS is_edited
FROM links;

-- `place` counts the keys that were asked for, from 1. If the key is on a Citus worker that cannot
-- be reached, all that follows `is_unreachable` is NULL.
CREATE TYPE found_link_record AS (
    place bigint, is_unreachable boolean, target text, expires_at_ms bigint, cdn_ttl integer,
    status integer, forward_query boolean, replace_query boolean, starts_at_ms bigint, rules text,
    revision integer, is_edited boolean
);

-- A row for each key that has a link. config/citus/functions.sql has the body for Citus.
-- The planner inlines this one, and OFFSET 0 has it probe the index whatever the statistics say.
CREATE FUNCTION find_link_records(domains text[], codes text[])
RETURNS SETOF found_link_record LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT place, false, target, expires_at_ms, cdn_ttl, status, forward_query, replace_query,
           starts_at_ms, rules, revision, is_edited
    FROM unnest(domains, codes) WITH ORDINALITY AS asked (domain, code, place),
         LATERAL (SELECT * FROM link_records_v2
                  WHERE domain = asked.domain AND code = asked.code OFFSET 0) AS found;
END;
GRANT EXECUTE ON FUNCTION find_link_records TO PUBLIC;

-- Release 1.0.0 reads this view, and knows no start time. So a link is missing here until its start.
CREATE OR REPLACE VIEW link_records AS
SELECT domain, code,
       CASE WHEN disabled_at IS NULL THEN coalesce(url, '') ELSE '' END AS target,
       floor(extract(epoch FROM expires_at) * 1000)::bigint AS expires_at_ms,
       cdn_ttl, coalesce(status, 0) AS status, forward_query
FROM links
WHERE starts_at IS NULL OR starts_at <= now() OR disabled_at IS NOT NULL;

-- One row. common/domain_list.hpp has the format.
CREATE VIEW link_domains AS
SELECT coalesce(string_agg(format(E'%s %s %s\n', host, key = '', ignore_case), '' ORDER BY key), '')
       AS list
FROM domains;

-- Whoever could read links for an edge can go on doing so.
DO $$
DECLARE
    reader text;
BEGIN
    FOR reader IN
        SELECT CASE WHEN grantee = 0 THEN 'PUBLIC' ELSE grantee::regrole::text END
        FROM pg_class, aclexplode(relacl)
        WHERE oid = 'link_records'::regclass AND privilege_type = 'SELECT'
    LOOP
        EXECUTE 'GRANT SELECT ON link_records_v2, link_domains TO ' || reader;
    END LOOP;
END
$$;
