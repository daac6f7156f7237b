// The tutorial's patient: a pretend checkout service that logs each order to standard output. It
// runs for two seconds, and stalls once.
#define _GNU_SOURCE
#include <pthread.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum { ORDERS = 150, PRODUCTS = 12000, SLOW_MS = 100 };

static pthread_mutex_t catalog_lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned prices[PRODUCTS];

static double now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static void log_order(int order, double took_ms) {
    struct timespec now;
    struct tm local;
    char stamp[32];
    clock_gettime(CLOCK_REALTIME, &now);
    strftime(stamp, sizeof stamp, "%F %T", localtime_r(&now.tv_sec, &local));
    printf("%s.%03ld %s order %d took %.0f ms\n", stamp, now.tv_nsec / 1000000,
           took_ms < SLOW_MS ? "INFO" : "WARN", order, took_ms);
}

static unsigned look_up_price(int order) {
    pthread_mutex_lock(&catalog_lock);
    unsigned price = prices[order];
    pthread_mutex_unlock(&catalog_lock);
    return price;
}

static void sign_receipt(unsigned price) {
    volatile unsigned signature = price;
    for (unsigned round = 0; round < 2000000; round++) signature = signature * 31 + round;
}

static void serve_order(int order) {
    double start_ms = now_ms();
    sign_receipt(look_up_price(order));
    log_order(order, now_ms() - start_ms);
}

static void sort_prices(void) {
    for (int sorted = 1; sorted < PRODUCTS; sorted++)
        for (int at = sorted; at > 0 && prices[at - 1] > prices[at]; at--) {
            unsigned lower = prices[at];
            prices[at] = prices[at - 1];
            prices[at - 1] = lower;
        }
}

static void *reload_catalog(void *unused) {
    pthread_setname_np(pthread_self(), "reloader");
    sleep(1);
    pthread_mutex_lock(&catalog_lock);
    for (int product = 0; product < PRODUCTS; product++) prices[product] = PRODUCTS - product;
    sort_prices();
    pthread_mutex_unlock(&catalog_lock);
    return unused;
}

int main(void) {
    pthread_t reloader;
    if (pthread_create(&reloader, NULL, reload_catalog, NULL) != 0) return 1;
    for (int order = 1; order <= ORDERS; order++) {
        serve_order(order);
        usleep(10000);
    }
    return pthread_join(reloader, NULL);
}
