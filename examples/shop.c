// Something to record: a pretend shop that serves two orders, in about a quarter of a second.
// It calls no library, so it can also be linked alone, as the specs' small recording is.

#define NOINLINE __attribute__((noinline))

static inline __attribute__((always_inline)) void work(long millions) {
    volatile unsigned long state = 1;
    for (long turn = 0; turn < millions * 1000000; turn++) state = state * state + turn;
}

NOINLINE void parse_order(void) {
    work(8);
}

NOINLINE void scan_index(void) {
    work(20);
}

NOINLINE void find_stock(void) {
    work(6);
    scan_index();
}

NOINLINE void print_receipt(void) {
    work(10);
}

NOINLINE void serve_order(void) {
    parse_order();
    find_stock();
    print_receipt();
}

int main(void) {
    serve_order();
    serve_order();
    return 0;
}
