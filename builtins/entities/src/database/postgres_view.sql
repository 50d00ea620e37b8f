WITH RECURSIVE
-- pg_depend leaves out all that is built in, so the stored queries are searched as text.
rules AS (
  SELECT oid, ev_action::text FROM pg_rewrite WHERE ev_class = $1::oid AND ev_type = '1'
  UNION
  SELECT r.oid, r.ev_action::text
  FROM rules, regexp_matches(rules.ev_action, ':relid ([1-9][0-9]*)', 'g') AS found, pg_rewrite AS r
  WHERE r.ev_class = found[1]::oid AND r.ev_type = '1'
),
uses AS (
  SELECT DISTINCT found[1] = 'relid' AS is_relation, found[2]::oid AS id
  FROM rules, regexp_matches(ev_action, ':(relid|funcid|opfuncid|aggfnoid|winfnoid) ([1-9][0-9]*)', 'g') AS found
)
SELECT json_build_object(
  -- A materialised view's rows are not what its query gives now.
  'definition', CASE WHEN relkind = 'v' THEN 'CREATE VIEW v AS ' || pg_get_viewdef(v.oid) END,
  'reads', ARRAY(SELECT id::text FROM uses WHERE is_relation AND id <> v.oid),
  'may_read_more', EXISTS (
    SELECT FROM uses JOIN pg_proc AS p ON p.oid = id AND NOT is_relation
    WHERE NOT CASE
      -- Built in. Those that can be told what to read are volatile, or not parallel safe.
      WHEN id < 16384 THEN provolatile <> 'v' AND proparallel = 's'
      ELSE provolatile = 'i' AND EXISTS (
        SELECT FROM pg_depend WHERE classid = 'pg_proc'::regclass AND objid = id AND deptype = 'e'
      )
    END
  )
)
FROM pg_class AS v
WHERE v.oid = $1::oid AND relkind IN ('v', 'm')
