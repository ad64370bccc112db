// A message is a 32-bit length, which carries the descriptor, and that many bytes of JSON.
#include "runtime/shared/channel.h"

#include <errno.h>
#include <glib.h>
#include <stdint.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum { MESSAGE_LIMIT_BYTES = 1 << 30 };

typedef union {
    char bytes[CMSG_SPACE(sizeof(int))];
    size_t alignment;
} Ancillary;

static bool send_all(int socket, const void *bytes, size_t size, int fd) {
    struct iovec rest = {(void *)bytes, size};
    while (rest.iov_len > 0) {
        Ancillary ancillary = {0};
        struct msghdr header = {.msg_iov = &rest, .msg_iovlen = 1};
        if (fd >= 0 && rest.iov_len == size) {
            header.msg_control = &ancillary;
            header.msg_controllen = sizeof ancillary;
            struct cmsghdr *rights = CMSG_FIRSTHDR(&header);
            rights->cmsg_len = CMSG_LEN(sizeof fd);
            rights->cmsg_level = SOL_SOCKET;
            rights->cmsg_type = SCM_RIGHTS;
            memcpy(CMSG_DATA(rights), &fd, sizeof fd);
        }
        ssize_t sent = sendmsg(socket, &header, MSG_NOSIGNAL);
        if (sent < 0 && errno != EINTR)
            return false;
        if (sent > 0)
            rest = (struct iovec){(char *)rest.iov_base + sent, rest.iov_len - (size_t)sent};
    }
    return true;
}

static bool receive_all(int socket, void *bytes, size_t size, int *fd) {
    struct iovec rest = {bytes, size};
    while (rest.iov_len > 0) {
        Ancillary ancillary;
        struct msghdr header = {.msg_iov = &rest,
                                .msg_iovlen = 1,
                                .msg_control = &ancillary,
                                .msg_controllen = sizeof ancillary};
        ssize_t got = recvmsg(socket, &header, MSG_CMSG_CLOEXEC);
        if (got < 0 && errno == EINTR)
            continue;
        if (got <= 0)
            return false;
        struct cmsghdr *rights = CMSG_FIRSTHDR(&header);
        if (rights && rights->cmsg_type == SCM_RIGHTS)
            memcpy(fd, CMSG_DATA(rights), sizeof *fd);
        rest = (struct iovec){(char *)rest.iov_base + got, rest.iov_len - (size_t)got};
    }
    return true;
}

static int append_bytes(const char *bytes, size_t size, void *frame) {
    g_string_append_len(frame, bytes, (gssize)size);
    return 0;
}

bool channel_send(int socket, const json_t *message, int fd) {
    uint32_t size = 0;
    g_autoptr(GString) frame = g_string_new_len((const char *)&size, sizeof size);
    if (json_dump_callback(message, append_bytes, frame, JSON_COMPACT) != 0)
        return false;
    size = (uint32_t)(frame->len - sizeof size);
    memcpy(frame->str, &size, sizeof size);
    return send_all(socket, frame->str, frame->len, fd);
}

json_t *channel_receive(int socket, int *fd) {
    int received = -1;
    uint32_t size = 0;
    json_t *message = NULL;
    if (receive_all(socket, &size, sizeof size, &received) && size <= MESSAGE_LIMIT_BYTES) {
        g_autofree char *text = g_malloc(size);
        if (receive_all(socket, text, size, &received))
            message = json_loadb(text, size, JSON_ALLOW_NUL, NULL);
    }
    if (received >= 0 && !(message && fd)) {
        close(received);
        received = -1;
    }
    if (fd)
        *fd = received;
    return message;
}
