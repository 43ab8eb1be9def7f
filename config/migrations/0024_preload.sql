-- Edges load the newest links first, so that a zone that cannot hold all has those.

-- step
-- A page's cursor is its last key, a space, and when that link was made. Any other cursor starts from
-- the beginning, which is safe for a load that is under way.
CREATE FUNCTION link_page_cursor(link_key text, created_at timestamptz) RETURNS text
LANGUAGE sql STABLE RETURN link_key || ' ' || (to_json(created_at) #>> '{}');
GRANT EXECUTE ON FUNCTION link_page_cursor TO PUBLIC;

CREATE FUNCTION link_page_start(after text, OUT created_at timestamptz, OUT code text, OUT domain text)
LANGUAGE sql STABLE AS $$
    SELECT coalesce(part[3], 'infinity')::timestamptz, coalesce(part[2], chr(127)), coalesce(part[1], '')
    FROM regexp_match(after, '^([^/]*)/(.*) (\S+T\S+(?: BC)?|-?infinity)$') AS part
$$;
GRANT EXECUTE ON FUNCTION link_page_start TO PUBLIC;

-- Keys alone, which the index has.
CREATE OR REPLACE FUNCTION link_code_page(after text, most integer, OUT keys text, OUT next text)
LANGUAGE plpgsql STABLE SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
DECLARE
    start record := link_page_start(after);
    page text[];
    oldest timestamptz;
BEGIN
    SELECT array_agg(domain || '/' || code), min(created_at) INTO page, oldest
    FROM (SELECT domain, code, created_at FROM edge_links
          WHERE (created_at, code, domain) < (start.created_at, start.code, start.domain)
          ORDER BY created_at DESC, code DESC, domain DESC LIMIT most) newest;
    keys := array_to_string(page, ' ');
    next := link_page_cursor(page[most], oldest);
END
$$;

-- Some row of a page has the cursor as `next`, unless the page is the last.
CREATE TYPE paged_edge_link AS (
    link_key text, next text, is_unreachable boolean, target text, expires_at_ms bigint,
    cdn_ttl integer, status integer, forward_query boolean, replace_query boolean,
    starts_at_ms bigint, rules text, expired_url text, forward_path boolean
);

-- The same page with whole links. Reading them in order costs a fifth of what looking each up does.
CREATE FUNCTION edge_link_page(after text, most integer) RETURNS SETOF paged_edge_link
LANGUAGE plpgsql STABLE SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
DECLARE
    start record := link_page_start(after);
BEGIN
    RETURN QUERY
    SELECT domain || '/' || code,
           CASE WHEN row_number() OVER (ROWS CURRENT ROW) = most
                THEN link_page_cursor(domain || '/' || code, created_at) END,
           false, target, expires_at_ms, cdn_ttl, status, forward_query, replace_query,
           starts_at_ms, rules, expired_url, forward_path
    FROM (SELECT domain, code, created_at, target, expires_at_ms, cdn_ttl, status, forward_query,
                 replace_query, starts_at_ms, rules, expired_url, forward_path
          FROM edge_links
          WHERE (created_at, code, domain) < (start.created_at, start.code, start.domain)
          ORDER BY created_at DESC, code DESC, domain DESC LIMIT most) newest;
END
$$;
GRANT EXECUTE ON FUNCTION edge_link_page TO PUBLIC;

-- The page for a list of keys, with spaces between them. It has a row even if none has a link.
CREATE FUNCTION listed_link_page(keys text, next text) RETURNS SETOF paged_edge_link
LANGUAGE sql STABLE SET jit = off AS $$
    SELECT link_key, next, is_unreachable, target, expires_at_ms, cdn_ttl, status, forward_query,
           replace_query, starts_at_ms, rules, expired_url, forward_path
    FROM (SELECT array_agg(split_part(listed, '/', 1)) AS domains,
                 array_agg(substr(listed, strpos(listed, '/') + 1)) AS codes
          FROM string_to_table(keys, ' ') AS listed) asked
    LEFT JOIN find_edge_links(domains, codes) ON true
$$;
GRANT EXECUTE ON FUNCTION listed_link_page TO PUBLIC;
