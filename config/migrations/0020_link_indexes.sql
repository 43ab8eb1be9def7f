-- Indexes for finding links.

-- step
-- A link's targets besides its own, in the order of Link::targets().
CREATE FUNCTION other_targets(rules jsonb, expired_url text) RETURNS text[]
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN array_remove(ARRAY(SELECT jsonb_array_elements(rules) ->> 'url') || expired_url, NULL);

-- Their hosts, and every domain above those, each as host_key() spells it.
CREATE FUNCTION other_host_keys(rules jsonb, expired_url text) RETURNS text[]
LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN ARRAY(SELECT DISTINCT left(host, place)
             FROM unnest(other_targets(rules, expired_url)) AS target, target_host_key(target) AS host,
                  generate_series(1, length(host)) AS place
             WHERE substr(host, place, 1) = '.');

-- step
CREATE INDEX CONCURRENTLY links_by_other_host ON links USING gin (other_host_keys(rules, expired_url))
WHERE rules IS NOT NULL OR expired_url IS NOT NULL;

-- step
DROP INDEX CONCURRENTLY links_by_rule_host;

-- step
-- Every link that has expired is here, whether or not it still has its target.
CREATE INDEX CONCURRENTLY links_ending_by_owner ON links (owner, created_at, code, domain)
WHERE expires_at IS NOT NULL OR url IS NULL;

-- step
DROP INDEX CONCURRENTLY links_expiring_by_owner;
