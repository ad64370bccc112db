// channel.h: JSON messages, each with an optional descriptor, over a stream socket between two of
// our own processes.
#pragma once
#include <jansson.h>
#include <stdbool.h>

// Sends a copy of `fd` too, unless it is -1. False if the peer has gone.
bool channel_send(int socket, const json_t *message, int fd);
// Blocks for one message; NULL if the peer has gone or sent something else. `*fd` is the descriptor
// that came with it, or -1. With `fd` NULL, a descriptor is closed.
json_t *channel_receive(int socket, int *fd);
