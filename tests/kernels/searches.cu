// Tables, graphs, sorts and strings: integer kernels whose lanes go their own ways.
// build: bin/searches.cubin sm_90
// build: bin/searches.hsaco gfx942
#include "portable.h"

#define SLOT(key, slots) ((u32)((u64)((key) * 2654435761u) * (slots) >> 32))

// Linear probing, where 0 is an empty slot.
KERNEL hash_insert(GLOBAL const u32 *keys, GLOBAL u32 *table, u32 slots, GLOBAL u32 *stored) {
  u32 key = keys[INDEX], slot = SLOT(key, slots);
  while (ATOMIC_CAS(table + slot, 0u, key) != 0) slot = slot + 1 == slots ? 0 : slot + 1;
  stored[INDEX] = table[slot];
}

KERNEL hash_lookup(GLOBAL const u32 *keys, GLOBAL const u32 *table, u32 slots, GLOBAL u8 *found) {
  u32 key = keys[INDEX], slot = SLOT(key, slots);
  while (table[slot] != key && table[slot] != 0) slot = slot + 1 == slots ? 0 : slot + 1;
  found[INDEX] = table[slot] != 0;
}

// One level of a breadth-first search.
KERNEL frontier(GLOBAL const u32 *starts, GLOBAL const u32 *edges, GLOBAL const u32 *levels, u32 level,
                GLOBAL u8 *next) {
  u32 node = INDEX;
  if (levels[node] != level) return;
  for (u32 edge = starts[node]; edge < starts[node + 1]; edge++)
    if (levels[edges[edge]] > level) next[edges[edge]] = 1;
}

// Each block sorts 128 keys by their low byte, a bit at a time.
KERNEL radix_sort(GLOBAL u32 *keys) {
  SHARED u32 ones[128], sorted[128];
  u32 t = THREAD_X, key = keys[INDEX];
  for (u32 bit = 0; bit < 8; bit++) {
    u32 one = key >> bit & 1, sum = one;
    for (u32 step = 1; step < 128; step *= 2) {
      ones[t] = sum;
      BARRIER();
      if (t >= step) sum += ones[t - step];
      BARRIER();
    }
    ones[t] = sum;
    BARRIER();
    sorted[one ? 127 - ones[127] + sum : t - sum] = key;
    BARRIER();
    key = sorted[t];
  }
  keys[INDEX] = key;
}

// Each thread sorts 24 keys on its stack.
KERNEL insertion_sort(GLOBAL u32 *keys) {
  u32 own[24];
  for (int i = 0; i < 24; i++) {
    u32 key = keys[INDEX * 24 + i];
    int at = i;
    for (; at > 0 && own[at - 1] > key; at--) own[at] = own[at - 1];
    own[at] = key;
  }
  for (int i = 0; i < 24; i++) keys[INDEX * 24 + i] = own[i];
}

KERNEL count(GLOBAL const u16 *values, GLOBAL u32 *counts) { ATOMIC_ADD(counts + values[INDEX] % 4096, 1u); }

// Each thread runs its own program of 64 bytes.
KERNEL interpret(GLOBAL const u8 *programs, GLOBAL u32 *results) {
  u32 a = INDEX, b = 1;
  for (u32 at = 0; at < 64; at++) {
    u32 code = programs[INDEX * 64 + at];
    switch (code & 7) {
      case 0: a += b; break;
      case 1: a *= code; break;
      case 2: b ^= a >> 3; break;
      case 3: if (a & 1) at += code >> 6; break;
      case 4: for (u32 i = code >> 6; i > 0; i--) b = b * 3 + a; break;
      case 5: if (a > b) a -= b; else if (b & 2) b -= a; break;
      case 6: a = a << 5 | a >> 27; break;
      default: b += code;
    }
  }
  results[INDEX] = a ^ b;
}

// Levenshtein's distance from each string of 16 bytes to one query.
KERNEL edit_distance(GLOBAL const u8 *strings, GLOBAL const u8 *query, u32 length, GLOBAL u32 *distances) {
  u32 row[17];
  for (u32 j = 0; j <= 16; j++) row[j] = j;
  for (u32 i = 0; i < length; i++) {
    u32 diagonal = row[0]++;
    for (u32 j = 1; j <= 16; j++) {
      u32 changed = diagonal + (query[i] != strings[INDEX * 16 + j - 1]);
      u32 skipped = (row[j] < row[j - 1] ? row[j] : row[j - 1]) + 1;
      diagonal = row[j];
      row[j] = changed < skipped ? changed : skipped;
    }
  }
  distances[INDEX] = row[16];
}

// A table-driven CRC of interleaved messages.
KERNEL checksum(GLOBAL const u8 *bytes, GLOBAL const u32 *table, u32 length, GLOBAL u32 *sums) {
  u32 sum = ~0u;
  for (u32 i = 0; i < length; i++) sum = table[(sum ^ bytes[i * GRID_SIZE_X * BLOCK_SIZE_X + INDEX]) & 255] ^ sum >> 8;
  sums[INDEX] = sum;
}
