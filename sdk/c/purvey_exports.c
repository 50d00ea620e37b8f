// The contract's exports, served from `purvey_routes`.

#include <string.h>

#include "purvey_call.h"

const char *purvey_route_name(const purvey_route *route) {
    return route->name ? route->name : route->uri;
}

bool purvey_is_template(const purvey_route *route) { return strchr(route->uri, '{') != NULL; }

static const purvey_route *find(const purvey_provider_types_request_t *request) {
    for (const purvey_route *route = purvey_routes; route->uri; route++) {
        bool matches = purvey_is_template(route)
                           ? request->template_.is_some &&
                                 purvey_equals(request->template_.val, purvey_route_name(route))
                           : purvey_equals(request->uri, route->uri);
        if (matches) return route;
    }
    return NULL;
}

static void add_to_catalog(purvey_call *call, const purvey_route *route) {
    call->route = route;
    if (!purvey_is_template(route)) {
        if (route->tool) purvey_fail(call, "%s: only a template can be a tool", route->uri);
        purvey_resource *resource = purvey_list(call, route->uri, purvey_route_name(route));
        purvey_set(&resource->title, route->title);
        purvey_set(&resource->description, route->description);
        return;
    }
    purvey_provider_types_resource_template_t *family = PURVEY_APPEND(call->catalog.templates);
    family->uri_template = purvey_copy(route->uri);
    family->name = purvey_copy(purvey_route_name(route));
    purvey_set(&family->title, route->title);
    purvey_set(&family->description, route->description);
    purvey_set(&family->mime_type, route->mime_type);
    if (route->tool) route->tool->offer(route->tool, purvey_route_name(route));
    if (route->list) route->list(call);
}

bool exports_purvey_provider_resources_get_resources(
    exports_purvey_provider_resources_catalog_t *catalog,
    exports_purvey_provider_resources_provider_error_t *error) {
    purvey_call call = {0};
    for (const purvey_route *route = purvey_routes; route->uri; route++) {
        add_to_catalog(&call, route);
    }
    *catalog = call.catalog;
    return purvey_finish(&call, error);
}

bool exports_purvey_provider_resources_get_resource_content(
    exports_purvey_provider_resources_request_t *request,
    exports_purvey_provider_resources_option_cacheable_content_t *result,
    exports_purvey_provider_resources_provider_error_t *error) {
    purvey_call call = {.request = *request, .route = find(request)};
    if (call.route) call.route->read(&call);
    result->is_some = call.result.contents.len > 0;
    result->val = call.result;
    return purvey_finish(&call, error);
}

bool exports_purvey_provider_resources_check_access(
    exports_purvey_provider_resources_request_t *request,
    exports_purvey_provider_resources_access_t *access,
    exports_purvey_provider_resources_provider_error_t *error) {
    purvey_call call = {.request = *request, .route = find(request)};
    bool is_allowed = call.route && (!call.route->access || call.route->access(&call));
    *access =
        is_allowed ? PURVEY_PROVIDER_TYPES_ACCESS_ALLOWED : PURVEY_PROVIDER_TYPES_ACCESS_FORBIDDEN;
    return purvey_finish(&call, error);
}

bool exports_purvey_provider_completion_complete(
    guest_string_t *route, exports_purvey_provider_completion_variable_t *partial,
    exports_purvey_provider_completion_list_variable_t *known, guest_list_string_t *suggestions,
    exports_purvey_provider_completion_provider_error_t *error) {
    purvey_call call = {.request.variables = {known->ptr, known->len}};
    if (purvey_complete) {
        purvey_complete(&call, purvey_take(&call, route), purvey_take(&call, &partial->name),
                        purvey_take(&call, &partial->value));
    }
    *suggestions = call.suggestions;
    return purvey_finish(&call, error);
}

bool exports_purvey_provider_ranges_get_range(
    exports_purvey_provider_ranges_request_t *request, uint64_t offset, uint32_t length,
    exports_purvey_provider_ranges_option_range_t *part,
    exports_purvey_provider_ranges_provider_error_t *error) {
    purvey_call call = {.request = *request, .route = find(request)};
    if (call.route && purvey_read_range) {
        purvey_read_range(&call, purvey_route_name(call.route), offset, length);
    }
    *part = call.part;
    return purvey_finish(&call, error);
}

// The bindings expect this from an object file that names their world. `purvey build` adds the
// world after linking instead, once it can tell which optional interfaces to export.
void __component_type_object_force_link_guest(void) {}
