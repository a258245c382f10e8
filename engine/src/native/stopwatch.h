// Times pieces of code in core cycles, with no performance counters, on a machine that others may be using.
//
// A chain of dependent instructions tells how long a cycle is. A burst of independent adds tells whether the core's
// other thread is idle. A sample counts only if both are as they should be just before it and just after it.
// The includer defines PROGRAM, `prepare` and `run`.

enum { KEPT = 31, WITNESSES = 8 };

struct Sample {
  float cycles, burst;
};

struct Job {
  const char *name;
  // Of one sample. If 0, it is chosen here.
  unsigned long turns;
  int count;
  struct Sample samples[KEPT];
};

// Warms the core up for a job.
static void prepare(int job, unsigned long turns);
static void run(int job, unsigned long turns);

#define TIMES_8(text) text text text text text text text text

#ifdef __linux__
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <time.h>

static unsigned long long nanoseconds(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1000000000ull + time.tv_nsec;
}

// The share of the time allowed that has passed.
static float progress(int round, float seconds) {
  static unsigned long long start;
  if (!round)
    start = nanoseconds();
  return (nanoseconds() - start) / 1e9f / seconds;
}

static void start_clock(void) {
#ifdef SVE_BYTES
  if ((prctl(PR_SVE_GET_VL) & PR_SVE_VL_LEN_MASK) != SVE_BYTES)
    fprintf(stderr, "this machine does not have SVE vectors of %d bits\n", 8 * SVE_BYTES), exit(1);
#endif
}
#endif

#if defined(__x86_64__)
#define LINK "imul %k0, %k0\n"
#define ADD(to) "add %8, %" #to "\n"
enum { LINK_CYCLES = 3, STRETCH = 1, CLOCK_MASK = -1 };

static unsigned now(void) {
  unsigned low, high;
  __asm__ volatile("lfence\n rdtsc\n lfence" : "=a"(low), "=d"(high) : : "memory");
  return low;
}
#else
#define LINK "add %0, %0, %0\n"
#define ADD(to) "add %" #to ", %" #to ", %8\n"
#ifdef __linux__
// Arm's system counter may tick as seldom as every 40 ns.
enum { LINK_CYCLES = 1, STRETCH = 4, CLOCK_MASK = -1 };

static unsigned now(void) { return nanoseconds(); }
#else
enum { LINK_CYCLES = 1, STRETCH = 1, CLOCK_MASK = 0xffffff };
#define SYSTICK ((volatile unsigned *)0xe000e010)
#define TICKS_ARE_CYCLES
int putchar(int);

static void start_clock(void) {
  enum { CONTROL, RELOAD, ENABLED = 1, ON_CORE_CLOCK = 4 };
  SYSTICK[RELOAD] = CLOCK_MASK;
  SYSTICK[CONTROL] = ENABLED | ON_CORE_CLOCK;
}

// It counts down.
static unsigned now(void) { return -SYSTICK[2]; }

static float progress(int round, float seconds) { return round / seconds; }
#endif
#endif

static unsigned clock_overhead;

static float since(unsigned start) {
  unsigned ticks = (now() - start) & CLOCK_MASK;
  return ticks > clock_overhead ? ticks - clock_overhead : 1;
}

static float ticks_per_cycle(void) {
#ifdef TICKS_ARE_CYCLES
  return 1;
#else
  enum { TURNS = 192 * STRETCH / LINK_CYCLES };
  unsigned long value = 3;
  unsigned start = now();
  for (int turn = 0; turn < TURNS; turn++)
    __asm__ volatile(TIMES_8(TIMES_8(LINK)) : "+r"(value) : : "cc");
  return since(start) / (TURNS * 64 * LINK_CYCLES);
#endif
}

static float burst(void) {
  unsigned long a = 0, b = 0, c = 0, d = 0, e = 0, f = 0, g = 0, h = 0;
  unsigned start = now();
  for (int turn = 0; turn < 400 * STRETCH; turn++)
    __asm__ volatile(TIMES_8(ADD(0) ADD(1) ADD(2) ADD(3) ADD(4) ADD(5) ADD(6) ADD(7))
                     : "+r"(a), "+r"(b), "+r"(c), "+r"(d), "+r"(e), "+r"(f), "+r"(g), "+r"(h)
                     : "r"((unsigned long)start)
                     : "cc");
  return since(start);
}

// Puts a value among `count` that are in rising order, of which `room` are kept. Gives the new count.
static int insert(float *values, int count, int room, float value) {
  int at = count;
  for (; at > 0 && values[at - 1] > value; at--)
    if (at < room)
      values[at] = values[at - 1];
  if (at < room)
    values[at] = value;
  return count < room ? count + 1 : room;
}

// The quickest bursts so far. Several must bear out the core's full rate.
static float quickest[WITNESSES];
static int witnesses;

static int is_quiet(const struct Sample *sample) { return sample->burst <= 1.05f * quickest[witnesses - 1]; }

// Sorts the cycles of a job's undisturbed samples into `cycles`, and counts them.
static int sift(const struct Job *job, float *cycles) {
  int count = 0;
  for (int at = 0; at < job->count; at++)
    if (is_quiet(&job->samples[at]))
      count = insert(cycles, count, KEPT, job->samples[at].cycles);
  return count;
}

// A core may hold back dense code until it has been busy for a while. After the idle chains above, a Zen 3 took up to
// twice as long over such a loop, by an amount that drifted from one sample to the next.
static void load_the_core(void) {
#if defined(__x86_64__)
  static float lines[48] __attribute__((aligned(64)));
  unsigned long turns = 200000;
  __asm__ volatile(".p2align 6\n 1: movups (%1), %%xmm0\n movups 64(%1), %%xmm1\n movups %%xmm2, 128(%1)\n"
                   "mulps %%xmm0, %%xmm0\n mulps %%xmm1, %%xmm1\n dec %0\n jnz 1b"
                   : "+r"(turns)
                   : "r"(lines)
                   : "xmm0", "xmm1", "cc", "memory");
#endif
}

static void take_sample(struct Job *job, int index) {
  load_the_core();
  prepare(index, job->turns);
  float first_scale = ticks_per_cycle(), before = burst();
  unsigned start = now();
  run(index, job->turns);
  float ticks = since(start), after = burst(), second_scale = ticks_per_cycle();
  // The clock changed, or a chain was interrupted.
  if (first_scale > 1.01f * second_scale || second_scale > 1.01f * first_scale)
    return;
  float scale = first_scale < second_scale ? first_scale : second_scale;
  struct Sample sample = {ticks / scale / job->turns, (before > after ? before : after) / scale};
  witnesses = insert(quickest, witnesses, WITNESSES, sample.burst);
  if (job->count < KEPT) {
    job->samples[job->count++] = sample;
    return;
  }
  struct Sample *worst = job->samples;
  for (int at = 1; at < KEPT; at++)
    worst = job->samples[at].burst > worst->burst ? &job->samples[at] : worst;
  if (!is_quiet(worst) && sample.burst < worst->burst)
    *worst = sample;
}

// Long enough to hide the clock's grain, and short enough to fit between interruptions.
static unsigned long turns_for(int job) {
  float least = 0;
  for (int attempt = 0; attempt < 4; attempt++) {
    prepare(job, 64);
    unsigned start = now();
    run(job, 64);
    float cycles = since(start) / 64 / ticks_per_cycle();
    least = attempt == 0 || cycles < least ? cycles : least;
  }
  return 16 + (unsigned long)(40000 * STRETCH / (least + 1));
}

static void print(const char *text) {
  while (*text)
    putchar(*text++);
}

static void print_whole(unsigned long number) {
  if (number >= 10)
    print_whole(number / 10);
  putchar('0' + number % 10);
}

static void print_cell(float number) {
  unsigned long whole = number + 0.005f, hundredths = (number + 0.005f - whole) * 100;
  print(","), print_whole(whole), print(hundredths < 10 ? ".0" : "."), print_whole(hundredths);
}

// Prints, as CSV, the cycles that a turn of each job takes.
static void measure(struct Job *jobs, int count, float seconds) {
  float cycles[KEPT];
  start_clock();
  clock_overhead = -1;
  for (int attempt = 0; attempt < 100; attempt++) {
    unsigned start = now(), ticks = (now() - start) & CLOCK_MASK;
    clock_overhead = ticks < clock_overhead ? ticks : clock_overhead;
  }
  for (int job = 0; job < count; job++)
    jobs[job].turns = jobs[job].turns ? jobs[job].turns : turns_for(job);
  for (int round = 0, sampled = 1; sampled; round++) {
    float spent = progress(round, seconds);
    sampled = 0;
    // A core that is shared from the start looks quiet, so it is watched for a while whatever it shows.
    for (int job = 0; job < count && spent < 1; job++)
      if (spent < 0.25f || sift(&jobs[job], cycles) < KEPT)
        take_sample(&jobs[job], job), sampled = 1;
  }
  print("loop,cycles,spread,samples,program\n");
  for (int job = 0; job < count; job++) {
    int quiet = sift(&jobs[job], cycles);
    print(jobs[job].name);
    print_cell(quiet ? cycles[quiet / 2] : 0);
    print_cell(quiet ? 50 * (cycles[3 * quiet / 4] - cycles[quiet / 4]) / cycles[quiet / 2] : 0);
    print(","), print_whole(quiet), print("," PROGRAM "\n");
  }
}
