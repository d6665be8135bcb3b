// What makes a source a self-checking program. `PROGRAM CASE` runs one case, in a process of its own since a fault
// spoils the context. With no argument it lists the cases, each with the status and the finding that `exec` must give.
#pragma once
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <vector>

struct Case {
  const char *name;
  int status;
  const char *finding;
  void (*run)();
};

static std::vector<Case> cases;
static int failures;

#define ENDS(name, status, finding)                                                        \
  static void name();                                                                      \
  static const bool name##_listed = (cases.push_back({#name, status, finding, name}), true); \
  static void name()
#define CASE(name) ENDS(name, 0, "")
#define FAULTS(name, finding) ENDS(name, 1, finding)

static void compare(long long found, long long wanted, const char *text, const char *file, int line) {
  if (found != wanted && __atomic_fetch_add(&failures, 1, __ATOMIC_RELAXED) < 20)
    fprintf(stderr, "%s:%d: %s is %lld, not %lld\n", file, line, text, found, wanted);
}

#define EQUAL(wanted, ...) compare((long long)(__VA_ARGS__), (long long)(wanted), #__VA_ARGS__, __FILE__, __LINE__)
#define HOLDS(...) EQUAL(true, bool(__VA_ARGS__))
#define OK(...) EQUAL(0, __VA_ARGS__)

// For what would crash a real driver, or is a stated difference from one.
inline bool simulated() { return getenv("WARPSIM_SIMULATED"); }

// What `work` writes to a stream.
template <typename Work>
std::string captured(FILE *stream, Work work) {
  int number = fileno(stream), saved = dup(number), file = memfd_create("captured", 0);
  fflush(stream), dup2(file, number);
  work();
  fflush(stream), dup2(saved, number), close(saved);
  std::string text(lseek(file, 0, SEEK_END), 0);
  EQUAL(text.size(), pread(file, &text[0], text.size(), 0));
  close(file);
  return text;
}

inline size_t resident_bytes() {
  size_t pages = 0;
  FILE *sizes = fopen("/proc/self/statm", "r");
  EQUAL(1, fscanf(sizes, "%*u %zu", &pages));
  fclose(sizes);
  return pages * getpagesize();
}

// After the first tenth of the rounds, the process may grow by a megabyte.
template <typename Work>
void holds_flat(int rounds, Work work) {
  size_t warm = 0;
  for (int round = 0; round < rounds; round++) {
    if (round == rounds / 10) warm = resident_bytes();
    work(round);
  }
  EQUAL(0, (std::max(resident_bytes(), warm) - warm) >> 20);
}

inline bool contains(const std::string &text, const std::string &part) { return text.find(part) != text.npos; }

int main(int count, char **arguments) {
  for (const Case &one : cases) {
    if (count == 1) printf("%s %d %s\n", one.name, one.status, one.finding);
    else if (!strcmp(arguments[1], one.name)) return one.run(), failures ? 99 : 0;
  }
  return count == 1 ? 0 : 98;
}
