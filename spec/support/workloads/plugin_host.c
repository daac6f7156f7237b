// plugin_host LIBRARY...: loads, runs and unloads each library in turn, and prints the address of
// each one's entry point. Libraries of one size take each other's place.
#include <dlfcn.h>
#include <stdio.h>

int main(int count, char **arguments) {
    for (int i = 1; i < count; i++) {
        void *library = dlopen(arguments[i], RTLD_NOW);
        void *entry = library ? dlsym(library, "run_plugin") : NULL;
        if (!entry) return 1;
        printf("%p\n", entry);
        ((void (*)(void))entry)();
        dlclose(library);
    }
    return 0;
}
