// Write a Purvey resource provider in C.
//
// Define `purvey_routes`, and `purvey_complete` and `purvey_read_range` if you want them. Granted
// folders are ordinary files. What these functions return lasts until the call ends, and what they
// are given is copied. guest.h, the bindings beneath them, has the whole contract.

#ifndef PURVEY_H
#define PURVEY_H

#include "guest.h"

#define PURVEY_PRINTF(index) __attribute__((format(printf, index, index + 1)))

// One call from the host: its request, and the reply so far.
typedef struct purvey_call purvey_call;

typedef enum {
    PURVEY_TEXT = PURVEY_PROVIDER_TOOLS_VALUE_TYPE_TEXT,
    PURVEY_INTEGER = PURVEY_PROVIDER_TOOLS_VALUE_TYPE_INTEGER,
    PURVEY_NUMBER = PURVEY_PROVIDER_TOOLS_VALUE_TYPE_NUMBER,
    PURVEY_BOOLEAN = PURVEY_PROVIDER_TOOLS_VALUE_TYPE_BOOLEAN,
} purvey_value_type;

// Describes one of a template's variables to the model that will fill it in.
typedef struct {
    const char *name;
    purvey_value_type type;
    const char *description;
    // Whether a call must give it, although a URI may leave it out.
    bool required;
    // `PURVEY_TEXTS(…)`: the only values that it takes.
    const char *const *choices;
} purvey_parameter;

// How a template is offered as a tool. Make one with `PURVEY_TOOL`.
typedef struct purvey_tool {
    // Held here, so that only a provider that has a tool imports the interface.
    void (*offer)(const struct purvey_tool *tool, const char *route);
    // `PURVEY_PARAMETERS(…)`. A variable that is left out is text.
    const purvey_parameter *parameters;
    // `PURVEY_TEXTS(…)`: the template and its tool exist only for callers with one of them.
    const char *const *roles;
} purvey_tool;

void purvey_offer(const purvey_tool *tool, const char *route);
#define PURVEY_TOOL(...) (&(const purvey_tool){.offer = purvey_offer, __VA_ARGS__})
#define PURVEY_PARAMETERS(...) ((const purvey_parameter[]){__VA_ARGS__, {0}})
#define PURVEY_TEXTS(...) ((const char *const[]){__VA_ARGS__, NULL})

// A fixed URI or an RFC 6570 template, with the functions that serve it.
typedef struct {
    const char *uri;
    const char *name; // By default, the URI.
    const char *title;
    const char *description;
    const char *mime_type;
    // Adds contents. With none, the resource is not found.
    void (*read)(purvey_call *call);
    // Runs before every read. Without it, all may read.
    bool (*access)(purvey_call *call);
    // Passes `purvey_list` the instances of a template that clients should see listed.
    void (*list)(purvey_call *call);
    // Also offers a template as the tool `PLUGIN_NAME`.
    const purvey_tool *tool;
} purvey_route;

// Yours to define. It ends with `{0}`.
extern const purvey_route purvey_routes[];

// Yours to define, with calls to `purvey_suggest`; `purvey_variable` gives the other known
// variables. Without it, the host completes from the catalog.
__attribute__((weak, export_name("purvey-completes"))) void
purvey_complete(purvey_call *call, const char *route, const char *variable, const char *prefix);

// Yours to define, for resources that are too large to send whole. Pass `purvey_part` up to
// `length` bytes from `offset`; with no part, the resource cannot be read in parts.
__attribute__((weak, export_name("purvey-reads-ranges"))) void
purvey_read_range(purvey_call *call, const char *route, uint64_t offset, uint32_t length);

// The request. Its variables are the client's text.

const char *purvey_uri(purvey_call *call);
// NULL if the URI leaves it out.
const char *purvey_variable(purvey_call *call, const char *name);
// One value of a list, such as `{/parts*}`; NULL past the last.
const char *purvey_variable_at(purvey_call *call, const char *name, size_t index);
// If the variable is not an integer, makes the request invalid and returns false.
bool purvey_integer(purvey_call *call, const char *name, int64_t *value);

// The reply.

typedef purvey_provider_types_content_t purvey_content;
typedef purvey_provider_types_resource_info_t purvey_resource;
typedef purvey_provider_types_cache_metadata_t purvey_cache_metadata;
typedef exports_purvey_provider_ranges_range_t purvey_range;

// Each of these adds an item, and returns it for `purvey_set` until the next is added.
// Bytes of a text that are not UTF-8 become `?`.
PURVEY_PRINTF(2) purvey_content *purvey_text(purvey_call *call, const char *format, ...);
purvey_content *purvey_blob(purvey_call *call, const void *bytes, size_t size);
purvey_resource *purvey_list(purvey_call *call, const char *uri, const char *name);
void purvey_suggest(purvey_call *call, const char *value);

// Answers `purvey_read_range` with `count` bytes, of a resource that has `size` in all.
purvey_range *purvey_part(purvey_call *call, const void *bytes, size_t count, uint64_t size);

// Sets an optional field, such as `&content->mime_type`.
void purvey_set(guest_option_string_t *field, const char *text);

// How the result may be cached. Rarely needed: the host sees what a result was made from.
purvey_cache_metadata *purvey_cache(purvey_call *call);
// Seconds for which the host may keep the result; 0 means never.
void purvey_max_age(purvey_call *call, uint32_t seconds);
// A name by which `purvey invalidate` drops the result.
void purvey_tag(purvey_call *call, const char *tag);

// These replace the reply with an error; the first one stands. The client sees the message of an
// invalid request, and only the operator that of a failure.
PURVEY_PRINTF(2) void purvey_invalid(purvey_call *call, const char *format, ...);
#define purvey_fail(call, ...) purvey_fail_at(call, __FILE_NAME__, __LINE__, __VA_ARGS__)
PURVEY_PRINTF(4)
void purvey_fail_at(purvey_call *call, const char *file, int line, const char *format, ...);

// The caller. A result that asked for the ID is kept per account, so prefer a role if that will do.

// NULL for an anonymous caller.
const char *purvey_account_id(purvey_call *call);
bool purvey_has_role(const char *role);
bool purvey_has_scope(const char *scope);
// A string claim as it is, any other as JSON; NULL if there is none.
const char *purvey_claim(purvey_call *call, const char *name);

// One key of the plugin's `configuration`: a string as it is, any other value as JSON.
const char *purvey_setting(purvey_call *call, const char *key, const char *fallback);

// SQL and HTTP. On an error these fail the call and return NULL.

typedef purvey_provider_sql_value_t purvey_value;
typedef purvey_provider_sql_table_t purvey_table;

// Runs one read-only statement, with `parameters` bound to `$1`, `$2` and so on.
const purvey_table *purvey_query(purvey_call *call, const char *database, const char *statement,
                                 purvey_value *parameters, size_t count);
purvey_value purvey_sql_integer(int64_t integer);
purvey_value purvey_sql_text(const char *text);

typedef struct {
    int status;
    char *body; // Followed by a NUL, which `size` does not count.
    size_t size;
    const char **headers; // Each lower-case name, then its value; NULL at the end.
} purvey_response;

// `headers` is NULL, or laid out as a response's.
const purvey_response *purvey_get(purvey_call *call, const char *url, const char *const *headers);
const char *purvey_header(const purvey_response *response, const char *lower_case_name);

#endif
