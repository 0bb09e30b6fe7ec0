/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the suites share: pools, probes and calls on other threads, all of which
 * are cleaned up however a test ends.
 *
 * The machine may stall at any moment. So a test waits for events, and asserts
 * that time has passed, never that it has not.
 */
#ifndef KPOOL_KUNIT_FIXTURE_H
#define KPOOL_KUNIT_FIXTURE_H

#include <kunit/test.h>
#include <linux/delay.h>
#include <linux/kpool.h>
#include <linux/sched/signal.h>
#include <linux/wait.h>

/* Only ever reached by a test that would otherwise hang. */
extern unsigned int guard_seconds;
#define GUARD		((long)guard_seconds * HZ)
#define HOUR_MS		3600000
#define HOUR		ms_to_ktime(HOUR_MS)
/* What a probe's outcome is before its first done. */
#define NO_OUTCOME	INT_MIN

struct probe;
typedef int (*action_t)(struct probe *probe);

/* A task that does as it is told, and notes what happens to it. */
struct probe {
	union {
		struct kpool_task task;
		struct kpool_delayed_task delayed;
		struct kpool_future future;
	};
	struct kunit *test;
	struct kpool *pool;

	/* A run waits while @held, and then returns what @body does, or @result. */
	bool held;
	bool stubborn;		/* else an interrupt ends the hold, and the run with -EINTR */
	action_t body;
	int result;
	/* A done waits while @held_in_done, and then calls @after. */
	bool held_in_done;
	action_t after;
	/* For actions. */
	struct probe *target;	/* itself at first */
	long timeout;		/* GUARD at first */
	void *data;

	int runs, dones;	/* that have begun */
	int outcome;		/* what the last done was told */
	int after_result;
	bool interrupted;	/* during a hold */
	int run_order, done_order;	/* among all of the test's runs and dones */
	ktime_t began;
	struct task_struct *thread;	/* of the last run */

	atomic_t inside;
	wait_queue_head_t gate;
	struct list_head node;
};

/* An action in progress on a thread of its own. */
struct call {
	struct task_struct *thread;
	action_t action;
	struct probe *probe;
	bool entered, returned;
	int result;
	struct list_head node;
};

int fixture_init(struct kunit *test);
int local_fixture_init(struct kunit *test);
void fixture_exit(struct kunit *test);
/* True once the test has ended: whatever loops on another thread must stop. */
bool test_is_over(struct kunit *test);

/* KUnit keeps results in a suite's cases, so a second suite needs a copy of them. */
struct local_suite {
	struct kunit_suite suite;
	const struct kunit_case *originals;
};

/* On plain pools. */
#define PLAIN_SUITE(topic, cases)				\
	static struct kunit_suite topic##_suite = {		\
		.name = "kpool_" #topic,			\
		.init = fixture_init,				\
		.exit = fixture_exit,				\
		.test_cases = cases,				\
	};							\
	kunit_test_suite(topic##_suite)

/* On local pools. After each start(), the test moves on to the next CPU, and so the next queue. */
#define LOCAL_SUITE(topic, cases)					\
	static struct kunit_case topic##_copies[ARRAY_SIZE(cases)];	\
	static struct local_suite topic##_local = {			\
		.suite.name = "kpool_" #topic "_local",			\
		.suite.init = local_fixture_init,			\
		.suite.exit = fixture_exit,				\
		.suite.test_cases = topic##_copies,			\
		.originals = cases,					\
	};								\
	kunit_test_suite(topic##_local.suite)

/* On both. */
#define SUITE(topic, cases)				\
	static struct local_suite topic##_local;	\
	PLAIN_SUITE(topic, cases);			\
	LOCAL_SUITE(topic, cases)

/* KPOOL_LOCAL or 0: what new_pool() adds to the flags. */
unsigned int kind_of_pools(struct kunit *test);
/* For a test of order: on local pools, it and its calls stay on one CPU. */
void use_one_queue(struct kunit *test);
/* Pin the test's own thread, on either kind of pool. */
void stay_on_cpu(struct kunit *test, int cpu);

bool keep_waiting(unsigned long since);
void __noreturn never_happened(struct kunit *test, const char *what, const char *file, int line);

#define AWAIT(test, condition) do {						\
	unsigned long __since = jiffies;					\
										\
	while (!(condition))							\
		if (!keep_waiting(__since))					\
			never_happened(test, #condition, __FILE__, __LINE__);	\
	smp_rmb();	/* what was noted before the condition came true */	\
} while (0)

/* Time for something that must not happen to happen. */
static inline void linger(void)
{
	msleep(20);
}

/* The figures go by jiffies and local_clock(), which stand still while a guest's tick is late. */
#define CLOCK_LAG_MS	100
#define CLOCK_LAG_NS	(CLOCK_LAG_MS * NSEC_PER_MSEC)

/* Let @ms pass by those too. */
static inline void spend(unsigned int ms)
{
	fsleep((ms + CLOCK_LAG_MS) * USEC_PER_MSEC);
}

static inline s64 ms_since(ktime_t then)
{
	return ktime_ms_delta(ktime_get(), then);
}

/* Pools. A keep-alive that is left out is an hour. */
struct kpool *new_pool(struct kunit *test, const struct kpool_config *config);
void destroy_pool(struct kunit *test, struct kpool *pool);
/* For a test that destroys it in some other way. */
void forget_pool(struct kunit *test, struct kpool *pool);

#define POOL(test, core, max, queue, ...)					\
	new_pool(test, &(struct kpool_config){ .core_size = (core), .max_size = (max), \
					       .queue_capacity = (queue), __VA_ARGS__ })
/* For a test of order. */
#define FIFO_POOL(test, ...)	(use_one_queue(test), POOL(test, __VA_ARGS__))
#define RETUNE(pool, fields, ...) \
	kpool_set_config(pool, &(struct kpool_config){ __VA_ARGS__ }, fields)

void resize(struct kunit *test, struct kpool *pool, unsigned int core, unsigned int max);
/* A thread that stalls is given a spare, within max_size. So lower that before counting threads. */
void forbid_spares(struct kunit *test, struct kpool *pool, unsigned int threads);
/* A snapshot, checked to add up. For the test's own thread, until its next call. */
const struct kpool_stats *stats(struct kpool *pool);
/* How many threads bear the pool's name; and how many of those are asleep and idle. */
unsigned int threads(struct kpool *pool);
unsigned int idle_threads(struct kpool *pool);
/* Write @value to a file of the pool's directory in sysfs. Returns 0 or the error. */
int write_setting(struct kpool *pool, const char *name, const char *value);
/* Such a file of the pool of that name, for __fput_sync(); or an ERR_PTR(). */
struct file *open_file_of(const char *pool, const char *name, int flags);

void expect_counts(struct kunit *test, struct kpool *pool, unsigned int size, unsigned int active,
		   unsigned int queued, const char *file, int line);
#define EXPECT_COUNTS(test, pool, size, active, queued) \
	expect_counts(test, pool, size, active, queued, __FILE__, __LINE__)

/* Probes: not submitted; the same but held; submitted; submitted and held; and in that hold. */
struct probe *new_probe(struct kunit *test, struct kpool *pool);
struct probe *held_probe(struct kunit *test, struct kpool *pool);
struct probe *submitted(struct kunit *test, struct kpool *pool);
struct probe *submitted_held(struct kunit *test, struct kpool *pool);
struct probe *running(struct kunit *test, struct kpool *pool);
/* Not submitted; with a @body, which acts on @target or with NULL on the probe itself. */
struct probe *acting(struct kunit *test, struct kpool *pool, action_t body, struct probe *target);
/* Not submitted; a future in place of the task, so without a done. */
struct probe *new_future(struct kunit *test, struct kpool *pool);

/* Submit @probe, which must be accepted. */
void start(struct probe *probe);
/* End the hold of its run; the same and that of its done, and wait until it has ended. */
void release(struct probe *probe);
void finish(struct probe *probe);
/* start() and finish(), and its outcome. */
int outcome_of(struct probe *probe);
/* Have @count tasks running at once, and let them all go together. */
void burst(struct kunit *test, struct kpool *pool, unsigned int count);

/* After one submit: it ran or not, and done was called once, with @outcome. */
void expect_ended(struct probe *probe, int runs, int outcome, const char *file, int line);
#define EXPECT_RAN(probe, outcome)	expect_ended(probe, 1, outcome, __FILE__, __LINE__)
#define EXPECT_DROPPED(probe, outcome)	expect_ended(probe, 0, outcome, __FILE__, __LINE__)
#define EXPECT_UNTOUCHED(probe)		expect_ended(probe, 0, NO_OUTCOME, __FILE__, __LINE__)

/* Calls: begun; and begun, and now asleep in @action. */
struct call *new_call(action_t action, struct probe *probe);
struct call *blocked_call(action_t action, struct probe *probe);
bool still_blocked(struct call *call);
/* Wait for its result; the same after a fatal signal. */
int result_of(struct call *call);
int result_when_killed(struct call *call);

/* Actions that make one call of the API, on the probe's target. */
int do_execute(struct probe *probe);
int do_execute_timeout(struct probe *probe);
int do_cancel_sync(struct probe *probe);
int do_wait(struct probe *probe);
int do_flush(struct probe *probe);
int do_drain(struct probe *probe);
int do_await_termination(struct probe *probe);
int do_shutdown_now(struct probe *probe);
int do_destroy(struct probe *probe);
/* The future's result, or the error of the wait. */
int do_get(struct probe *probe);

#endif /* KPOOL_KUNIT_FIXTURE_H */
