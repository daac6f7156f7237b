-- Writes the C source of the program that the benchmark records: two threads that serve made-up
-- requests through 2,400 functions. Each seed gives another call graph.
local TIERS, WIDTH = 24, 100

local PROLOGUE = [[
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static inline __attribute__((always_inline)) uint64_t churn(uint64_t request, int rounds) {
    while (rounds--) request = (request ^ request >> 29) * 0x9e3779b97f4a7c15 + 1;
    return request;
}
]]

-- Most calls take the first branch, so a few stacks are hot and very many are rare.
local INNER = [[
__attribute__((noinline)) uint64_t %s(uint64_t request) {
    request = churn(request, %d);
    unsigned roll = request >> 56;
    if (roll >= 28) return %s(request) + %d;
    if (roll >= 8) return %s(request) + 1;
    return request;
}
]]

local LEAF = [[
__attribute__((noinline)) uint64_t %s(uint64_t request) {
    return churn(request, %d) + %d;
}
]]

local EPILOGUE = [[
static uint64_t (*const routes[])(uint64_t) = {%s};
static const unsigned route_count = sizeof routes / sizeof *routes;
static double deadline;

static double clock_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + now.tv_nsec * 1e-9;
}

// Gives the C library and the kernel a share of the samples.
__attribute__((noinline)) void report(uint64_t request, unsigned long served) {
    char text[512];
    if (served %% 8 == 0) snprintf(text, sizeof text, "%%lu %%.3f", served, request / 1e3);
    if (served %% 96) return;
    int status = open("/proc/self/status", O_RDONLY);
    if (read(status, text, sizeof text) < 0) exit(1);
    close(status);
}

static void *serve(void *name) {
    pthread_setname_np(pthread_self(), name);
    uint64_t request = *(char *)name;
    for (unsigned long served = 0; clock_seconds() < deadline; served++) {
        unsigned one = (request >> 24) %% route_count, other = (request >> 44) %% route_count;
        request = routes[one < other ? one : other](request + served);
        report(request, served);
    }
    return NULL;
}

int main(int count, char **arguments) {
    deadline = clock_seconds() + (count > 1 ? atof(arguments[1]) : 1);
    pthread_t backend;
    pthread_create(&backend, NULL, serve, "backend");
    serve("frontend");
    return pthread_join(backend, NULL);
}
]]

local function name(tier, place)
  return ("tier%d_operation_%d"):format(tier, place)
end

local function definition(tier, place)
  local rounds = math.random(30, 450)
  if tier == TIERS then return LEAF:format(name(tier, place), rounds, place) end
  local usual, rare = name(tier + 1, math.random(WIDTH)), name(tier + 1, math.random(WIDTH))
  return INNER:format(name(tier, place), rounds, usual, place, rare)
end

return function(seed)
  math.randomseed(seed)
  local parts, routes = { PROLOGUE }, {}
  for tier = TIERS, 1, -1 do
    for place = 1, WIDTH do
      parts[#parts + 1] = definition(tier, place)
    end
  end
  for place = 1, WIDTH do
    routes[place] = name(1, place)
  end
  parts[#parts + 1] = EPILOGUE:format(table.concat(routes, ", "))
  return table.concat(parts, "\n")
end
