// The yardstick: pubsub's design on bare epoll, with no limits and no counters.
//
//   server turn   one write per subscriber per loop turn
//   server each   one write per subscriber for each block's whole lines, at once
//
// It listens on two free loopback ports and prints them.
#define _GNU_SOURCE
#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

enum { READ_SIZE = 256 * 1024, MAX_EVENTS = 1024 };

typedef struct { char *bytes; size_t length, capacity; } Buffer;

typedef struct {
  int fd;
  bool is_listener, is_subscriber;
  Buffer tail;      // a publisher's unfinished line
  size_t position;  // how much of the feed a subscriber has been sent
  size_t index;     // its place in `subscribers`
  bool is_blocked;  // its socket is full
} Socket;

static int poller;
static Buffer feed;
static Socket **subscribers;
static size_t subscriber_count;

static void require(bool ok, const char *what) {
  if (ok) return;
  perror(what);
  exit(1);
}

static void reserve(Buffer *buffer, size_t room) {
  if (buffer->length + room <= buffer->capacity) return;
  buffer->capacity = 2 * (buffer->length + room);
  buffer->bytes = realloc(buffer->bytes, buffer->capacity);
  require(buffer->bytes, "realloc");
}

static void append(Buffer *buffer, const char *bytes, size_t length) {
  if (length == 0) return;
  reserve(buffer, length);
  memcpy(buffer->bytes + buffer->length, bytes, length);
  buffer->length += length;
}

static void watch(Socket *socket, int operation, uint32_t events) {
  struct epoll_event event = { .events = events, .data.ptr = socket };
  require(epoll_ctl(poller, operation, socket->fd, &event) == 0, "epoll_ctl");
}

static Socket *add_socket(int fd, bool is_subscriber) {
  Socket *socket = calloc(1, sizeof *socket);
  require(socket, "calloc");
  socket->fd = fd;
  socket->is_subscriber = is_subscriber;
  watch(socket, EPOLL_CTL_ADD, EPOLLIN);
  return socket;
}

static int listen_on_free_port(bool for_subscribers) {
  struct sockaddr_in address = { .sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
  socklen_t size = sizeof address;
  int fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
  require(fd >= 0, "socket");
  // Accepted sockets inherit it.
  setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
  require(bind(fd, (struct sockaddr *)&address, size) == 0, "bind");
  require(listen(fd, SOMAXCONN) == 0, "listen");
  getsockname(fd, (struct sockaddr *)&address, &size);
  add_socket(fd, for_subscribers)->is_listener = true;
  return ntohs(address.sin_port);
}

static void accept_clients(Socket *listener) {
  int fd;
  while ((fd = accept4(listener->fd, NULL, NULL, SOCK_NONBLOCK)) >= 0) {
    Socket *client = add_socket(fd, listener->is_subscriber);
    if (!client->is_subscriber) continue;
    subscribers = realloc(subscribers, (subscriber_count + 1) * sizeof *subscribers);
    require(subscribers, "realloc");
    client->position = feed.length;
    client->index = subscriber_count;
    subscribers[subscriber_count++] = client;
  }
  require(errno == EAGAIN || errno == ECONNABORTED, "accept");
}

static void remove_client(Socket *client) {
  if (client->is_subscriber) {
    Socket *last = subscribers[--subscriber_count];
    last->index = client->index;
    subscribers[last->index] = last;
  }
  close(client->fd);
  free(client->tail.bytes);
  free(client);
}

static void send_backlog(Socket *subscriber) {
  if (subscriber->is_blocked || subscriber->position == feed.length) return;
  ssize_t sent = send(subscriber->fd, feed.bytes + subscriber->position, feed.length - subscriber->position, MSG_NOSIGNAL);
  if (sent > 0) subscriber->position += sent;
  if (subscriber->position == feed.length) return;
  // A broken socket waits here too, until its read event removes it.
  subscriber->is_blocked = true;
  watch(subscriber, EPOLL_CTL_MOD, EPOLLIN | EPOLLOUT);
}

static void flush(void) {
  size_t slowest = feed.length;
  for (size_t i = 0; i < subscriber_count; i++) {
    send_backlog(subscribers[i]);
    if (subscribers[i]->position < slowest) slowest = subscribers[i]->position;
  }
  // Moving only when half is spent keeps the cost per byte constant.
  if (slowest == 0 || slowest < feed.length / 2) return;
  feed.length -= slowest;
  memmove(feed.bytes, feed.bytes + slowest, feed.length);
  for (size_t i = 0; i < subscriber_count; i++) subscribers[i]->position -= slowest;
}

// Reads straight into the feed, leaving a gap for the tail, so whole lines are never copied.
static ssize_t read_publisher(Socket *publisher) {
  Buffer *tail = &publisher->tail;
  reserve(&feed, tail->length + READ_SIZE);
  char *block = feed.bytes + feed.length + tail->length;
  ssize_t length = recv(publisher->fd, block, READ_SIZE, 0);
  if (length <= 0) return length;

  char *last_end = memrchr(block, '\n', length);
  size_t whole = last_end ? (size_t)(last_end + 1 - block) : 0;
  if (whole > 0) {
    append(&feed, tail->bytes, tail->length);
    feed.length += whole;
    tail->length = 0;
  }
  append(tail, block + whole, length - whole);
  return length;
}

static void serve(Socket *client, uint32_t events) {
  if (events & EPOLLOUT) {
    client->is_blocked = false;
    watch(client, EPOLL_CTL_MOD, EPOLLIN);
  }
  if (events == EPOLLOUT) return;
  ssize_t length = client->is_subscriber ? recv(client->fd, NULL, READ_SIZE, MSG_TRUNC) : read_publisher(client);
  if (length == 0 || (length < 0 && errno != EAGAIN)) remove_client(client);
}

int main(int argc, char **argv) {
  bool flush_each = argc == 2 && strcmp(argv[1], "each") == 0;
  if (!flush_each && (argc != 2 || strcmp(argv[1], "turn") != 0)) {
    fputs("usage: server turn|each\n", stderr);
    return 2;
  }
  poller = epoll_create1(0);
  int pub_port = listen_on_free_port(false);
  int sub_port = listen_on_free_port(true);
  fprintf(stderr, "listening pub=%d sub=%d\n", pub_port, sub_port);

  for (;;) {
    struct epoll_event events[MAX_EVENTS];
    int count = epoll_wait(poller, events, MAX_EVENTS, -1);
    for (int i = 0; i < count; i++) {
      Socket *socket = events[i].data.ptr;
      size_t before = feed.length;
      if (socket->is_listener) accept_clients(socket);
      else serve(socket, events[i].events);
      if (flush_each && feed.length > before) flush();
    }
    flush();
  }
}
