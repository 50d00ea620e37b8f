-- Of the names that a statement may call ($1), has after a dot ($2) or may read ($3), one
-- that it must not.
SELECT proname::text, true AS is_function
FROM pg_catalog.pg_proc AS p
WHERE proname = ANY ($1::name[] || $2::name[])
  -- `x.f` calls `f(x)`, if there is such a function on the search path.
  AND (
    proname = ANY ($1::name[])
    OR 1 BETWEEN pronargs - pronargdefaults AND pronargs AND pg_catalog.pg_function_is_visible(p.oid)
  )
  -- SQL cannot call these.
  AND prorettype <> 'trigger'::regtype
  AND 'internal'::regtype <> ALL (proargtypes)
  AND (
    -- PostgreSQL requires this label of any function with a side effect.
    provolatile = 'v'
    -- Compiled code that touches the session, or that can be told what to read or run, as
    -- table_to_xml and crosstab can. Objects below 16384 are built in.
    OR provolatile = 's'
      AND prolang IN (SELECT oid FROM pg_catalog.pg_language WHERE lanname IN ('internal', 'c'))
      AND (proparallel <> 's' OR proretset AND p.oid >= 16384)
  )
  AND NOT (
    p.oid < 16384
    AND proname IN (
      'age', 'clock_timestamp', 'current_schema', 'current_schemas', 'gen_random_uuid',
      'pg_backend_pid', 'pg_get_viewdef', 'random'
    )
  )
UNION ALL
-- The catalogs that PostgreSQL keeps from the public hold passwords; pg_stats has samples of them.
SELECT relname::text, false
FROM pg_catalog.pg_class AS c
WHERE relname = ANY ($3::name[])
  AND c.oid < 16384
  AND relkind IN ('r', 'v', 't')
  AND (relname = 'pg_stats' OR NOT pg_catalog.has_table_privilege('public', c.oid, 'SELECT'))
LIMIT 1
