// The %p conversions that show what is pointed at: Documentation/core-api/printk-formats.rst.
#include "format/print_text.h"

#include <arpa/inet.h>

enum { LINUX_AF_INET = 2, LINUX_AF_INET6 = 10 };

static void print_ipv4(const char *extension, const uint8_t *bytes, struct buffer *out) {
    bool reversed = strpbrk(extension, "hl");
    for (int index = 0; index < 4; index++)
        buffer_printf(out, "%s%.*u", index ? "." : "", extension[0] == 'i' ? 3 : 1,
                      bytes[reversed ? 3 - index : index]);
}

static void print_ipv6(const char *extension, const uint8_t *bytes, struct buffer *out) {
    char text[INET6_ADDRSTRLEN];
    if (extension[0] == 'I' && strchr(extension, 'c')) {
        buffer_append_string(out, inet_ntop(AF_INET6, bytes, text, sizeof text));
        return;
    }
    for (int index = 0; index < 16; index += 2)
        buffer_printf(out, "%s%02x%02x", index && extension[0] == 'I' ? ":" : "", bytes[index],
                      bytes[index + 1]);
}

// A `struct sockaddr_in` or `struct sockaddr_in6`.
static void print_socket(const char *extension, struct cursor bytes, struct buffer *out) {
    bool with_port = extension[0] == 'I' && strchr(extension, 'p');
    unsigned family = cursor_u16(&bytes), port = cursor_u8(&bytes);
    port = port << 8 | cursor_u8(&bytes);
    if (family != LINUX_AF_INET && family != LINUX_AF_INET6) return;
    if (cursor_left(&bytes) < (family == LINUX_AF_INET ? 12 : 24)) {
        buffer_append_string(out, family == LINUX_AF_INET ? "INVALIDIPv4" : "INVALIDIPv6");
        return;
    }
    if (family == LINUX_AF_INET) {
        print_ipv4(extension, bytes.at, out);
    } else {
        buffer_append_string(out, with_port ? "[" : "");
        print_ipv6(extension, bytes.at + 4, out);
        buffer_append_string(out, with_port ? "]" : "");
    }
    if (with_port) buffer_printf(out, ":%u", port);
}

static void print_mac(const char *extension, const uint8_t *bytes, struct buffer *out) {
    const char *between = extension[0] == 'm' ? "" : extension[1] == 'F' ? "-" : ":";
    for (int index = 0; index < 6; index++)
        buffer_printf(out, "%s%02x", index ? between : "",
                      bytes[extension[1] == 'R' ? 5 - index : index]);
}

static void print_uuid(const char *extension, const uint8_t *bytes, struct buffer *out) {
    static const uint8_t little_endian[8] = {3, 2, 1, 0, 5, 4, 7, 6};
    bool little = strpbrk(extension, "Ll"), capitals = strpbrk(extension, "LB");
    for (int index = 0; index < 16; index++) {
        if (index >= 4 && index <= 10 && index % 2 == 0) buffer_append_byte(out, '-');
        uint8_t byte = bytes[little && index < 8 ? little_endian[index] : index];
        buffer_printf(out, capitals ? "%02X" : "%02x", byte);
    }
}

void print_pointee(const char *extension, struct cursor bytes, struct buffer *out) {
    static const struct {
        const char *letters;
        size_t size;
        const char *invalid;
        void (*print)(const char *extension, const uint8_t *bytes, struct buffer *out);
    } kinds[] = {
        {"I4", 4, "INVALIDIPv4", print_ipv4},
        {"I6", 16, "INVALIDIPv6", print_ipv6},
        {"M", 6, "INVALIDMAC", print_mac},
        {"U", 16, "INVALIDUUID", print_uuid},
    };
    if (strncasecmp(extension, "IS", 2) == 0) print_socket(extension, bytes, out);
    for (size_t index = 0; index < LENGTH_OF(kinds); index++) {
        if (strncasecmp(extension, kinds[index].letters, strlen(kinds[index].letters)) != 0)
            continue;
        if (cursor_left(&bytes) == kinds[index].size)
            kinds[index].print(extension, bytes.at, out);
        else
            buffer_append_string(out, kinds[index].invalid);
    }
}
