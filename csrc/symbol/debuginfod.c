// Fetching files by build id from the servers in DEBUGINFOD_URLS.
//
// The client library is loaded only when it is wanted: it brings in libcurl and a TLS stack, which
// take longer to start than a small recording takes to print.
#include "symbol/object.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <unistd.h>

#define CLIENT_LIBRARY "libdebuginfod.so.1"

// As <elfutils/debuginfod.h> declares them.
struct debuginfod {
    void *client;
    void (*end)(void *client);
    int (*find[2])(void *client, const unsigned char *id, int id_size, char **path);
};

static struct debuginfod *connect_once(struct library *library) {
    if (library->debuginfod) return library->debuginfod;
    struct debuginfod *self = library->debuginfod = calloc(1, sizeof *self);
    void *module = self ? dlopen(CLIENT_LIBRARY, RTLD_NOW | RTLD_NODELETE) : NULL;
    if (!module) {
        warnings_add(library->warnings,
                     "DEBUGINFOD_URLS is set, but " CLIENT_LIBRARY " is not installed");
        return self;
    }
    void *(*begin)(void) = dlsym(module, "debuginfod_begin");
    self->end = dlsym(module, "debuginfod_end");
    self->find[false] = dlsym(module, "debuginfod_find_debuginfo");
    self->find[true] = dlsym(module, "debuginfod_find_executable");
    self->client = begin();
    dlclose(module);
    return self;
}

const char *debuginfod_fetch(struct library *library, const struct build_id *id, bool executable) {
    const char *servers = getenv("DEBUGINFOD_URLS");
    if (!id->size || !servers || !servers[strspn(servers, " ")]) return NULL;
    struct debuginfod *self = connect_once(library);
    if (!self || !self->client) return NULL;
    // A server that does not answer costs a timeout, so each question is asked once.
    struct map_slot *slot = map_insert(&library->fetched, build_id_hash(id), executable);
    if (!slot) return NULL;
    if (!slot->pointer) {
        char *path = NULL;
        int descriptor = self->find[executable](self->client, id->bytes, id->size, &path);
        slot->pointer = (void *)library_text(library, "%s", descriptor >= 0 ? path : "");
        if (descriptor >= 0) close(descriptor);
        free(path);
    }
    return *(const char *)slot->pointer ? slot->pointer : NULL;
}

void debuginfod_free(struct debuginfod *self) {
    if (self && self->client) self->end(self->client);
    free(self);
}
