/* SPDX-License-Identifier: GPL-2.0 */
/*
 * kpool: an executor for drivers. docs/drivers.md teaches it; each function's
 * kernel-doc is at its definition.
 */
#ifndef _LINUX_KPOOL_H
#define _LINUX_KPOOL_H

#include <linux/build_bug.h>
#include <linux/compiler.h>
#include <linux/ktime.h>
#include <linux/limits.h>
#include <linux/timerqueue.h>
#include <linux/types.h>
#include <uapi/linux/kpool.h>

struct cpumask;
struct device;
struct kpool;

/* A queue_capacity with no limit. */
#define KPOOL_UNBOUNDED		UINT_MAX
/* How deep KPOOL_CALLER_RUNS may nest on one stack; past it, -EAGAIN. */
#define KPOOL_MAX_NESTING	4
/* How many of a pool's tasks may run in their submitters at once; likewise. */
#define KPOOL_MAX_CALLER_RUNS	1024
/* The longest delay or period: ten years. */
#define KPOOL_MAX_DELAY		((ktime_t)3650 * 86400 * NSEC_PER_SEC)
/* From kpool_schedule() and its kin: no new submit, the pending one moved. */
#define KPOOL_MOVED		1

/**
 * struct kpool_task - one piece of work, embedded in the object it works on
 * @run: does the work, in process context; a negative result counts as failed
 * @done: optional; told the outcome of each accepted submit that was not
 *	cancelled: what @run returned, -ENOBUFS (discarded) or -ECANCELED (ended
 *	by a shutdown). It runs in process context and may sleep. It should be
 *	brief, and never depend on another task beginning: it holds a thread that the
 *	pool already counts as free.
 *
 * A submit that returns 0 ends exactly once: @done is called, or a cancel
 * returns true. Once @run is entered the pool does not touch the task for that
 * submit, so a task without @done may free itself in @run, and one with @done
 * is freed there. The pool knows a running task by its address: free it last,
 * or a new task in the same memory waits for the old one to return.
 */
struct kpool_task {
	int (*run)(struct kpool_task *task);
	void (*done)(struct kpool_task *task, int result);
	/* private: */
	struct kpool *pool;
	struct list_head node;
	struct hlist_head waiters;
	u32 epoch;
	u32 accepted;
	u32 accepted_ns;
	u16 disabled;
	u8 place;
	u8 timing : 2;
	u8 periodic : 1;
	u8 errand : 1;
};

/**
 * struct kpool_delayed_task - a task that can wait for a deadline
 * @task: the task, to be set up with kpool_task_init(), and passed to
 *	kpool_cancel(), kpool_wait() and the rest like any other
 */
struct kpool_delayed_task {
	struct kpool_task task;
	/* private: */
	struct timerqueue_node timer;
	ktime_t period;
	bool fixed_rate;
	bool moved;
};

/**
 * struct kpool_future - a task that keeps its result
 * @task: what the future's function is passed; hooks see it too
 */
struct kpool_future {
	struct kpool_task task;
	/* private: */
	struct kpool *pool;
	int state;
	int result;
	bool freezable;
};

/**
 * struct kpool_hooks - optional callbacks of a pool; all may sleep
 * @before_execute: before each run, on the thread that makes it
 * @after_execute: after each run and before its done. A task without a done
 *	may have been freed by now: its address is then only an identity.
 * @terminated: once, in %KPOOL_TIDYING, after the last worker has gone
 * @reject: picks the policy for a task that kpool_execute() found no room for
 * @worker_start: on each new worker before its first task; may store a pointer
 *	for kpool_worker_context(). An error is a failed thread start: it is
 *	counted and retried, and @worker_exit is not called.
 * @worker_exit: on each worker after its last task
 */
struct kpool_hooks {
	void (*before_execute)(struct kpool *pool, struct kpool_task *task);
	void (*after_execute)(struct kpool *pool, struct kpool_task *task, int result);
	void (*terminated)(struct kpool *pool);
	enum kpool_policy (*reject)(struct kpool *pool, struct kpool_task *task);
	int (*worker_start)(struct kpool *pool, void **context);
	void (*worker_exit)(struct kpool *pool, void *context);
};

/**
 * struct kpool_config - a pool's settings; zero is valid for all but @max_size
 * @core_size: workers that are added before anything is queued, up to @max_size
 * @max_size: the most workers, 1 to %KPOOL_MAX_WORKERS
 * @queue_capacity: up to %KPOOL_MAX_CAPACITY, or %KPOOL_UNBOUNDED; 0 is a hand-off
 * @keep_alive_ms: how long a worker above @core_size may be idle; above 0 with
 *	%KPOOL_CORE_TIMEOUT, and for ever above %INT_MAX
 * @policy: what kpool_execute() does when the pool is saturated
 * @flags: %KPOOL_EAGER, %KPOOL_FREEZABLE and the others of <uapi/linux/kpool.h>
 * @stall_ms: how long tasks may wait with none beginning before the kernel log
 *	says so; 0 for %KPOOL_STALL_DEFAULT_MS, or %KPOOL_STALL_NEVER
 * @nice: the workers' nice value, -20 to 19
 * @rt_priority: 1 to 99 for SCHED_FIFO workers, whose @nice must be 0
 * @cpumask: where workers run, or NULL for anywhere; copied. Isolated CPUs are
 *	left out unless it names no other. While none of it is online, workers
 *	run on any CPU that is not isolated.
 * @hooks: callbacks, or NULL; copied
 * @data: for the hooks, through kpool_data()
 */
struct kpool_config {
	unsigned int core_size;
	unsigned int max_size;
	unsigned int queue_capacity;
	unsigned int keep_alive_ms;
	enum kpool_policy policy;
	unsigned int flags;
	unsigned int stall_ms;
	int nice;
	unsigned int rt_priority;
	const struct cpumask *cpumask;
	const struct kpool_hooks *hooks;
	void *data;
};

/**
 * KPOOL_FIXED() - initialiser for a pool of a fixed number of workers
 * @workers: how many
 * @capacity: how many more tasks may wait
 * @...: further fields, such as ``.policy = KPOOL_BLOCK``
 */
#define KPOOL_FIXED(workers, capacity, ...) \
	{ .core_size = (workers), .max_size = (workers), .queue_capacity = (capacity), __VA_ARGS__ }

/**
 * KPOOL_CACHED() - initialiser for a pool with no queue that grows on demand
 * @workers: the most workers; each leaves after a minute without work
 * @...: further fields
 */
#define KPOOL_CACHED(workers, ...) \
	{ .max_size = (workers), .keep_alive_ms = 60000, __VA_ARGS__ }

/**
 * KPOOL_ORDERED() - initialiser for a pool that runs one task at a time, in order
 * @capacity: how many more tasks may wait
 * @...: further fields; %KPOOL_CALLER_RUNS would give up the order
 */
#define KPOOL_ORDERED(capacity, ...) KPOOL_FIXED(1, capacity, __VA_ARGS__)

/**
 * struct kpool_histogram - how long tasks took, estimated from a sample
 * @buckets: tasks by duration; see %KPOOL_HISTOGRAM_BUCKETS
 * @total_ns: the sum of their durations
 */
struct kpool_histogram {
	u64 buckets[KPOOL_HISTOGRAM_BUCKETS];
	u64 total_ns;
};

/**
 * struct kpool_stats - one consistent snapshot of a pool
 * @state: where the pool is in its life
 * @pool_size: workers, from the moment that one is decided on
 * @active: tasks that are running or have a worker set aside
 * @idle: @pool_size less @active
 * @queued: tasks that wait for a worker, or for their own earlier run
 * @largest_pool_size: the peak of @pool_size
 * @largest_queued: the peak of @queued
 * @oldest_queued_ms: the age of the oldest task that has not begun
 * @submitted: always @rejected + @caller_ran + @discarded + @cancelled +
 *	@completed + @active + @queued; a delayed task counts when it is due
 * @completed: runs that workers finished
 * @failed: the part of @completed with a negative result
 * @rejected: refused submits, except with -EBUSY
 * @discarded: tasks that a policy dropped
 * @cancelled: tasks that a cancel or kpool_shutdown_now() kept from running
 * @caller_ran: tasks that %KPOOL_CALLER_RUNS ran in their submitter
 * @threads_created: threads that started
 * @spawn_failures: threads that did not
 * @stalls: times that the pool was reported as stalled
 */
struct kpool_stats {
	enum kpool_state state;
	unsigned int pool_size;
	unsigned int active;
	unsigned int idle;
	unsigned int queued;
	unsigned int largest_pool_size;
	unsigned int largest_queued;
	unsigned int oldest_queued_ms;
	u64 submitted;
	u64 completed;
	u64 failed;
	u64 rejected;
	u64 discarded;
	u64 cancelled;
	u64 caller_ran;
	u64 threads_created;
	u64 spawn_failures;
	u64 stalls;
};

/*
 * Drivers embed the structures above, so each one that includes this header
 * refers to a symbol that only a kpool.ko of the same layout exports. Raise the
 * number with any change to them.
 */
#define KPOOL_LAYOUT kpool_layout_1
extern const char KPOOL_LAYOUT;
static const char *const kpool_layout_check __used = &KPOOL_LAYOUT;
static_assert(sizeof(struct kpool_task) == 6 * sizeof(void *) + 16);

/* Pools */
__printf(2, 3)
struct kpool *kpool_create(const struct kpool_config *config, const char *namefmt, ...);
__printf(3, 4)
struct kpool *devm_kpool_create(struct device *dev, const struct kpool_config *config,
				const char *namefmt, ...);
void kpool_destroy(struct kpool *pool);
const char *kpool_name(const struct kpool *pool);
void *kpool_data(const struct kpool *pool);

unsigned int kpool_prestart(struct kpool *pool, unsigned int count);
void kpool_get_config(struct kpool *pool, struct kpool_config *config);
int kpool_set_config(struct kpool *pool, const struct kpool_config *config, unsigned int fields);
void kpool_get_stats(struct kpool *pool, struct kpool_stats *stats);
void kpool_get_histograms(struct kpool *pool, struct kpool_histogram *wait,
			  struct kpool_histogram *run);

void kpool_shutdown(struct kpool *pool);
unsigned int kpool_shutdown_now(struct kpool *pool);
int kpool_await_termination(struct kpool *pool, long timeout);
int kpool_await_termination_killable(struct kpool *pool, long timeout);

/* Tasks */
void kpool_task_init(struct kpool_task *task, int (*run)(struct kpool_task *task),
		     void (*done)(struct kpool_task *task, int result));
int kpool_execute(struct kpool *pool, struct kpool_task *task);
int kpool_execute_atomic(struct kpool *pool, struct kpool_task *task);
int kpool_execute_timeout(struct kpool *pool, struct kpool_task *task, long timeout);

bool kpool_cancel(struct kpool *pool, struct kpool_task *task);
bool kpool_cancel_sync(struct kpool *pool, struct kpool_task *task);
bool kpool_disable(struct kpool *pool, struct kpool_task *task);
bool kpool_disable_sync(struct kpool *pool, struct kpool_task *task);
bool kpool_enable(struct kpool *pool, struct kpool_task *task);
bool kpool_interrupt(struct kpool *pool, struct kpool_task *task);

int kpool_wait(struct kpool *pool, struct kpool_task *task, long timeout);
int kpool_wait_killable(struct kpool *pool, struct kpool_task *task, long timeout);
int kpool_flush(struct kpool *pool);
int kpool_flush_killable(struct kpool *pool);
int kpool_drain(struct kpool *pool);

/* For a running task */
bool kpool_interrupted(void);
void *kpool_worker_context(struct kpool *pool);

/* Delayed and periodic tasks */
int kpool_schedule(struct kpool *pool, struct kpool_delayed_task *delayed, ktime_t delay);
int kpool_schedule_at_fixed_rate(struct kpool *pool, struct kpool_delayed_task *delayed,
				 ktime_t delay, ktime_t period);
int kpool_schedule_with_fixed_delay(struct kpool *pool, struct kpool_delayed_task *delayed,
				    ktime_t delay, ktime_t period);

/* Futures */
void kpool_future_init(struct kpool_future *future, int (*run)(struct kpool_task *task));
int kpool_submit(struct kpool *pool, struct kpool_future *future);
bool kpool_future_done(const struct kpool_future *future);
int kpool_future_get(struct kpool_future *future, long timeout, int *result);
int kpool_future_get_killable(struct kpool_future *future, long timeout, int *result);
int kpool_future_wait_all(struct kpool_future *const *futures, unsigned int count, long timeout);
bool kpool_future_cancel(struct kpool_future *future, bool interrupt);

#endif /* _LINUX_KPOOL_H */
