-- Shlink's and YOURLS's APIs give the number of links with every page, and counting millions of
-- rows takes too long. So the number is kept here: it is the sum of an owner's rows, without the
-- links that Shlink's API has deleted.
--
-- Writers only append, so none waits for another. A job merges the rows. Triggers do the appending,
-- which keeps the sums right whoever writes: an import, an older service or an operator's SQL.
CREATE TABLE link_counts (
    owner text COLLATE "C",
    domain text COLLATE "C",
    links bigint NOT NULL
);

-- Counting the links that exist would hold this migration's locks for as long as it took. A row
-- without an owner asks the job to do it, and until then the sums are not used.
INSERT INTO link_counts SELECT NULL, NULL, 0 WHERE EXISTS (SELECT FROM links);

CREATE FUNCTION count_new_links() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO link_counts
    SELECT owner, domain, count(*) FROM new_links WHERE deleted_at IS NULL GROUP BY owner, domain;
    RETURN NULL;
END
$$;

CREATE TRIGGER count_new_links AFTER INSERT ON links REFERENCING NEW TABLE AS new_links
FOR EACH STATEMENT EXECUTE FUNCTION count_new_links();

CREATE FUNCTION count_changed_link() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO link_counts
    SELECT OLD.owner, OLD.domain, -1 WHERE OLD.deleted_at IS NULL UNION ALL
    SELECT NEW.owner, NEW.domain, 1 WHERE TG_OP = 'UPDATE' AND NEW.deleted_at IS NULL;
    RETURN NULL;
END
$$;

CREATE TRIGGER count_changed_link AFTER UPDATE OF owner, deleted_at ON links FOR EACH ROW
WHEN (OLD.owner <> NEW.owner OR (OLD.deleted_at IS NULL) <> (NEW.deleted_at IS NULL))
EXECUTE FUNCTION count_changed_link();

CREATE TRIGGER count_removed_link AFTER DELETE ON links FOR EACH ROW
EXECUTE FUNCTION count_changed_link();
