#include "purvey_call.h"

static void free_table(void *table) {
    purvey_provider_sql_table_free(table);
    free(table);
}

const purvey_table *purvey_query(purvey_call *call, const char *database, const char *statement,
                                 purvey_value *parameters, size_t count) {
    guest_string_t name = purvey_view(database), text = purvey_view(statement), error;
    purvey_provider_sql_list_value_t bound = {parameters, count};
    purvey_table *table = purvey_resize(NULL, sizeof *table);
    if (purvey_provider_sql_query(&name, &text, &bound, table, &error)) {
        return purvey_lend(call, table, free_table);
    }
    free(table);
    purvey_fail(call, "%s", purvey_take(call, &error));
    return NULL;
}

purvey_value purvey_sql_integer(int64_t integer) {
    return (purvey_value){PURVEY_PROVIDER_SQL_VALUE_INTEGER, {.integer = integer}};
}

purvey_value purvey_sql_text(const char *text) {
    return (purvey_value){PURVEY_PROVIDER_SQL_VALUE_TEXT, {.text = purvey_view(text)}};
}
