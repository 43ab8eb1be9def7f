-- Edges load the newest links first, so that a zone that cannot hold all has those.

-- step
-- The cursor is now the last key, a space, and that link's age. Any other cursor starts from the
-- beginning, which is safe for a load that is under way.
CREATE OR REPLACE FUNCTION link_code_page(after text, most integer, OUT keys text, OUT next text)
LANGUAGE plpgsql STABLE SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
SET datestyle = iso AS $$
DECLARE
    last_key text := split_part(after, ' ', 1);
    last_domain text := split_part(last_key, '/', 1);
    last_code text := substr(last_key, length(last_domain) + 2);
    last_created_at timestamptz := nullif(substr(after, length(last_key) + 2), '');
    page text[];
BEGIN
    IF last_created_at IS NULL THEN
        last_created_at := 'infinity';
        last_code := chr(127);
    END IF;
    SELECT array_agg(domain || '/' || code), min(created_at) INTO page, last_created_at
    FROM (SELECT domain, code, created_at FROM edge_links
          WHERE (created_at, code, domain) < (last_created_at, last_code, last_domain)
          ORDER BY created_at DESC, code DESC, domain DESC LIMIT most) newest;
    keys := array_to_string(page, ' ');
    next := page[most] || ' ' || last_created_at;
END
$$;
