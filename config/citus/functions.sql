-- Where a distributed database differs from a plain one, apart from its tables. `edgelink migrate`
-- runs this again after every migration, so each statement must bear repeating.

-- These run on the coordinator alone, so no worker has to be up for this.
SET LOCAL citus.enable_ddl_propagation = off;
-- A function that runs as its owner must not find a caller's temporary tables first.
SELECT set_config('search_path', quote_ident(current_schema()) || ', pg_temp', true);

-- Citus refuses triggers on distributed tables. A row without an owner says that the sums are not
-- exact, so links are counted when they are asked for.
DROP TRIGGER IF EXISTS count_new_links ON links;
DROP TRIGGER IF EXISTS count_changed_link ON links;
DROP TRIGGER IF EXISTS count_removed_link ON links;
INSERT INTO link_counts SELECT NULL, NULL, 0
WHERE NOT EXISTS (SELECT FROM link_counts WHERE owner IS NULL);

-- Citus draws a distributed table's ids with nextval(), which asks for a right of its own.
GRANT USAGE ON link_history_id_seq TO PUBLIC;

-- A transaction that writes to one worker and to plain tables of the coordinator is two commits,
-- and a crash can keep one without the other. Citus uses two-phase commit as soon as a statement
-- writes to a coordinator's table that it knows, even if it changes no row. This is such a table.
CREATE TABLE IF NOT EXISTS two_phase_commit ();

CREATE OR REPLACE FUNCTION require_two_phase_commit() RETURNS trigger LANGUAGE plpgsql
SECURITY DEFINER SET search_path FROM CURRENT AS $$
BEGIN
    DELETE FROM two_phase_commit;
    RETURN NULL;
END
$$;

-- Every write to links inserts here, so this covers idempotency keys too.
CREATE OR REPLACE TRIGGER two_phase_commit AFTER INSERT ON link_outbox
EXECUTE FUNCTION require_two_phase_commit();
CREATE OR REPLACE TRIGGER two_phase_commit AFTER INSERT OR DELETE ON click_journal
EXECUTE FUNCTION require_two_phase_commit();

-- Citus refuses FOR UPDATE across shards. It has updates of several shards take turns instead.
CREATE OR REPLACE FUNCTION lock_links(domains text[], codes text[]) RETURNS void
LANGUAGE plpgsql AS 'BEGIN END';

-- What edges call runs as the owner of the tables, so that their role needs no password on the
-- workers. Each such function checks its caller with this.
CREATE OR REPLACE FUNCTION require_link_reader() RETURNS void LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF NOT has_table_privilege(session_user, 'link_changes', 'SELECT') THEN
        RAISE insufficient_privilege USING MESSAGE = 'permission denied for table link_changes';
    END IF;
END
$$;

-- Reads one shard at a time, so that a worker's failure costs only its own codes. Those come back
-- with no domain. Trying a silent worker takes time, so this session then leaves it alone for 2 s.
CREATE OR REPLACE FUNCTION read_edge_shards(domains text[], codes text[])
RETURNS SETOF edge_links LANGUAGE plpgsql STABLE SECURITY DEFINER
SET search_path FROM CURRENT
SET plan_cache_mode = force_custom_plan
SET citus.node_connection_timeout = '200ms'
SET citus.select_opens_transaction_block = off AS $$
DECLARE
    shard record;
    failed_at text;
    unreachable edge_links;
    -- Until `migrate --distribute` has moved the links, they have no shards.
    has_shards boolean := EXISTS (SELECT FROM pg_dist_partition WHERE logicalrelid = 'links'::regclass);
BEGIN
    PERFORM require_link_reader();
    -- A worker's replica may be further behind than the log head that is read here.
    IF current_setting('citus.use_secondary_nodes') <> 'never' THEN
        RAISE 'edgelink cannot read links with citus.use_secondary_nodes';
    END IF;
    FOR shard IN
        SELECT its_domains, its_codes,
               format('edgelink.worker_%s_failed_at',
                      (SELECT min(groupid) FROM pg_dist_placement WHERE shardid = id)) AS memo
        FROM (SELECT CASE WHEN has_shards THEN get_shard_id_for_distribution_column('links', code) END,
                     array_agg(DISTINCT domain), array_agg(DISTINCT code)
              FROM unnest(domains, codes) AS asked (domain, code) GROUP BY 1)
             AS shards (id, its_domains, its_codes)
    LOOP
        failed_at := nullif(current_setting(shard.memo, true), '');
        IF abs(extract(epoch FROM clock_timestamp()) - coalesce(failed_at::numeric, 0)) > 2 THEN
            BEGIN
                RETURN QUERY SELECT * FROM edge_links
                WHERE code = ANY (shard.its_codes) AND domain = ANY (shard.its_domains);
                CONTINUE;
            EXCEPTION WHEN connection_exception OR operator_intervention OR insufficient_resources THEN
                RAISE LOG 'edgelink cannot read links from a worker: %', SQLERRM;
                PERFORM set_config(shard.memo, extract(epoch FROM clock_timestamp())::text, false);
            END;
        END IF;
        FOREACH unreachable.code IN ARRAY shard.its_codes LOOP
            RETURN NEXT unreachable;
        END LOOP;
    END LOOP;
END
$$;
GRANT EXECUTE ON FUNCTION read_edge_shards TO PUBLIC;

-- The caller's snapshot is taken before any shard is read. So a log head that it reads in the same
-- statement is never newer than these rows.
CREATE OR REPLACE FUNCTION find_edge_links(domains text[], codes text[])
RETURNS SETOF found_edge_link LANGUAGE sql STABLE AS $$
    SELECT place, link.domain IS NULL, target, expires_at_ms, cdn_ttl, status, forward_query,
           replace_query, starts_at_ms, rules, expired_url, forward_path, revision,
           asked.domain || '/' || asked.code
    FROM unnest(domains, codes) WITH ORDINALITY AS asked (domain, code, place)
    JOIN read_edge_shards(domains, codes) AS link
      ON link.code = asked.code AND (link.domain = asked.domain) IS NOT FALSE
$$;

-- A page in the order of all links would take a page from every shard, and drop most of them. So
-- the shards are read one after another. The cursor is a key, a space and the least hash of the
-- shard that is being read. Any other cursor starts from the beginning, so a load that began before
-- the links were distributed still ends. A code with a space, which only a user's own SQL can store
-- and no visitor can ask for, would count as two, so it is left out.
CREATE OR REPLACE FUNCTION link_code_page(after text, most integer, OUT keys text, OUT next text)
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path FROM CURRENT AS $$
DECLARE
    place text := CASE WHEN after ~ '^\S* -?\d+$' THEN after ELSE '' END;
    after_key text := split_part(place, ' ', 1);
    after_domain text := split_part(after_key, '/', 1);
    hash bigint := coalesce(nullif(split_part(place, ' ', 2), '')::bigint, -2147483648);
    shard record;
    command text;
    succeeded boolean := true;
    page text[];
BEGIN
    PERFORM require_link_reader();
    IF most = 0 THEN
        RETURN;
    END IF;
    SELECT shard_name(logicalrelid, shardid) AS name, shardmaxvalue::bigint AS last_hash,
           nodename, nodeport INTO shard
    FROM pg_dist_shard JOIN pg_dist_placement USING (shardid) JOIN pg_dist_node USING (groupid)
    WHERE logicalrelid = 'links'::regclass AND noderole = 'primary'
      AND hash BETWEEN shardminvalue::bigint AND shardmaxvalue::bigint;
    command := format($page$
        SELECT array_to_string(ARRAY(SELECT domain || '/' || code FROM %I.%s
                                     WHERE (domain, code) > (%L, %L) AND code NOT LIKE '%% %%'
                                     ORDER BY domain, code LIMIT %s), ' ')
        $page$, current_schema(), coalesce(shard.name, 'links'), after_domain,
        substr(after_key, length(after_domain) + 2), most);
    IF shard.name IS NULL THEN
        EXECUTE command INTO keys;
    ELSE
        SELECT success, result INTO succeeded, keys
        FROM master_run_on_worker(ARRAY[shard.nodename], ARRAY[shard.nodeport], ARRAY[command], false);
    END IF;
    IF NOT succeeded THEN
        RAISE connection_failure USING MESSAGE = 'a Citus worker did not list its codes: ' || keys;
    END IF;
    page := string_to_array(keys, ' ');
    next := CASE WHEN cardinality(page) = most THEN page[most] || ' ' || hash
                 WHEN shard.last_hash < 2147483647 THEN ' ' || shard.last_hash + 1 END;
END
$$;

CREATE OR REPLACE FUNCTION edge_link_page(after text, most integer)
RETURNS SETOF paged_edge_link LANGUAGE sql STABLE AS $$
    SELECT link.* FROM link_code_page(after, most) AS page, listed_link_page(page.keys, page.next) AS link
$$;
