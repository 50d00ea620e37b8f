// The behaviour suite's provider. Its counterparts in the other languages serve the same.

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "purvey.h"

static const char *either(const char *text, const char *fallback) { return text ? text : fallback; }

static void text(purvey_call *call) { purvey_text(call, "plain é✓"); }

static void blob(purvey_call *call) { purvey_blob(call, (uint8_t[]){0, 159, 146, 150}, 4); }

static void json(purvey_call *call) { purvey_text(call, "{\"list\":[1,true,null]}"); }

static void many(purvey_call *call) {
    purvey_set(&purvey_text(call, "one")->mime_type, "text/markdown");
    purvey_set(&purvey_text(call, "two")->uri, "suite://text");
    purvey_set(&purvey_text(call, "three")->uri, "suite://unrouted");
}

static void successor(purvey_call *call) {
    int64_t number;
    if (purvey_integer(call, "number", &number)) purvey_text(call, "%" PRId64, number + 1);
}

static void listed(purvey_call *call) {
    purvey_list(call, "suite://successors/1", "after 1");
    purvey_list(call, "suite://successors/2", "after 2");
}

void purvey_complete(purvey_call *call, const char *route, const char *variable,
                     const char *prefix) {
    if (strcmp(route, "successor") != 0 || strcmp(variable, "number") != 0) return;
    for (const char **value = (const char *[]){"10", "11", "20", NULL}; *value; value++) {
        if (strncmp(*value, prefix, strlen(prefix)) == 0) purvey_suggest(call, *value);
    }
}

static void echo(purvey_call *call) {
    const char *suffix = either(purvey_variable(call, "suffix"), "none");
    purvey_text(call, "%s %s %s", purvey_uri(call), purvey_variable(call, "word"), suffix);
}

static void joined(purvey_call *call) {
    char *all;
    size_t size;
    FILE *stream = open_memstream(&all, &size);
    const char *part;
    for (size_t i = 0; (part = purvey_variable_at(call, "parts", i)); i++) {
        fprintf(stream, "%s%s", i ? "+" : "", part);
    }
    fclose(stream);
    purvey_text(call, "%s", all);
    free(all);
}

static void sized(purvey_call *call) { purvey_text(call, "%s", purvey_uri(call)); }

static void erring(purvey_call *call) {
    const char *kind = purvey_variable(call, "kind");
    if (strcmp(kind, "invalid") == 0) purvey_invalid(call, "ask nicely");
    if (strcmp(kind, "failed") == 0) purvey_fail(call, "out of %s", "cheese");
}

static bool is_staff(purvey_call *call) { return purvey_has_role("staff"); }

static void staff(purvey_call *call) { purvey_text(call, "staff only"); }

static bool is_owner(purvey_call *call) {
    const char *id = purvey_account_id(call);
    return id && strcmp(id, purvey_variable(call, "owner")) == 0;
}

static void owned(purvey_call *call) {
    purvey_text(call, "%s %s %s", purvey_variable(call, "owner"),
                purvey_has_scope("read") ? "true" : "false", purvey_claim(call, "team"));
}

static void kept(purvey_call *call) { purvey_text(call, "%u%u", arc4random(), arc4random()); }

static void fresh(purvey_call *call) {
    kept(call);
    purvey_max_age(call, 0);
}

static void tagged(purvey_call *call) {
    kept(call);
    purvey_tag(call, "dice");
}

static void mine(purvey_call *call) {
    const char *id = either(purvey_account_id(call), "anonymous");
    purvey_text(call, "%s %u%u", id, arc4random(), arc4random());
}

static void file(purvey_call *call) {
    char path[256], contents[256];
    snprintf(path, sizeof path, "/data/%s", purvey_variable(call, "name"));
    FILE *stream = fopen(path, "r");
    if (!stream) return;
    int size = fread(contents, 1, sizeof contents, stream);
    purvey_text(call, "%.*s", size, contents);
    fclose(stream);
}

static void upstream(purvey_call *call) {
    char url[256];
    snprintf(url, sizeof url, "%s/%s?q=1", purvey_setting(call, "upstream", ""),
             purvey_variable(call, "path"));
    const purvey_response *reply = purvey_get(call, url, (const char *[]){"x-asked", "yes", NULL});
    if (!reply) return;
    purvey_text(call, "%d %s %s", reply->status, purvey_header(reply, "x-answered"), reply->body);
}

static void row(purvey_call *call) {
    int64_t number;
    if (!purvey_integer(call, "number", &number)) return;
    purvey_value parameters[] = {purvey_sql_integer(number), purvey_sql_text("é")};
    const purvey_table *table = purvey_query(
        call, "main", "SELECT $1 - 10 AS less, $2 || name AS name FROM pets", parameters, 2);
    if (!table) return;
    const purvey_value *found = table->rows.ptr[0].ptr;
    guest_string_t name = found[1].val.text;
    purvey_text(call, "%" PRId64 " %.*s", found[0].val.integer, (int)name.len, name.ptr);
}

static void digits(purvey_call *call) {
    purvey_invalid(call, "%s bytes are too many to send whole", purvey_variable(call, "size"));
}

void purvey_read_range(purvey_call *call, const char *route, uint64_t offset, uint32_t length) {
    int64_t size;
    if (strcmp(route, "digits") != 0 || !purvey_integer(call, "size", &size)) return;
    char *bytes = malloc(length);
    size_t count = 0;
    for (int64_t at = offset; at < size && count < length; at++) {
        bytes[count++] = "012345678\n"[at % 10];
    }
    purvey_part(call, bytes, count, size);
    free(bytes);
}

const purvey_route purvey_routes[] = {
    {"suite://text", "text", .description = "Some text.", .mime_type = "text/plain", .read = text},
    {"suite://blob", .mime_type = "image/png", .read = blob},
    {"suite://json", .mime_type = "application/json", .read = json},
    {"suite://many", .read = many},
    {"suite://successors/{number}", "successor", .description = "The next integer.",
     .read = successor, .list = listed,
     .tool = PURVEY_TOOL(.parameters = PURVEY_PARAMETERS({"number", PURVEY_INTEGER, "Any."}))},
    {"suite://echo/{word}{?suffix}", .read = echo},
    {"suite://joined{/parts*}", "joined", .read = joined, .tool = PURVEY_TOOL()},
    {"suite://sizes{?size}", "sized", .read = sized,
     .tool = PURVEY_TOOL(.roles = PURVEY_TEXTS("staff"),
                         .parameters = PURVEY_PARAMETERS(
                             {"size", .required = true, .choices = PURVEY_TEXTS("S", "L")}))},
    {"suite://errors/{kind}", .read = erring},
    {"suite://staff", .read = staff, .access = is_staff},
    {"suite://owners/{owner}", .read = owned, .access = is_owner},
    {"suite://random/kept", .read = kept},
    {"suite://random/fresh", .read = fresh},
    {"suite://random/tagged", .read = tagged},
    {"suite://random/mine", .read = mine},
    {"suite://files/{name}", .read = file},
    {"suite://upstream/{path}", .read = upstream},
    {"suite://rows/{number}", .read = row},
    {"suite://digits/{size}", .name = "digits", .mime_type = "text/plain", .read = digits},
    {0},
};
