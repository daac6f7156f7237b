// with_debuginfod URL_PATH FILE COMMAND...: runs the command with DEBUGINFOD_URLS set to a server
// on loopback, which has that one file.
#include <fcntl.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

static void answer(int client, const char *wanted, const char *path) {
    char request[4096] = "";
    struct stat status = {0};
    int file = open(path, O_RDONLY);
    int found = read(client, request, sizeof request - 1) > 0 && strstr(request, wanted) &&
                fstat(file, &status) == 0;
    dprintf(client, "HTTP/1.1 %s\r\nContent-Length: %ld\r\nConnection: close\r\n\r\n",
            found ? "200 OK" : "404 Not Found", (long)status.st_size);
    sendfile(client, file, NULL, status.st_size);
    close(file);
    close(client);
}

int main(int count, char **arguments) {
    struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int server = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (count < 4 || bind(server, (struct sockaddr *)&address, size) || listen(server, 8) ||
        getsockname(server, (struct sockaddr *)&address, &size))
        return 1;
    pid_t command = getpid();
    if (fork() == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        while (getppid() == command) answer(accept(server, NULL, NULL), arguments[1], arguments[2]);
        return 0;
    }
    char url[64];
    snprintf(url, sizeof url, "http://127.0.0.1:%d", ntohs(address.sin_port));
    setenv("DEBUGINFOD_URLS", url, 1);
    execvp(arguments[3], arguments + 3);
    return 1;
}
