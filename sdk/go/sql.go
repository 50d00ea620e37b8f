package purvey

import (
	"errors"
	"fmt"

	sql "purvey/wit/imports/purvey_provider_sql"
)

// Query runs one read-only statement on a database in the plugin's allow.databases, with
// parameters bound to $1, $2 and so on. Values are nil, bool, int64, float64, string or []byte.
func Query(database, statement string, parameters ...any) ([]map[string]any, error) {
	bound := make([]sql.Value, len(parameters))
	for i, parameter := range parameters {
		var err error
		if bound[i], err = lowerValue(parameter); err != nil {
			return nil, err
		}
	}
	result := sql.Query(database, statement, bound)
	if result.IsErr() {
		return nil, errors.New(result.Err())
	}
	table := result.Ok()
	rows := make([]map[string]any, len(table.Rows))
	for i, values := range table.Rows {
		rows[i] = make(map[string]any, len(values))
		for column, value := range values {
			rows[i][table.Columns[column]] = liftValue(value)
		}
	}
	return rows, nil
}

func lowerValue(value any) (sql.Value, error) {
	switch value := value.(type) {
	case nil:
		return sql.MakeValueNull(), nil
	case bool:
		return sql.MakeValueBoolean(value), nil
	case int:
		return sql.MakeValueInteger(int64(value)), nil
	case int64:
		return sql.MakeValueInteger(value), nil
	case float64:
		return sql.MakeValueReal(value), nil
	case string:
		return sql.MakeValueText(value), nil
	case []byte:
		return sql.MakeValueBlob(value), nil
	default:
		return sql.Value{}, fmt.Errorf("%T is not an SQL value", value)
	}
}

func liftValue(value sql.Value) any {
	switch value.Tag() {
	case sql.Value_Boolean:
		return value.Boolean()
	case sql.Value_Integer:
		return value.Integer()
	case sql.Value_Real:
		return value.Real()
	case sql.Value_Text:
		return value.Text()
	case sql.Value_Blob:
		return value.Blob()
	default:
		return nil
	}
}
