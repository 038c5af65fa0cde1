// A driver that only counts bytes, so that it costs less than the server it loads.
// A frame is a line in its protocol's envelope, and every frame of a run has one size.
// It takes its job as name=value arguments and answers the commands described in index.js.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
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

enum { MAX_EVENTS = 1024, DISCARD_SIZE = 1 << 30, BLOCK_SIZE = 32768, MAX_HEADER = 14 };

// A subscriber's stages. A marker byte ends each of the first two.
typedef enum { AWAITS_PROBE, AWAITS_START, COUNTING } Stage;

typedef struct {
  int fd;
  bool is_subscriber;
  Stage stage;
  long received;  // bytes, for a subscriber
  long lines;     // published, for a publisher
  long body;      // bytes of frames in its current write
  long unsent;    // bytes left of that write
  double end;     // when it was done, in a run of a fixed number of lines
  // A WebSocket's header: the one being sent by a publisher, or being received by a subscriber.
  unsigned char header[MAX_HEADER];
  int header_size;
  long payload_left;
} Client;

static char **arguments;
static int poller;
static Client *publishers, *subscribers;
static long publisher_count, subscriber_count, lines_per_write, window, line_limit;
static char *batch;  // lines_per_write frames
static const char *markers;
static long frame_size, tail_size, delivery_size, delivery_tail_size;
static long published, next_publisher, open_publishers;
static bool is_stopped, is_websocket;
static bool is_metered;
static long quota, window_start;  // the most lines to have published, and how many had been when the window last moved
static double start, received_at;
static double *sent_at, *arrived_at;  // for each line, when lines are timed
static long arrived;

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

// Bytes come in hexadecimal, as an argument can only be text.
static char *bytes(const char *name) {
  const char *hex = text(name);
  char *decoded = calloc(strlen(hex) / 2 + 1, 1);
  require(decoded, "calloc");
  for (long i = 0; hex[2 * i]; i++) sscanf(hex + 2 * i, "%2hhx", (unsigned char *)decoded + i);
  return decoded;
}

// One of the values that come once for each side, as `pub.port` and `sub.port` do.
static const char *of_side(const char *side, const char *name) {
  static char key[32];
  snprintf(key, sizeof key, "%s.%s", side, name);
  return key;
}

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

// What goes before a write of this size: on a WebSocket, the header of one binary message.
// Its masking key is zero, which leaves the payload as it is.
static int write_header(unsigned char *header, long size) {
  if (!is_websocket) return 0;
  int length_bytes = size < 126 ? 0 : size < 65536 ? 2 : 8;
  memset(header, 0, MAX_HEADER);
  header[0] = 0x82;
  header[1] = 0x80 | (length_bytes == 0 ? size : length_bytes == 2 ? 126 : 127);
  for (int i = 0; i < length_bytes; i++) header[1 + length_bytes - i] = size >> (8 * i);
  return 2 + length_bytes + 4;
}

// Reads the answer and not a byte more, since the server's first message may be right behind it.
static void upgrade(int fd, const char *request) {
  const char *failure = "the server refused a WebSocket";
  char answer[4096], *end = NULL;
  require(send(fd, request, strlen(request), MSG_NOSIGNAL) > 0, failure);
  while (!end) {
    errno = EPROTO;
    ssize_t length = recv(fd, answer, sizeof answer, MSG_PEEK);
    require(length > 0, failure);
    end = memmem(answer, length, "\r\n\r\n", 4);
  }
  require(memcmp(answer, "HTTP/1.1 101", 12) == 0, failure);
  recv(fd, answer, end + 4 - answer, 0);
}

static void greet(int fd, const char *greeting) {
  unsigned char header[MAX_HEADER];
  struct iovec parts[] = { { header, write_header(header, strlen(greeting)) }, { (char *)greeting, strlen(greeting) } };
  require(sendmsg(fd, &(struct msghdr){ .msg_iov = parts, .msg_iovlen = 2 }, MSG_NOSIGNAL) > 0, "cannot greet the server");
}

static Client *connect_clients(long count, bool are_subscribers, const char *side) {
  const char *host = text(of_side(side, "host"));
  const char *ports[] = { text(of_side(side, "port")), text(of_side(side, "secondPort")) };
  const char *request = text(of_side(side, "upgrade")), *greeting = bytes(of_side(side, "greeting"));
  char failure[300];
  snprintf(failure, sizeof failure, "cannot connect to %s:%s", host, ports[0]);
  struct addrinfo *addresses[2];
  for (int i = 0; i < 2; i++) {
    errno = EHOSTUNREACH;
    require(getaddrinfo(host, ports[i], &(struct addrinfo){ .ai_socktype = SOCK_STREAM }, &addresses[i]) == 0, failure);
  }

  Client *clients = calloc(count + 1, sizeof *clients);
  require(clients, "calloc");
  for (long i = 0; i < count; i++) {
    int fd = dial(addresses[i % 2], failure);
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
    if (is_websocket) upgrade(fd, request);
    if (*greeting) greet(fd, greeting);
    fcntl(fd, F_SETFL, O_NONBLOCK);
    clients[i] = (Client){ .fd = fd, .is_subscriber = are_subscribers, .stage = AWAITS_PROBE };
    watch(&clients[i], EPOLL_CTL_ADD, EPOLLIN);
  }
  for (int i = 0; i < 2; i++) freeaddrinfo(addresses[i]);
  return clients;
}

static void build_batch(void) {
  const char *head = bytes("publishHead"), *tail = bytes("tail"), *filler = text("filler");
  long head_size = strlen(head), payload_size = number("size") - 1, filler_size = strlen(filler);
  tail_size = strlen(tail);
  frame_size = head_size + payload_size + tail_size;
  delivery_tail_size = strlen(bytes("deliveryTail"));
  delivery_size = strlen(bytes("deliveryHead")) + payload_size + delivery_tail_size;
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
  long header_left = publisher->unsent > publisher->body ? publisher->unsent - publisher->body : 0;
  long body_left = publisher->unsent - header_left;
  struct iovec parts[] = {
    { publisher->header + publisher->header_size - header_left, header_left },
    { batch + frame_size * lines_per_write - body_left, body_left }
  };
  ssize_t sent = header_left > 0
    ? sendmsg(publisher->fd, &(struct msghdr){ .msg_iov = parts, .msg_iovlen = 2 }, MSG_NOSIGNAL)
    : send(publisher->fd, parts[1].iov_base, body_left, MSG_NOSIGNAL);
  require(sent >= 0 || errno == EAGAIN, "the server dropped a publisher");
  if (sent > 0) publisher->unsent -= sent;
  bool is_blocked = publisher->unsent > 0;
  if (is_blocked != was_blocked) watch(publisher, EPOLL_CTL_MOD, is_blocked ? EPOLLIN | EPOLLOUT : EPOLLIN);
  // The server's answering close shows that it has read everything.
  if (!is_blocked && has_sent_its_share(publisher)) shutdown(publisher->fd, SHUT_WR);
}

static void send_lines(Client *publisher, long lines) {
  publisher->body = lines * frame_size;
  publisher->header_size = write_header(publisher->header, publisher->body);
  publisher->unsent = publisher->header_size + publisher->body;
  send_unsent(publisher, false);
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
  long before = published, slowest = slowest_lines();
  if (!is_metered || slowest >= published) window_start = slowest;
  long limit = window_start + window;
  if (slowest >= quota && received_at == 0) received_at = now() - start;
  while (arrived_at && arrived < slowest) arrived_at[arrived++] = now();
  for (long turn = 0; turn < publisher_count; turn++) {
    if (published >= quota || (subscriber_count > 0 && published + lines_per_write > limit)) return false;
    Client *publisher = &publishers[next_publisher++ % publisher_count];
    if (publisher->unsent > 0 || has_sent_its_share(publisher)) continue;
    long lines = lines_per_write;
    if (line_limit > 0 && share_of(publisher) - publisher->lines < lines) lines = share_of(publisher) - publisher->lines;
    for (long i = 0; sent_at && i < lines; i++) sent_at[published + i] = now();
    published += lines;
    publisher->lines += lines;
    send_lines(publisher, lines);
  }
  return published > before && (subscriber_count == 0 || published + lines_per_write <= limit);
}

// Counts only what follows the start marker: the server's greeting and the probes have unknown sizes.
static void take_payload(Client *subscriber, const char *payload, long length) {
  if (subscriber->stage == COUNTING) {
    subscriber->received += length;
    return;
  }
  const char *marker = memchr(payload, markers[subscriber->stage], length);
  if (!marker) return;
  subscriber->stage++;
  if (subscriber->stage == COUNTING) subscriber->received = payload + length - (marker + 1) - delivery_tail_size;
}

static void take_header_byte(Client *subscriber, unsigned char byte) {
  unsigned char *header = subscriber->header;
  header[subscriber->header_size++] = byte;
  if (subscriber->header_size < 2) return;
  int length_bytes = header[1] < 126 ? 0 : header[1] == 126 ? 2 : 8;
  if (subscriber->header_size < 2 + length_bytes) return;
  subscriber->payload_left = length_bytes == 0 ? header[1] : 0;
  for (int i = 0; i < length_bytes; i++) subscriber->payload_left = subscriber->payload_left << 8 | header[2 + i];
  subscriber->header_size = 0;
}

// Servers group lines into messages as they please, so a WebSocket's headers must be read to be left out.
static void take_messages(Client *subscriber, const char *block, long length) {
  for (long at = 0; at < length;) {
    if (subscriber->payload_left == 0) {
      take_header_byte(subscriber, block[at++]);
      continue;
    }
    long part = length - at < subscriber->payload_left ? length - at : subscriber->payload_left;
    take_payload(subscriber, block + at, part);
    subscriber->payload_left -= part;
    at += part;
  }
}

// With MSG_TRUNC the kernel discards the bytes instead of copying them.
static ssize_t discard(Client *client, long most) { return recv(client->fd, NULL, most, MSG_TRUNC); }

static ssize_t read_subscriber(Client *subscriber) {
  static char block[BLOCK_SIZE];
  bool is_all_payload = !is_websocket || subscriber->payload_left >= BLOCK_SIZE;
  ssize_t length = subscriber->stage == COUNTING && is_all_payload
    ? discard(subscriber, is_websocket ? subscriber->payload_left : DISCARD_SIZE)
    : recv(subscriber->fd, block, sizeof block, 0);
  if (length > 0) (is_websocket ? take_messages : take_payload)(subscriber, block, length);
  return length;
}

static void read_client(Client *client) {
  ssize_t length = client->is_subscriber ? read_subscriber(client) : discard(client, DISCARD_SIZE);
  if (length < 0 && errno == EAGAIN) return;
  if (length == 0 && !client->is_subscriber && client->unsent == 0 && has_sent_its_share(client)) {
    client->end = now();
    close(client->fd);
    open_publishers--;
    return;
  }
  if (length == 0) errno = ENOTCONN;
  require(length > 0, client->is_subscriber ? "the server dropped a subscriber" : "the server dropped a publisher");
  if (!client->is_subscriber) return;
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
  bool is_drained = slowest == published && (!sent_at || arrived == published) && (line_limit > 0 ? open_publishers == 0 : is_stopped || received_at > 0);
  printf("{\"seconds\":%.6f,\"published\":%ld,\"deliveries\":%ld,\"bytes\":%ld,\"slowest\":%ld,\"receivedAt\":%.6f,\"drained\":%s}\n",
         now() - start, published, deliveries, deliveries * number("size"), slowest, received_at, is_drained ? "true" : "false");
}

// The runner waits for each answer, so one read holds one command.
static void answer_command(void) {
  char command[32] = "";
  if (read(STDIN_FILENO, command, sizeof command - 1) <= 0) exit(0);
  if (strcmp(command, "stop\n") == 0) is_stopped = true;
  if (strncmp(command, "send ", 5) == 0) {
    quota += atol(command + 5);
    received_at = 0;
  }
  if (strcmp(command, "report\n") != 0) {
    print_sample();
  } else if (line_limit == 0) {
    puts("{}");
  } else if (sent_at) {
    printf("{\"delays\":[");
    for (long i = 0; i < arrived; i++) printf("%s%.3f", i ? "," : "", 1000 * (arrived_at[i] - sent_at[i]));
    puts("]}");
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
static void send_marker(Stage stage) {
  Client *publisher = &publishers[publisher_count - 1];
  char *last = batch + frame_size * lines_per_write - tail_size - 1, original = *last;
  *last = markers[stage];
  send_lines(publisher, 1);
  while (publisher->unsent > 0) poll_once(1);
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
  is_metered = number("metered");
  quota = is_metered ? 0 : LONG_MAX;
  is_websocket = strcmp(text("transport"), "ws") == 0;
  markers = bytes("markers");
  if (number("timed")) {
    sent_at = calloc(line_limit, sizeof *sent_at);
    arrived_at = calloc(line_limit, sizeof *arrived_at);
    require(sent_at && arrived_at, "calloc");
  }
  build_batch();

  setlinebuf(stdout);
  poller = epoll_create1(0);
  watch(NULL, EPOLL_CTL_ADD, EPOLLIN);
  publishers = connect_clients(publisher_count, false, "pub");
  subscribers = connect_clients(subscriber_count, true, "sub");
  await_subscribers();

  start = now();
  print_sample();
  for (;;) poll_once(publish() ? 0 : -1);
}
