/* SPDX-License-Identifier: GPL-2.0 */
/*
 * kpool: an executor for drivers. docs/drivers.md teaches it; each function's
 * kernel-doc is at its definition.
 */
#ifndef _LINUX_KPOOL_H
#define _LINUX_KPOOL_H

#include <linux/atomic.h>
#include <linux/build_bug.h>
#include <linux/compiler.h>
#include <linux/export.h>
#include <linux/init.h>
#include <linux/jiffies.h>
#include <linux/ktime.h>
#include <linux/limits.h>
#include <linux/minmax.h>
#include <linux/timerqueue.h>
#include <linux/types.h>
#include <uapi/linux/kpool.h>

struct cpumask;
struct device;
struct kpool;
struct kpool_group;
struct kpool_shard;
struct module;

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
/* A priority whose tasks wait gets a turn after so many of higher ones have begun. */
#define KPOOL_MAX_PASSED_OVER	64

enum kpool_priority {
	KPOOL_PRIORITY_LOW = -1,
	KPOOL_PRIORITY_NORMAL,
	KPOOL_PRIORITY_HIGH,
};

/* A place in a group. Private. */
struct kpool_member {
	struct kpool_group *group;
	struct list_head link;
};

/**
 * struct kpool_task - one piece of work, embedded in the object it works on
 * @run: does the work, in process context; a negative result counts as failed
 * @done: optional; told the outcome of each accepted submit that was not
 *	cancelled: what @run returned, -ENOBUFS (discarded) or -ECANCELED (ended
 *	by a shutdown, or with its group). It runs in process context and may sleep,
 *	on a thread whose slot the pool already counts as free.
 *
 * A submit that returns 0 ends exactly once: @done is called, or a cancel
 * returns true. Once @run is entered the pool does not touch the task for that
 * submit, so a task without @done may free itself in @run, and one with @done
 * is freed there. The pool knows a running task by its address and its @run: a
 * new task that has the same two waits for the old one to return. But in a
 * %KPOOL_LOCAL pool, a task that is set up anew forgets on which CPU it was running.
 */
struct kpool_task {
	int (*run)(struct kpool_task *task);
	void (*done)(struct kpool_task *task, int result);
	/* private: */
	atomic64_t state;
	struct list_head node;
	u32 epoch;
	u32 accepted;
	union {
		u32 accepted_ns;
		int result;
	};
	u8 place;
	u8 flags;
	u8 timing;
	s8 priority;
	struct kpool_member member;
};

/**
 * KPOOL_TASK_INIT() - initialiser for a static or on-stack task
 * @run_fn: as for kpool_task_init()
 * @done_fn: likewise
 */
#define KPOOL_TASK_INIT(run_fn, done_fn) { .run = (run_fn), .done = (done_fn) }

/**
 * DEFINE_KPOOL_TASK() - define a static or on-stack task
 * @name: the variable
 * @run_fn: as for kpool_task_init()
 * @done_fn: likewise
 */
#define DEFINE_KPOOL_TASK(name, run_fn, done_fn) \
	struct kpool_task name = KPOOL_TASK_INIT(run_fn, done_fn)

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
	struct list_head series;
	u32 armed_epoch;
	bool sorted;
	bool relative;
	bool fixed_rate;
	bool moved;
	bool again;
};

/**
 * KPOOL_DELAYED_TASK_INIT() - initialiser for a static or on-stack delayed task
 * @run_fn: as for kpool_task_init()
 * @done_fn: likewise
 */
#define KPOOL_DELAYED_TASK_INIT(run_fn, done_fn) { .task = KPOOL_TASK_INIT(run_fn, done_fn) }

/**
 * DEFINE_KPOOL_DELAYED_TASK() - define a static or on-stack delayed task
 * @name: the variable
 * @run_fn: as for kpool_task_init()
 * @done_fn: likewise
 */
#define DEFINE_KPOOL_DELAYED_TASK(name, run_fn, done_fn) \
	struct kpool_delayed_task name = KPOOL_DELAYED_TASK_INIT(run_fn, done_fn)

/**
 * struct kpool_future - a task that keeps its result
 * @task: what the future's function is passed; hooks see it too
 */
struct kpool_future {
	struct kpool_task task;
	/* private: */
	atomic_long_t state;
	int result;
};

/**
 * KPOOL_FUTURE_INIT() - initialiser for a static or on-stack future
 * @run_fn: as for kpool_future_init()
 */
#define KPOOL_FUTURE_INIT(run_fn) { .task.run = (run_fn) }

/* What a group does with its tasks, for kpool_group_init(). */
#define KPOOL_GROUP_SERIAL	(1U << 0)	/* run one at a time, in order */
#define KPOOL_GROUP_IN_ORDER	(1U << 1)	/* run in parallel, and call done in order */
#define KPOOL_GROUP_COLLECT	(1U << 2)	/* keep those that ended, for kpool_group_next() */

/**
 * struct kpool_group - tasks of one pool that are ordered, waited for or cancelled together
 *
 * A group has no thread and allocates nothing. It may be freed once all of its
 * tasks have ended, and so never by one of them. It is not to be used after its pool
 * is destroyed.
 */
struct kpool_group {
	/* private: */
	struct kpool *pool;
	struct kpool_shard *shard;
	int (*last_run)(struct kpool_task *task);
	unsigned int flags;
	int first_error;
	struct list_head members;
	struct list_head collected;
	struct list_head waiters;
};

/**
 * struct kpool_hooks - optional callbacks of a pool; all may sleep
 * @before_execute: before each run, on the thread that makes it. The task may be kpool's
 *	own, for a program's request or for kpool_for_each(): check its run before container_of().
 * @after_execute: after each run and before its done. A task without a done
 *	may have been freed by now: its address is then only an identity.
 * @terminated: once, in %KPOOL_TIDYING, after the last worker has gone
 * @reject: picks the policy for a task that kpool_execute() found no room for
 * @worker_start: on each new worker before its first task; may store a pointer
 *	for kpool_worker_context(). An error is a failed thread start: it is
 *	counted and retried, and @worker_exit is not called.
 * @worker_exit: on each worker after its last task. Until it returns, the worker
 *	counts against max_size.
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
 * @elastic: above @core_size, add a worker whenever tasks wait and fewer workers
 *	are awake than the pool has CPUs; see KPOOL_ELASTIC()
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
	bool elastic;
	/* private: of the pools that programs make */
	unsigned int time_limit_ms;
	unsigned int attach_group;	/* a group's id plus 1, or 0 for anyone */
	const char *cgroup;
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
 * KPOOL_ELASTIC() - initialiser for a pool that needs no sizing, as a workqueue needs none
 * @workers: the most tasks that may run at once, asleep or not
 * @...: further fields, such as ``.flags = KPOOL_LOCAL``
 *
 * It refuses nothing, adds a worker when tasks wait and the running ones sleep, and
 * gives back those that have been idle for five seconds.
 */
#define KPOOL_ELASTIC(workers, ...)						\
	{ .max_size = (workers), .queue_capacity = KPOOL_UNBOUNDED,		\
	  .keep_alive_ms = 5000, .elastic = true, __VA_ARGS__ }

/**
 * struct kpool_histogram - how long tasks took; see kpool_get_histograms()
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
 * @queued: tasks that wait for a worker, their own earlier run or their turn in a group
 * @blocked: submitters that wait for room; their tasks are not counted yet
 * @tenants: always 0 for a driver's pool
 * @largest_pool_size: the peak of @pool_size
 * @largest_queued: the peak of @queued
 * @oldest_queued_ms: the age of the oldest task that has not begun, blocked or not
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
 * @max_wait_ns: the longest time from a submit to the start of a run that has ended
 * @max_run_ns: the longest run on a worker
 */
struct kpool_stats {
	enum kpool_state state;
	unsigned int pool_size;
	unsigned int active;
	unsigned int idle;
	unsigned int queued;
	unsigned int blocked;
	unsigned int tenants;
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
	u64 max_wait_ns;
	u64 max_run_ns;
};

/*
 * Drivers embed the structures above, so each one that includes this header
 * refers to a symbol that only a kpool.ko of the same layout exports. Raise the
 * number with any change to them.
 */
#define KPOOL_LAYOUT kpool_layout_2
extern const char KPOOL_LAYOUT;
static const char *const kpool_layout_check __used = &KPOOL_LAYOUT;
static_assert(sizeof(struct kpool_task) <= 80);

/* Pools */
__printf(4, 5)
struct kpool *__kpool_create(struct module *owner, struct device *dev,
			     const struct kpool_config *config, const char *namefmt, ...);

/**
 * kpool_create() - create a pool
 * @config: its settings; see KPOOL_FIXED(), KPOOL_CACHED(), KPOOL_ORDERED() and
 *	KPOOL_ELASTIC()
 * @...: a printf format of its name, and the arguments
 *
 * Any name but the empty one will do. It is cut to %KPOOL_NAME_MAX, a character that
 * sysfs and kpoolctl do not take becomes ``_``, and a name that is taken gets a
 * number: kpool_name() has the outcome.
 *
 * The pool has no thread until work comes. But a %KPOOL_MEM_RECLAIM pool starts one,
 * and a real-time pool those of its core, with their worker_start hooks, before this
 * returns. The calling module must destroy the pool before it is unloaded.
 *
 * Context: Process context; sleeps. Takes the CPU hotplug lock for reading.
 * Return: The pool, or an ERR_PTR(): %-EINVAL, and the kernel log names the
 * setting; %-ENOMEM; or why a reclaim pool's worker did not start.
 */
#define kpool_create(config, ...) __kpool_create(THIS_MODULE, NULL, config, __VA_ARGS__)

/**
 * devm_kpool_create() - create a pool that is destroyed when a driver detaches
 * @dev: the device
 * @config: as for kpool_create()
 * @...: as for kpool_create()
 *
 * Managed resources go in reverse order: create the pool after what its tasks
 * use, and before what submits to it.
 *
 * Context: As kpool_create().
 * Return: As kpool_create().
 */
#define devm_kpool_create(dev, config, ...) __kpool_create(THIS_MODULE, dev, config, __VA_ARGS__)

/* Local, elastic pools for any driver's odd jobs. Never retune, drain or end them. */
extern struct kpool *kpool_system;
extern struct kpool *kpool_system_freezable;

void kpool_destroy(struct kpool *pool);
void kpool_drain_and_destroy(struct kpool *pool);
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
int devm_kpool_task_init(struct device *dev, struct kpool_task *task,
			 int (*run)(struct kpool_task *task),
			 void (*done)(struct kpool_task *task, int result));
void kpool_task_set_priority(struct kpool_task *task, enum kpool_priority priority);
int kpool_execute(struct kpool *pool, struct kpool_task *task);
int kpool_execute_atomic(struct kpool *pool, struct kpool_task *task);
int kpool_execute_timeout(struct kpool *pool, struct kpool_task *task, long timeout);
int kpool_execute_uninterruptible(struct kpool *pool, struct kpool_task *task);
int kpool_execute_on(struct kpool *pool, int cpu, struct kpool_task *task);
int kpool_execute_many(struct kpool *pool, struct kpool_task **tasks, unsigned int count);
bool kpool_pending(const struct kpool_task *task);

/* From here to kpool_wait_killable(), a NULL pool is the one that the task last went to. */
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
struct kpool_task *kpool_current_task(void);
void *kpool_worker_context(struct kpool *pool);

/* Delayed and periodic tasks */
int kpool_schedule(struct kpool *pool, struct kpool_delayed_task *delayed, ktime_t delay);
int kpool_schedule_unless_pending(struct kpool *pool, struct kpool_delayed_task *delayed,
				  ktime_t delay);
int kpool_schedule_at_fixed_rate(struct kpool *pool, struct kpool_delayed_task *delayed,
				 ktime_t delay, ktime_t period);
int kpool_schedule_with_fixed_delay(struct kpool *pool, struct kpool_delayed_task *delayed,
				    ktime_t delay, ktime_t period);
int kpool_flush_delayed(struct kpool *pool, struct kpool_delayed_task *delayed);
ktime_t kpool_time_remaining(struct kpool_delayed_task *delayed);

/**
 * kpool_jiffies_to_ktime() - a number of jiffies as a delay or a period
 * @ticks: the jiffies; ``deadline - jiffies`` gives 0 once the deadline has passed
 *
 * Context: Any.
 * Return: That time, but at most %KPOOL_MAX_DELAY.
 */
static inline ktime_t kpool_jiffies_to_ktime(unsigned long ticks)
{
	return clamp_t(s64, (long)ticks, 0, KPOOL_MAX_DELAY / TICK_NSEC) * TICK_NSEC;
}

static noinline __maybe_unused
__attribute__((__warning__("this time is in nanoseconds: use ms_to_ktime() or kpool_jiffies_to_ktime()")))
void kpool_time_looks_like_jiffies(void)
{
	barrier();
}

/* Jiffies are unsigned long and HZ is an int, while a ktime_t or an NSEC_PER_* is neither. */
#define __kpool_time(time)								\
({											\
	__auto_type __time = (time);							\
											\
	if (_Generic(__time, unsigned long : 1, unsigned int : 1, int : 1, default : 0) &&	\
	    !(__builtin_constant_p(__time) && !__time))					\
		kpool_time_looks_like_jiffies();					\
	__time;										\
})

#define kpool_schedule(pool, delayed, delay) kpool_schedule(pool, delayed, __kpool_time(delay))
#define kpool_schedule_unless_pending(pool, delayed, delay) \
	kpool_schedule_unless_pending(pool, delayed, __kpool_time(delay))
#define kpool_schedule_at_fixed_rate(pool, delayed, delay, period) \
	kpool_schedule_at_fixed_rate(pool, delayed, __kpool_time(delay), __kpool_time(period))
#define kpool_schedule_with_fixed_delay(pool, delayed, delay, period) \
	kpool_schedule_with_fixed_delay(pool, delayed, __kpool_time(delay), __kpool_time(period))

/* Futures */
void kpool_future_init(struct kpool_future *future, int (*run)(struct kpool_task *task));
int kpool_submit(struct kpool *pool, struct kpool_future *future);
bool kpool_future_complete(struct kpool_future *future, int result);
bool kpool_future_done(const struct kpool_future *future);
int kpool_future_get(struct kpool_future *future, long timeout, int *result);
int kpool_future_get_killable(struct kpool_future *future, long timeout, int *result);
int kpool_future_wait_all(struct kpool_future *const *futures, unsigned int count, long timeout);
int kpool_future_wait_any(struct kpool_future *const *futures, unsigned int count, long timeout);
bool kpool_future_cancel(struct kpool_future *future, bool interrupt);

/* Groups */
void kpool_group_init(struct kpool_group *group, struct kpool *pool, unsigned int flags);
int kpool_group_execute(struct kpool_group *group, struct kpool_task *task);
int kpool_group_execute_atomic(struct kpool_group *group, struct kpool_task *task);
int kpool_group_wait(struct kpool_group *group, long timeout, int *first_error);
struct kpool_task *kpool_group_next(struct kpool_group *group, long timeout, int *result);
unsigned int kpool_group_cancel(struct kpool_group *group, bool interrupt);

int kpool_for_each(struct kpool *pool, unsigned long count, unsigned long min_chunk,
		   int (*fn)(unsigned long first, unsigned long end, void *data), void *data);

#endif /* _LINUX_KPOOL_H */
