#include "clock/zone_name.h"

#include "base/system.h"

#include <ctype.h>
#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static bool skip_word(const char **text, const char *word) {
    if (strncasecmp(*text, word, strlen(word)) != 0) return false;
    *text += strlen(word);
    return true;
}

// Takes "Z", "UTC", "+1", "-0800", "+05:45" and "GMT+2". The sign is ISO 8601's, not POSIX's.
static bool parse_offset(const char *text, int32_t *offset) {
    *offset = 0;
    if ((skip_word(&text, "UTC") || skip_word(&text, "GMT") || skip_word(&text, "Z")) && !*text)
        return true;
    text += strspn(text, " ");
    bool west = skip_word(&text, "-") || skip_word(&text, "\u2212");
    if (!west && !skip_word(&text, "+")) return false;
    char *end;
    size_t digits = strspn(text, "0123456789");
    if (digits < 1 || digits > 4) return false;
    long hours = strtol(text, &end, 10), minutes = 0;
    if (digits > 2) {
        minutes = hours % 100;
        hours /= 100;
    } else if (*end == ':' && strspn(end + 1, "0123456789") == 2) {
        minutes = strtol(end + 1, &end, 10);
    }
    *offset = (int32_t)((hours * 60 + minutes) * (west ? -60 : 60));
    return !*end && hours <= 18 && minutes < 60;
}

// The magic is that of RFC 8536, section 3.1.
static bool is_zone_file(const char *path) {
    int descriptor = file_open_regular(path, NULL);
    if (descriptor < 0) return false;
    char magic[4];
    bool found = file_read_at(descriptor, magic, 4, 0) == 4 && memcmp(magic, "TZif", 4) == 0;
    close(descriptor);
    return found;
}

// Corrects the case of each part of `path` from `part` on, by what its folder holds.
static void mend_case(const char *path, char *part) {
    for (size_t length; (length = strcspn(part, "/")); part += length + (part[length] == '/')) {
        part[-1] = '\0';
        DIR *folder = opendir(path);
        part[-1] = '/';
        if (!folder) return;
        for (struct dirent *entry; (entry = readdir(folder));)
            if (strlen(entry->d_name) == length && strncasecmp(entry->d_name, part, length) == 0)
                memcpy(part, entry->d_name, length);
        closedir(folder);
    }
}

static const char *zone_folder(void) {
    const char *folder = getenv("TZDIR");
    return folder && *folder ? folder : "/usr/share/zoneinfo";
}

// Finds an IANA zone's file, also for "america/new york".
static bool find_zone_file(const char *text, char path[PATH_MAX]) {
    if (snprintf(path, PATH_MAX, "%s/%s", zone_folder(), text) >= PATH_MAX) return false;
    if (is_zone_file(path)) return true;
    char *part = path + strlen(path) - strlen(text);
    for (char *space = part; (space = strchr(space, ' '));) *space = '_';
    mend_case(path, part);
    return is_zone_file(path);
}

static bool refuse(const char *text, const char *origin, perfclock_error *error) {
    bool installed = access(zone_folder(), F_OK) == 0;
    return error_set(error,
                     "unknown time zone '%.100s'%s; %s an IANA name such as Europe/Berlin, UTC, or "
                     "an offset such as +05:30",
                     text, origin, installed ? "give" : "install tzdata, then give");
}

// TZ means what libc takes it to mean. Only a name that libc would silently read as UTC is refused.
static bool resolve_local(struct zone_name *name, perfclock_error *error) {
    const char *tz = getenv("TZ");
    name->has_tz = tz != NULL;
    if (!tz) return true;
    const char *text = tz + (*tz == ':');
    bool is_rule = strpbrk(text, "0123456789") && isalpha((uint8_t)*text);
    if (!*text || *text == '/' || *text == '<' || is_rule) {
        snprintf(name->tz, sizeof name->tz, "%s", tz);
        return true;
    }
    name->fixed = parse_offset(text, &name->offset);
    return name->fixed || find_zone_file(text, name->tz) ||
           refuse(text, " in the TZ environment variable", error);
}

bool zone_name_resolve(const char *text, struct zone_name *name, perfclock_error *error) {
    *name = (struct zone_name){.has_tz = true};
    if (!text || strcasecmp(text, "local") == 0) return resolve_local(name, error);
    name->fixed = parse_offset(text, &name->offset);
    return name->fixed || find_zone_file(text, name->tz) || refuse(text, "", error);
}
