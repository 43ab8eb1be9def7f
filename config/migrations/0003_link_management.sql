-- What the service needs to create, find and clean up links.
-- Every index on links is here. A plain link enters three besides the primary key.

-- A host as the index holds it: "www.example.com" is "moc.elpmaxe.www.", so a domain and all its
-- subdomains share a prefix. It is cut short because a URL's host has no limit and an index has one.
CREATE FUNCTION host_key(host text) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN left(reverse(rtrim(host, '.')) || '.', 255);

-- A stored target is always "scheme://host[:port]/...".
CREATE FUNCTION target_host_key(url text) RETURNS text LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN host_key(CASE WHEN starts_with(split_part(url, '/', 3), '[')
                     THEN split_part(split_part(url, '/', 3), ']', 1) || ']'
                     ELSE split_part(split_part(url, '/', 3), ':', 1) END);

-- A target can be too long for an index entry. Compare the URL and the owner as well.
CREATE FUNCTION target_hash(owner text, url text) RETURNS bigint LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN hashtextextended(url, hashtextextended(owner, 0));

CREATE INDEX links_by_owner ON links (owner, created_at, code, domain);
CREATE INDEX links_by_host ON links (target_host_key(url) COLLATE "C", owner, created_at, code, domain);
CREATE INDEX links_by_target ON links (target_hash(owner, url));

CREATE INDEX links_disabled ON links (owner, created_at, code, domain) WHERE disabled_at IS NOT NULL;
CREATE INDEX links_cleaned ON links (owner, created_at, code, domain) WHERE url IS NULL;
CREATE INDEX links_expiring ON links (expires_at) WHERE expires_at IS NOT NULL AND url IS NOT NULL;

-- Who disabled or restored a link, and why. Never pruned.
CREATE TABLE link_history (
    domain text COLLATE "C" NOT NULL,
    code text COLLATE "C" NOT NULL,
    id bigint GENERATED ALWAYS AS IDENTITY,
    action link_change_kind NOT NULL CHECK (action IN ('disable', 'restore')),
    actor text NOT NULL,
    reason text,
    done_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (domain, code, id)
);

-- A row is claimed and given its reply in the transaction that creates the links.
CREATE TABLE idempotency_keys (
    owner text COLLATE "C" NOT NULL,
    key text COLLATE "C" NOT NULL,
    fingerprint text NOT NULL,
    expires_at timestamptz NOT NULL,
    reply_status smallint,
    reply_body text,
    PRIMARY KEY (owner, key)
);

CREATE INDEX idempotency_keys_expiring ON idempotency_keys (expires_at);

-- The shuffled counter. Each step reserves a block of values for one instance.
CREATE SEQUENCE code_counter START 1 INCREMENT 1000;

-- Its row appears when the counter is first used, and tells a changed key.
CREATE TABLE code_counter_key (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    key_check text NOT NULL
);
