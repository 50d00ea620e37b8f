WITH RECURSIVE
-- The table, and those that have all of its rows.
ancestors (id) AS (
  SELECT $1::oid
  UNION
  SELECT inhparent FROM pg_inherits JOIN ancestors ON inhrelid = id
),
descendants (id) AS (
  SELECT inhrelid FROM pg_inherits WHERE inhparent = $1::oid
  UNION
  SELECT inhrelid FROM pg_inherits JOIN descendants ON inhparent = id
),
-- Each descendant with every table that shows its rows. A table may have several parents.
readers (descendant, id) AS (
  SELECT id, id FROM descendants
  UNION
  SELECT descendant, inhparent FROM pg_inherits JOIN readers ON inhrelid = id
)
SELECT json_build_object('table', id::text, 'table_oids', array_agg(descendant::bigint))
FROM readers
WHERE id NOT IN (SELECT id FROM ancestors)
  AND id::text IN (SELECT json_array_elements_text($2::json))
GROUP BY id
