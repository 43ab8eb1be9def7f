-- What an edge reads to load its filter of known codes.

-- One page of all links' keys: up to `most` of them, each as "domain/code", with spaces between.
-- `after` is '' for the first page, and then the last page's `next`, which is NULL at the end.
-- Edges treat that cursor as opaque text of up to 1,000 bytes.
--
-- The page is one value because a row for each key would cost more to send than to find. The
-- settings keep the plan on the primary key, whatever the statistics of a fast-growing table say.
CREATE FUNCTION link_code_page(after text, most integer, OUT keys text, OUT next text)
LANGUAGE plpgsql STABLE SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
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
GRANT EXECUTE ON FUNCTION link_code_page TO PUBLIC;
