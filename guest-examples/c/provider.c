// Serves the last lines of the log files in the folder granted as /logs, however large they are.

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "purvey.h"

enum { DEFAULT_LINES = 50, MOST_BYTES = 1 << 20, LONGEST_NAME = 255 };

static FILE *open_log(const char *name) {
    char path[sizeof "/logs/" + LONGEST_NAME];
    struct stat status;
    errno = ENOENT;
    if (name[0] == '.' || strlen(name) > LONGEST_NAME) return NULL;
    snprintf(path, sizeof path, "/logs/%s", name);
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "rb") : NULL;
}

static void list_logs(purvey_call *call) {
    DIR *folder = opendir("/logs");
    if (!folder) {
        purvey_fail(call, "cannot list /logs, which `allow.dirs` must grant: %s", strerror(errno));
        return;
    }
    for (struct dirent *entry; (entry = readdir(folder));) {
        const char *name = entry->d_name;
        if (entry->d_type != DT_REG || name[0] == '.' || strlen(name) > LONGEST_NAME) continue;
        char uri[sizeof "logs://tail/" + 3 * LONGEST_NAME] = "logs://tail/";
        char *end = strchr(uri, '\0');
        for (const unsigned char *c = (const unsigned char *)name; *c; c++) {
            end += sprintf(end, isalnum(*c) || strchr("-._~", *c) ? "%c" : "%%%02X", *c);
        }
        purvey_list(call, uri, name);
    }
    closedir(folder);
}

static void tail(purvey_call *call) {
    int64_t lines = DEFAULT_LINES;
    if (purvey_variable(call, "lines") && !purvey_integer(call, "lines", &lines)) return;
    if (lines < 1) {
        purvey_invalid(call, "`lines` must be at least 1");
        return;
    }
    FILE *log = open_log(purvey_variable(call, "name"));
    if (!log) {
        if (errno != ENOENT) purvey_fail(call, "cannot open the log: %s", strerror(errno));
        return;
    }

    static char text[MOST_BYTES];
    if (fseeko(log, -MOST_BYTES, SEEK_END) != 0) rewind(log);
    size_t size = fread(text, 1, sizeof text, log);
    fclose(log);
    // The last byte belongs to the last line, even if it is a newline.
    size_t start = size ? size - 1 : 0;
    while (start > 0 && (text[start - 1] != '\n' || --lines > 0)) start--;
    purvey_text(call, "%.*s", (int)(size - start), text + start);
}

static bool is_operator(purvey_call *call) {
    return purvey_has_role(purvey_setting(call, "role", "operator"));
}

const purvey_route purvey_routes[] = {
    {.uri = "logs://tail/{name}{?lines}",
     .name = "tail",
     .description = "The last lines of a log: 50 by default, and at most 1 MiB.",
     .mime_type = "text/plain",
     .read = tail,
     .access = is_operator,
     .list = list_logs},
    {0},
};
