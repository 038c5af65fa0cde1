// A driver that only counts bytes, so that it costs less than the server it loads.
// Every frame of a run has one size. It takes its job as name=value arguments
// and answers the commands described in ../drivers.js.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

enum { MAX_EVENTS = 1024, DISCARD_SIZE = 1 << 30 };

// A subscriber's stages. The first two are also the marker bytes that end them.
typedef enum { AWAITS_PROBE = 1, AWAITS_START = 2, COUNTING } Stage;

typedef struct {
  int fd;
  bool is_subscriber;
  Stage stage;
  long received;  // bytes, for a subscriber
  long lines;     // published, for a publisher
  long unsent;    // bytes left of its current write
  double end;     // when it was done, in a run of a fixed number of lines
} Client;

static char **arguments;
static int poller;
static Client *publishers, *subscribers;
static long publisher_count, subscriber_count, lines_per_write, window, line_limit;
static char *batch;  // lines_per_write frames
static long frame_size, tail_size, delivery_size;
static long published, next_publisher, open_publishers;
static bool is_stopped;
static double start;

static void require(bool ok, const char *what) {
  if (ok) return;
  perror(what);
  exit(1);
}

static const char *text(const char *name) {
  size_t length = strlen(name);
  for (char **argument = arguments; *argument; argument++) {
    if (strncmp(*argument, name, length) == 0 && (*argument)[length] == '=') return *argument + length + 1;
  }
  fprintf(stderr, "missing argument %s=\n", name);
  exit(2);
}

static long number(const char *name) { return atol(text(name)); }

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + time.tv_nsec / 1e9;
}

static void watch(Client *client, int operation, uint32_t events) {
  struct epoll_event event = { .events = events, .data.ptr = client };
  require(epoll_ctl(poller, operation, client ? client->fd : STDIN_FILENO, &event) == 0, "epoll_ctl");
}

// A full accept queue drops the SYN, and the kernel would wait a second to send it again.
static int dial(struct addrinfo *address, const char *failure) {
  for (long patience = 4000;; patience *= 2) {
    struct timeval timeout = { patience / 1000000, patience % 1000000 };
    int fd = socket(address->ai_family, SOCK_STREAM, 0);
    require(fd >= 0, "cannot open a socket (see ulimit -n)");
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout);
    if (connect(fd, address->ai_addr, address->ai_addrlen) == 0) return fd;
    require(errno != EADDRNOTAVAIL, "out of source ports (see net.ipv4.ip_local_port_range)");
    require(errno == EINPROGRESS, failure);
    close(fd);
  }
}

static Client *connect_clients(long count, bool are_subscribers, const char *host, const char *port, const char *greeting) {
  char failure[300];
  snprintf(failure, sizeof failure, "cannot connect to %s:%s", host, port);
  struct addrinfo *address;
  errno = EHOSTUNREACH;
  require(getaddrinfo(host, port, &(struct addrinfo){ .ai_socktype = SOCK_STREAM }, &address) == 0, failure);

  Client *clients = calloc(count + 1, sizeof *clients);
  require(clients, "calloc");
  for (long i = 0; i < count; i++) {
    int fd = dial(address, failure);
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
    if (*greeting) require(send(fd, greeting, strlen(greeting), MSG_NOSIGNAL) > 0, failure);
    fcntl(fd, F_SETFL, O_NONBLOCK);
    clients[i] = (Client){ .fd = fd, .is_subscriber = are_subscribers, .stage = AWAITS_PROBE };
    watch(&clients[i], EPOLL_CTL_ADD, EPOLLIN);
  }
  freeaddrinfo(address);
  return clients;
}

static void build_batch(void) {
  const char *head = text("publishHead"), *tail = text("tail"), *filler = text("filler");
  long head_size = strlen(head), payload_size = number("size") - 1, filler_size = strlen(filler);
  tail_size = strlen(tail);
  frame_size = head_size + payload_size + tail_size;
  delivery_size = strlen(text("deliveryHead")) + payload_size + tail_size;
  batch = malloc(frame_size * lines_per_write);
  require(batch, "malloc");
  memcpy(batch, head, head_size);
  for (long i = 0; i < payload_size; i++) batch[head_size + i] = filler[i % filler_size];
  memcpy(batch + head_size + payload_size, tail, tail_size);
  for (long i = 1; i < lines_per_write; i++) memcpy(batch + i * frame_size, batch, frame_size);
}

static long share_of(Client *publisher) {
  return line_limit / publisher_count + (publisher - publishers < line_limit % publisher_count);
}

static bool has_sent_its_share(Client *publisher) {
  return line_limit > 0 && publisher->lines == share_of(publisher);
}

// What is unsent is always the end of the batch, since all its frames are alike.
static void send_unsent(Client *publisher, bool was_blocked) {
  char *from = batch + frame_size * lines_per_write - publisher->unsent;
  ssize_t sent = send(publisher->fd, from, publisher->unsent, MSG_NOSIGNAL);
  require(sent >= 0 || errno == EAGAIN, "the server dropped a publisher");
  if (sent > 0) publisher->unsent -= sent;
  bool is_blocked = publisher->unsent > 0;
  if (is_blocked != was_blocked) watch(publisher, EPOLL_CTL_MOD, is_blocked ? EPOLLIN | EPOLLOUT : EPOLLIN);
  // The server's answering close shows that it has read everything.
  if (!is_blocked && has_sent_its_share(publisher)) shutdown(publisher->fd, SHUT_WR);
}

static long slowest_lines(void) {
  long slowest = published * delivery_size;
  for (long i = 0; i < subscriber_count; i++) {
    if (subscribers[i].received < slowest) slowest = subscribers[i].received;
  }
  return slowest / delivery_size;
}

// Gives each publisher one turn. Returns whether another round could follow at once.
static bool publish(void) {
  if (is_stopped) return false;
  long before = published, limit = slowest_lines() + window;
  for (long turn = 0; turn < publisher_count; turn++) {
    if (subscriber_count > 0 && published + lines_per_write > limit) return false;
    Client *publisher = &publishers[next_publisher++ % publisher_count];
    if (publisher->unsent > 0 || has_sent_its_share(publisher)) continue;
    long lines = lines_per_write;
    if (line_limit > 0 && share_of(publisher) - publisher->lines < lines) lines = share_of(publisher) - publisher->lines;
    published += lines;
    publisher->lines += lines;
    publisher->unsent = lines * frame_size;
    send_unsent(publisher, false);
  }
  return published > before && (subscriber_count == 0 || published + lines_per_write <= limit);
}

// Skips the server's greeting and the probes, whose sizes and number are unknown.
static ssize_t read_markers(Client *subscriber) {
  char block[65536];
  ssize_t length = recv(subscriber->fd, block, sizeof block, 0);
  char *marker = length > 0 ? memchr(block, subscriber->stage, length) : NULL;
  if (!marker) return length;
  subscriber->stage++;
  if (subscriber->stage == COUNTING) subscriber->received = block + length - (marker + 1) - tail_size;
  return length;
}

static void read_client(Client *client) {
  bool is_joining = client->is_subscriber && client->stage != COUNTING;
  // With MSG_TRUNC the kernel discards the bytes instead of copying them.
  ssize_t length = is_joining ? read_markers(client) : recv(client->fd, NULL, DISCARD_SIZE, MSG_TRUNC);
  if (length < 0 && errno == EAGAIN) return;
  if (length == 0 && !client->is_subscriber && client->unsent == 0 && has_sent_its_share(client)) {
    client->end = now();
    close(client->fd);
    open_publishers--;
    return;
  }
  if (length == 0) errno = ENOTCONN;
  require(length > 0, client->is_subscriber ? "the server dropped a subscriber" : "the server dropped a publisher");
  if (is_joining || !client->is_subscriber) return;
  client->received += length;
  if (line_limit > 0 && client->end == 0 && client->received >= line_limit * delivery_size) client->end = now();
}

static void print_clients(const char *name, Client *clients, long count) {
  printf("\"%s\":[", name);
  for (long i = 0; i < count; i++) {
    long lines = clients[i].is_subscriber ? line_limit : clients[i].lines;
    printf("%s{\"lines\":%ld,\"seconds\":%.6f}", i ? "," : "", lines, clients[i].end - start);
  }
  printf("]");
}

static void print_sample(void) {
  long received = 0, slowest = slowest_lines();
  for (long i = 0; i < subscriber_count; i++) received += subscribers[i].received;
  long deliveries = received / delivery_size;
  bool is_drained = slowest == published && (line_limit > 0 ? open_publishers == 0 : is_stopped);
  printf("{\"seconds\":%.6f,\"published\":%ld,\"deliveries\":%ld,\"bytes\":%ld,\"slowest\":%ld,\"drained\":%s}\n",
         now() - start, published, deliveries, deliveries * number("size"), slowest, is_drained ? "true" : "false");
}

// The runner waits for each answer, so one read holds one command.
static void answer_command(void) {
  char command[32] = "";
  if (read(STDIN_FILENO, command, sizeof command - 1) <= 0) exit(0);
  if (strcmp(command, "stop\n") == 0) is_stopped = true;
  if (strcmp(command, "report\n") != 0) {
    print_sample();
  } else if (line_limit == 0) {
    puts("{}");
  } else {
    printf("{\"clients\":{");
    print_clients("publishers", publishers, publisher_count);
    printf(",");
    print_clients("subscribers", subscribers, subscriber_count);
    puts("}}");
  }
}

static void poll_once(int timeout_ms) {
  struct epoll_event events[MAX_EVENTS];
  int count = epoll_wait(poller, events, MAX_EVENTS, timeout_ms);
  for (int i = 0; i < count; i++) {
    Client *client = events[i].data.ptr;
    if (!client) {
      answer_command();
      continue;
    }
    if (events[i].events & EPOLLOUT) send_unsent(client, true);
    if (events[i].events != EPOLLOUT) read_client(client);
  }
}

// Publishes an ordinary line whose last byte is the marker. The publisher that
// connected last sends it, so its arrival also shows that all were accepted.
static void send_marker(Stage marker) {
  char *last = batch + frame_size - tail_size - 1, original = *last;
  *last = marker;
  for (long sent = 0; sent < frame_size;) {
    ssize_t length = send(publishers[publisher_count - 1].fd, batch + sent, frame_size - sent, MSG_NOSIGNAL);
    require(length >= 0 || errno == EAGAIN, "the server dropped a publisher");
    if (length > 0) sent += length;
    else poll_once(1);
  }
  *last = original;
}

static bool any_subscriber_at(Stage stage) {
  for (long i = 0; i < subscriber_count; i++) {
    if (subscribers[i].stage == stage) return true;
  }
  return false;
}

// A connection may be open and not yet subscribed: only a line that arrives proves that it is.
static void await_subscribers(void) {
  // Each probe costs the server a write to everyone, so a crowd gets longer to answer.
  for (double pause = 0.005 + subscriber_count * 50e-6; any_subscriber_at(AWAITS_PROBE); pause *= 1.5) {
    send_marker(AWAITS_PROBE);
    for (double until = now() + pause; now() < until && any_subscriber_at(AWAITS_PROBE);) poll_once(1);
  }
  if (subscriber_count > 0) send_marker(AWAITS_START);
  while (any_subscriber_at(AWAITS_START)) poll_once(-1);
}

int main(int argc, char **argv) {
  (void)argc;
  arguments = argv;
  publisher_count = open_publishers = number("publishers");
  subscriber_count = number("subscribers");
  lines_per_write = number("linesPerWrite");
  window = number("window");
  line_limit = number("lines");
  build_batch();

  setlinebuf(stdout);
  poller = epoll_create1(0);
  watch(NULL, EPOLL_CTL_ADD, EPOLLIN);
  publishers = connect_clients(publisher_count, false, text("pubHost"), text("pubPort"), text("publisherGreeting"));
  subscribers = connect_clients(subscriber_count, true, text("subHost"), text("subPort"), text("subscriberGreeting"));
  await_subscribers();

  start = now();
  print_sample();
  for (;;) poll_once(publish() ? 0 : -1);
}
