-- The server's own catalogs are left out, unless $1 names them.
SELECT coalesce(json_agg(relation ORDER BY name, schema), '[]')
FROM (
  SELECT
    c.oid::text AS id,
    n.nspname AS schema,
    c.relname AS name,
    pg_table_is_visible(c.oid) AS is_on_path,
    CASE
      WHEN is_system
        OR NOT (has_schema_privilege(n.oid, 'USAGE') AND has_any_column_privilege(c.oid, 'SELECT'))
        OR c.oid IN (SELECT inhrelid FROM pg_inherits)
        OR c.relkind = 'f'
        THEN 'other'
      WHEN c.relkind IN ('r', 'p') THEN 'table'
      -- An extension's view, such as pg_stat_statements, shows what no rule covers.
      WHEN EXISTS (
        SELECT FROM pg_depend
        WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e'
      ) THEN 'other'
      ELSE 'view'
    END AS kind
  FROM pg_class AS c
  JOIN pg_namespace AS n ON n.oid = c.relnamespace,
  LATERAL (SELECT n.nspname ~ '^(pg_|information_schema$)' AS is_system) AS _
  WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f')
    AND (
      NOT is_system
      OR ARRAY[c.relname::text, n.nspname || '.' || c.relname]
        && ARRAY(SELECT json_array_elements_text($1::json))
    )
) AS relation
