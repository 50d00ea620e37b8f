WITH RECURSIVE uses (class, id) AS (
  SELECT 'pg_class'::regclass::oid, $1::oid
  UNION
  SELECT d.refclassid, d.refobjid
  FROM uses
  JOIN pg_rewrite AS r ON uses.class = 'pg_class'::regclass AND r.ev_class = uses.id
  JOIN pg_depend AS d ON d.classid = 'pg_rewrite'::regclass AND d.objid = r.oid
  WHERE r.ev_type = '1'
)
SELECT json_build_object(
  -- A materialised view's rows are not what its query gives now.
  'definition', CASE WHEN relkind = 'v' THEN 'CREATE VIEW v AS ' || pg_get_viewdef(v.oid) END,
  'reads', ARRAY(SELECT id::text FROM uses WHERE class = 'pg_class'::regclass AND id <> v.oid),
  'may_read_more', EXISTS (
    SELECT FROM uses
    WHERE class IN ('pg_proc'::regclass, 'pg_operator'::regclass)
      AND NOT EXISTS (SELECT FROM pg_depend WHERE (classid, objid, deptype) = (class, id, 'e'))
  )
)
FROM pg_class AS v
WHERE v.oid = $1::oid AND relkind IN ('v', 'm')
