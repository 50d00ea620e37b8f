WITH keys AS NOT MATERIALIZED (
  SELECT
    k.conrelid, k.confrelid, k.contype, k.conname,
    ARRAY(
      SELECT attname FROM pg_attribute
      WHERE attrelid = k.conrelid AND attnum = ANY (k.conkey)
      ORDER BY array_position(k.conkey, attnum)
    ) AS columns,
    ARRAY(
      SELECT attname FROM pg_attribute
      WHERE attrelid = k.confrelid AND attnum = ANY (k.confkey)
      ORDER BY array_position(k.confkey, attnum)
    ) AS target_columns
  FROM pg_constraint AS k
)
SELECT json_build_object(
  'id', t.oid::text,
  'has_unique_key', t.relkind = 'p' OR NOT t.relhassubclass,
  'comment', obj_description(t.oid, 'pg_class'),
  'has_rowid', false,
  'ancestors', ARRAY(
    WITH RECURSIVE ancestors (id) AS (
      SELECT inhparent FROM pg_inherits WHERE inhrelid = t.oid
      UNION
      SELECT inhparent FROM pg_inherits JOIN ancestors ON inhrelid = id
    )
    SELECT id::text FROM ancestors
  ),
  'has_children', t.relhassubclass,
  'has_row_security', t.relrowsecurity,
  'columns', ARRAY(
    SELECT json_build_object(
      'name', a.attname,
      'sql_type', format_type(a.atttypid, a.atttypmod),
      'kind', CASE
        WHEN y.typname = 'bytea' THEN 'binary'
        WHEN y.typcategory = 'D' THEN 'time'
        WHEN y.typcategory IN ('A', 'C') OR y.typname IN ('json', 'jsonb') THEN 'structured'
        ELSE 'plain'
      END,
      'family', family,
      'class', CASE
        WHEN family IN ('opaque', 'incomparable') THEN NULL
        WHEN y.typname IN ('int2', 'int4', 'int8') THEN 'integer'
        WHEN y.typname IN ('text', 'varchar') THEN 'text ' || a.attcollation
        ELSE y.oid || ' ' || a.attcollation
      END,
      'takes_any_text', y.typcategory = 'S',
      'nullable', NOT a.attnotnull,
      'comment', col_description(t.oid, a.attnum),
      'values', ARRAY(
        SELECT enumlabel FROM pg_enum WHERE enumtypid IN (y.oid, y.typelem) ORDER BY enumsortorder
      )
    )
    FROM pg_attribute AS a
    JOIN pg_type AS declared ON declared.oid = a.atttypid
    JOIN pg_type AS y ON y.oid = coalesce(nullif(declared.typbasetype, 0), declared.oid),
    LATERAL (
      SELECT CASE
        WHEN y.typcategory IN ('C', 'G') OR y.typname ~ '^_?(json|jsonpath|point|xml)$'
          THEN 'incomparable'
        WHEN t.relkind IN ('v', 'f') OR a.attgenerated = 'v' THEN 'opaque'
        WHEN y.typname IN ('int2', 'int4', 'int8', 'numeric', 'float4', 'float8') THEN 'number'
        WHEN y.typname = 'bool' THEN 'boolean'
        WHEN y.typname IN ('date', 'timestamp', 'timestamptz') THEN 'time'
        WHEN y.typname IN ('text', 'varchar', 'bpchar', 'citext', 'uuid') OR y.typtype = 'e'
          THEN 'text'
        ELSE 'opaque'
      END AS family
    ) AS _
    WHERE a.attrelid = t.oid
      AND a.attnum > 0
      AND NOT a.attisdropped
      AND has_column_privilege(t.oid, a.attnum, 'SELECT')
    ORDER BY a.attnum
  ),
  'primary_key', coalesce((SELECT columns FROM keys WHERE conrelid = t.oid AND contype = 'p'), '{}'),
  'foreign_keys', ARRAY(
    SELECT json_build_object(
      'columns', f.columns,
      'target', f.confrelid::text,
      'target_columns', f.target_columns,
      'target_primary_key',
      coalesce((SELECT columns FROM keys WHERE conrelid = f.confrelid AND contype = 'p'), '{}')
    )
    FROM keys AS f
    -- Many schemas declare a partitioned table's foreign keys on its partitions.
    WHERE f.contype = 'f' AND f.conrelid = ANY (ARRAY(
      WITH RECURSIVE parts (id) AS (
        SELECT t.oid
        UNION
        SELECT inhrelid FROM pg_inherits JOIN parts ON inhparent = id WHERE t.relkind = 'p'
      )
      TABLE parts
    ))
    GROUP BY f.columns, f.confrelid, f.target_columns
    ORDER BY min(f.conname::text COLLATE "C")
  )
)
FROM pg_class AS t
WHERE t.oid = ANY ($1::oid[])
