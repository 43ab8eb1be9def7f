-- `edgelink migrate` runs this with every step of a migration, and once more at its end. The setting
-- edgelink.relations lists what the migrations make, since the schema may hold others' tables too.
DO $$
DECLARE
    ours regclass[] := ARRAY(
        SELECT oid FROM pg_class
        WHERE relnamespace = current_schema()::regnamespace AND pg_has_role(relowner, 'USAGE')
          AND coalesce((SELECT relname FROM pg_class WHERE oid = pg_partition_root(pg_class.oid)),
                       relname) = ANY (current_setting('edgelink.relations')::name[]));
    command text;
    unused regclass;
    highest bigint;
BEGIN
    FOR command IN
        WITH given AS (
            SELECT oid::regclass AS relation, relname, grantee, privilege_type AS privilege,
                   CASE WHEN grantee = 0 THEN 'PUBLIC' ELSE grantee::regrole::text END AS name
            FROM pg_class, aclexplode(relacl) WHERE oid = ANY (ours) AND grantee <> relowner),
        -- Some hosts let a role that anyone on the web can use write to every new table. A role
        -- that edgelink itself is connected as was meant to.
        strangers AS (
            SELECT grantee FROM pg_default_acl, aclexplode(defaclacl)
            WHERE defaclobjtype = 'r' AND privilege_type = 'INSERT'
              AND defaclnamespace IN (0, current_schema()::regnamespace)
            EXCEPT SELECT usesysid FROM pg_stat_activity WHERE application_name ~ '^edgelink'),
        -- A role that may write links is a service's, and one that may read the log is an edge's.
        wanted AS (
            SELECT oid::regclass AS relation, grantee, name,
                   unnest(CASE WHEN privilege = 'SELECT' THEN '{SELECT}'
                               WHEN relkind = 'S' THEN '{USAGE,UPDATE}'
                               ELSE '{SELECT,INSERT,UPDATE,DELETE}' END::text[]) AS privilege
            FROM given, pg_class AS made
            WHERE oid = ANY (ours) AND grantee NOT IN (TABLE strangers)
              AND (given.relname = 'links' AND privilege = 'INSERT'
                   OR given.relname = 'link_changes' AND privilege = 'SELECT'
                      AND relkind = 'v' AND made.relname ~ '^edge_'))
        SELECT format('REVOKE ALL ON %s FROM %s', relation, name)
        FROM given WHERE grantee IN (TABLE strangers)
        UNION
        SELECT format('GRANT %s ON %s TO %s', privilege, relation, name) FROM wanted
        WHERE (relation, grantee, privilege) NOT IN (SELECT relation, grantee, privilege FROM given)
    LOOP
        EXECUTE command;
        IF command ~ '^REVOKE ALL ON links ' THEN
            RAISE NOTICE 'edgelink: took back rights that were granted by default: %', command;
        END IF;
    END LOOP;

    -- Logical replication copies rows, but leaves each sequence at its start.
    FOR unused, command IN
        SELECT objid, format('SELECT max(%I) FROM %s', attname, attrelid::regclass)
        FROM pg_depend JOIN pg_sequence ON seqrelid = objid
        JOIN pg_attribute ON attrelid = refobjid AND attnum = refobjsubid
        WHERE refobjid = ANY (ours) AND deptype = 'i' AND pg_sequence_last_value(seqrelid) IS NULL
    LOOP
        EXECUTE command INTO highest;
        PERFORM setval(unused, highest);
    END LOOP;
    -- Nothing says how far the counter of codes had got, so it moves past any likely place.
    IF pg_sequence_last_value('code_counter') IS NULL AND EXISTS (SELECT FROM code_counter_key) THEN
        PERFORM 1 FROM links LIMIT 1;
        PERFORM setval('code_counter', 100000000000) WHERE FOUND;
    END IF;
END
$$;
