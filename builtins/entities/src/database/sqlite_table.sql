-- json() keeps a subquery's result from being nested as a string.
SELECT json_object(
  'id', lower(t.name),
  'has_unique_key', json('true'),
  'has_rowid', json(iif(t.type = 'view' OR t.wr, 'false', 'true')),
  'ancestors', json_array(),
  'has_children', json('false'),
  'has_row_security', json('false'),
  'columns', json((
    SELECT json_group_array(json(json_object(
      'name', c.name,
      'sql_type', c.type,
      -- Only a column with text affinity never holds a number.
      'kind', CASE
        WHEN c.type LIKE '%int%' THEN 'untyped'
        WHEN c.type LIKE '%char%' OR c.type LIKE '%clob%' OR c.type LIKE '%text%' THEN 'plain'
        ELSE 'untyped'
      END,
      -- A view's columns and virtual ones are computed as they are read, which may fail.
      'family', iif(t.type = 'table' AND c.hidden <> 2, 'any', 'opaque'),
      -- No pragma gives a column's collation.
      'class', CASE
        WHEN t.type = 'table' AND c.hidden <> 2 AND (c.type LIKE '%int%' OR s.sql NOT LIKE '%collate%')
          THEN 'binary'
      END,
      -- A primary key may hold NULL, unless it is the row id, which has no index.
      'nullable', json(iif(
        c."notnull" OR c.pk AND 'pk' NOT IN (SELECT origin FROM pragma_index_list(t.name)),
        'false',
        'true'
      ))
    )) ORDER BY c.cid)
    FROM pragma_table_xinfo(t.name) AS c
    -- The control columns of a virtual table.
    WHERE c.hidden <> 1
  )),
  'primary_key', json((
    SELECT json_group_array(c.name ORDER BY c.pk) FROM pragma_table_info(t.name) AS c WHERE c.pk
  )),
  'foreign_keys', json((
    SELECT json_group_array(json(description))
    FROM (
      SELECT json_object(
        'columns', json(json_group_array(f."from" ORDER BY f.seq)),
        'target', lower(f."table"),
        'target_columns',
        json(json_group_array(f."to" ORDER BY f.seq) FILTER (WHERE f."to" IS NOT NULL)),
        'target_primary_key', json((
          SELECT json_group_array(c.name ORDER BY c.pk)
          FROM pragma_table_info(f."table") AS c
          WHERE c.pk
        ))
      ) AS description
      FROM pragma_foreign_key_list(t.name) AS f
      GROUP BY f.id
    )
  ))
)
FROM pragma_table_list($1) AS t
LEFT JOIN sqlite_schema AS s ON s.name = t.name AND s.type = 'table'
WHERE t.schema = 'main'
