// Finds one key in the configuration. The host writes that JSON, so it is valid and compact, and
// its only \u escapes are those of control characters.

#include <stdio.h>
#include <string.h>

#include "purvey_call.h"

// The first `,`, `:` or `}` that is not part of the value at `json`.
static char *value_end(char *json) {
    bool is_quoted = false;
    for (int depth = 0; is_quoted || depth > 0 || !strchr(",:}", *json); json++) {
        if (*json == '\\') json++;
        else if (*json == '"') is_quoted = !is_quoted;
        else if (!is_quoted) depth += !!strchr("[{", *json) - !!strchr("]}", *json);
    }
    return json;
}

// Makes a C string, in place, of the value from `json` to `end`.
static const char *text_of(char *json, char *end) {
    static const char escapes[] = "bfnrt", escaped[] = "\b\f\n\r\t";
    *end = '\0';
    if (*json != '"') return json;
    char *out = json;
    for (const char *in = json + 1; *in != '"'; in++, out++) {
        if (*in != '\\') {
            *out = *in;
        } else if (*++in == 'u') {
            sscanf(in + 1, "%4hhx", (unsigned char *)out);
            in += 4;
        } else {
            const char *escape = strchr(escapes, *in);
            *out = escape ? escaped[escape - escapes] : *in;
        }
    }
    *out = '\0';
    return json;
}

const char *purvey_setting(purvey_call *call, const char *key, const char *fallback) {
    guest_string_t configuration;
    purvey_provider_configuration_get(&configuration);
    char *name = purvey_take(call, &configuration) + 1;
    while (*name == '"') {
        char *colon = value_end(name), *end = value_end(colon + 1);
        if (strcmp(text_of(name, colon), key) == 0) return text_of(colon + 1, end);
        name = end + 1;
    }
    return fallback;
}
