-- What edges read about fallbacks, forwarded paths, splits and domains' aliases.

-- step
DROP VIEW link_records;

-- Edges that read link_records_v2 know no `percent`, and would send everyone to such a rule's target.
CREATE OR REPLACE FUNCTION link_rules_text(rules jsonb) RETURNS text LANGUAGE sql IMMUTABLE STRICT AS $$
    SELECT string_agg(format(E'%s %s %s %s %s\n',
                             translate(rule #>> '{when,os}', '["] ', ''),
                             translate(rule #>> '{when,device}', '["] ', ''),
                             translate(rule #>> '{when,country}', '["] ', ''),
                             translate(rule #>> '{when,language}', '["] ', ''),
                             rule ->> 'url'), '' ORDER BY position)
    FROM jsonb_array_elements(rules) WITH ORDINALITY AS listed (rule, position)
    WHERE rule #>> '{when,percent}' IS NULL
$$;

-- A line for each rule, as take_rule() in common/link_rules.hpp reads it.
CREATE FUNCTION edge_rules_text(rules jsonb) RETURNS text LANGUAGE sql IMMUTABLE STRICT AS $$
    SELECT string_agg(format(E'%s %s %s %s %s %s\n',
                             translate(rule #>> '{when,os}', '["] ', ''),
                             translate(rule #>> '{when,device}', '["] ', ''),
                             translate(rule #>> '{when,country}', '["] ', ''),
                             translate(rule #>> '{when,language}', '["] ', ''),
                             rule #>> '{when,percent}', rule ->> 'url'), '' ORDER BY position)
    FROM jsonb_array_elements(rules) WITH ORDINALITY AS listed (rule, position)
$$;
GRANT EXECUTE ON FUNCTION edge_rules_text TO PUBLIC;

-- step
-- A link as caches hold it. One that is disabled or erased has no target, rules, expiry or fallback.
-- One that was cleaned up has no target or rules, and keeps the expiry that tells it from those.
CREATE VIEW edge_links AS
SELECT domain, code,
       CASE WHEN disabled_at IS NULL THEN coalesce(url, '') ELSE '' END AS target,
       CASE WHEN disabled_at IS NULL THEN floor(extract(epoch FROM expires_at) * 1000)::bigint END
           AS expires_at_ms,
       cdn_ttl, coalesce(status, 0) AS status, forward_query,
       (forward_query AND replace_query) IS TRUE AS replace_query,
       coalesce(ceil(extract(epoch FROM starts_at) * 1000)::bigint, 0) AS starts_at_ms,
       CASE WHEN disabled_at IS NULL AND url IS NOT NULL THEN edge_rules_text(rules) END AS rules,
       CASE WHEN disabled_at IS NULL AND expires_at IS NOT NULL THEN expired_url END AS expired_url,
       forward_path, revision, created_at
FROM links;

-- `place` counts the keys that were asked for, from 1. If the key is on a Citus worker that cannot
-- be reached, the link's own columns are NULL.
CREATE TYPE found_edge_link AS (
    place bigint, is_unreachable boolean, target text, expires_at_ms bigint, cdn_ttl integer,
    status integer, forward_query boolean, replace_query boolean, starts_at_ms bigint, rules text,
    expired_url text, forward_path boolean, revision integer, link_key text
);

-- A row for each key that has a link. config/citus/functions.sql has the body for Citus.
-- The planner inlines this one, and OFFSET 0 has it probe the index whatever the statistics say.
CREATE FUNCTION find_edge_links(domains text[], codes text[])
RETURNS SETOF found_edge_link LANGUAGE sql STABLE
BEGIN ATOMIC
    SELECT place, false, target, expires_at_ms, cdn_ttl, status, forward_query, replace_query,
           starts_at_ms, rules, expired_url, forward_path, revision,
           asked.domain || '/' || asked.code
    FROM unnest(domains, codes) WITH ORDINALITY AS asked (domain, code, place),
         LATERAL (SELECT * FROM edge_links
                  WHERE domain = asked.domain AND code = asked.code OFFSET 0) AS found;
END;
GRANT EXECUTE ON FUNCTION find_edge_links TO PUBLIC;

-- step
-- One row. common/domain_list.hpp has the format.
CREATE VIEW edge_domains AS
SELECT coalesce((SELECT string_agg(format(E'%s %s %s %s %s %s\n', host, key, ignore_case, root_url,
                                          not_found_url, expired_url), '' ORDER BY key)
                 FROM domains), '')
       || coalesce((SELECT string_agg(format(E'%s %s\n', host, domain), '' ORDER BY host)
                    FROM domain_aliases), '') AS list;

-- Few polls want the list. A subquery would be set up for each of them, and a function is not.
CREATE FUNCTION edge_domain_list() RETURNS text LANGUAGE sql STABLE
RETURN (SELECT list FROM edge_domains);
GRANT EXECUTE ON FUNCTION edge_domain_list TO PUBLIC;
