-- Fallbacks, forwarded paths, domains' aliases and owners, and a kind of change for each event.

-- step
-- edit: a link's answer has changed.  domains: the list of domains has, and the change names no link.
ALTER TYPE link_change_kind ADD VALUE 'edit';
ALTER TYPE link_change_kind ADD VALUE 'domains';

-- step
ALTER TABLE links
    ADD expired_url text,  -- where it leads once it has expired
    ADD forward_path boolean NOT NULL DEFAULT false;

-- step
-- Where the bare name, an unknown code and an expired link lead.
ALTER TABLE domains
    ADD root_url text,
    ADD not_found_url text,
    ADD expired_url text,
    ADD owners text[];  -- who may make links on it, apart from admins; NULL for everyone

-- Other names under which a domain's links are served.
CREATE TABLE domain_aliases (
    host text COLLATE "C" PRIMARY KEY,
    domain text COLLATE "C" NOT NULL REFERENCES domains (key) ON DELETE CASCADE
);
