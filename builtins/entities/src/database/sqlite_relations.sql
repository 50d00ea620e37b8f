WITH listed AS MATERIALIZED (
  SELECT name, type, ncol FROM pragma_table_list WHERE schema = 'main'
),
-- Only its module can tell a virtual table's columns, and which tables are its shadows.
-- Without the module, any table named NAME_SUFFIX may be one.
unknown AS MATERIALIZED (
  SELECT name || '_' AS prefix FROM listed WHERE type = 'virtual' AND ncol = 0
)
SELECT json_group_array(json_object(
  'id', lower(name),
  'schema', 'main',
  'name', name,
  'is_on_path', json('true'),
  'kind', CASE
    WHEN type NOT IN ('table', 'view') OR name LIKE 'sqlite\_%' ESCAPE '\' THEN 'other'
    WHEN EXISTS (
      SELECT 1 FROM unknown WHERE substr(name, 1, length(prefix)) = prefix COLLATE NOCASE
    ) THEN 'other'
    ELSE type
  END
))
FROM (SELECT * FROM listed ORDER BY name)
