// Offers a route as a tool.

#include "purvey_call.h"

static void append_all(guest_list_string_t *list, const char *const *texts) {
    for (; texts && *texts; texts++) *PURVEY_APPEND(*list) = purvey_copy(*texts);
}

void purvey_offer(const purvey_tool *tool, const char *route) {
    purvey_provider_tools_tool_t offered = {.template_ = purvey_copy(route)};
    append_all(&offered.roles, tool->roles);
    for (const purvey_parameter *given = tool->parameters; given && given->name; given++) {
        purvey_provider_tools_parameter_t *parameter = PURVEY_APPEND(offered.parameters);
        parameter->name = purvey_copy(given->name);
        parameter->value_type = given->type;
        parameter->required = given->required;
        purvey_set(&parameter->description, given->description);
        append_all(&parameter->choices, given->choices);
    }
    purvey_provider_tools_offer(&offered);
    purvey_provider_tools_tool_free(&offered);
}
