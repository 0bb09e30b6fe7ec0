/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The inside of a pool, for the files of core/ alone. docs/internals.md tells
 * the whole story.
 *
 * A pool is two things. The books (size, active, queued) are decided at once,
 * under the lock, by whoever submits, finishes, cancels or retunes. The threads
 * follow the books a moment later: any of them takes any ready task, and they
 * start and leave until their number is the size.
 *
 * What protects a field:
 *
 * I:  set at creation, constant afterwards.
 * L:  the pool's lock, which is that of its wait queue of idle workers.
 * M:  pool->mutex. It is taken before the lock and after the CPU hotplug lock,
 *     and nothing allocates under it.
 * ML: written under both, read under either.
 * N:  the intake's lock, which nests inside the pool's.
 * LN: written under both, read under either.
 * L/N: the intake's lock while the intake is open, and else the pool's.
 * T:  written only by the thread that it describes.
 *
 * The private fields of a task are under the lock of task->pool.
 */
#ifndef KPOOL_POOL_H
#define KPOOL_POOL_H

#include <linux/cpumask.h>
#include <linux/hash.h>
#include <linux/hrtimer.h>
#include <linux/mutex.h>
#include <linux/refcount.h>
#include <linux/timer.h>
#include <linux/workqueue.h>

#include "../compat.h"
#include "core.h"
#include "poll.h"

/* Where a pending task is: task->place. */
enum kpool_place {
	KPOOL_AT_READY,		/* on ->line, and may go ahead; active */
	KPOOL_AT_QUEUE,		/* on ->line, and waits for a worker; queued */
	KPOOL_AT_PARKED,	/* on ->parked, behind its own run; queued */
	KPOOL_AT_DOOMED,	/* counted as cancelled; on ->doomed or behind its own run */
	KPOOL_AT_TIMER,		/* on ->deadlines; not counted yet */
	KPOOL_AT_REPEAT,	/* periodic, and in a run */
};

/* Whether a task is timed for the histograms: task->timing. */
enum kpool_timing {
	KPOOL_UNTIMED,
	KPOOL_TIMED_EXACTLY,	/* one of the first KPOOL_SAMPLE_EXACT of its tick */
	KPOOL_TIMED_AS_SAMPLE,	/* stands for 2^KPOOL_SAMPLE_BITS of the rest */
};

#define KPOOL_SAMPLE_EXACT	8
#define KPOOL_SAMPLE_BITS	6

/*
 * The busy record of a submit, from the start of run until done has returned.
 * The task may be freed meanwhile, so all that is needed of it is copied here.
 */
struct kpool_run {
	struct hlist_node node;		/* L: in ->busy */
	struct kpool_task *task;	/* L: only an address, unless it is pending */
	struct hlist_head waiters;	/* L */
	struct task_struct *thread;	/* I */
	int (*run)(struct kpool_task *task);			/* L, T */
	void (*done)(struct kpool_task *task, int result);	/* L, T */
	u32 epoch;			/* L */
	u32 began;			/* L: jiffies */
	unsigned int flags;		/* L: KPOOL_RUN_* */
	bool on_worker;			/* I: else it must never be signalled */
};

#define KPOOL_RUN_BODY		BIT(0)	/* in run, and so open to interrupts */
#define KPOOL_RUN_INTERRUPTED	BIT(1)	/* only ever with BODY; read without the lock */
#define KPOOL_RUN_DROPPED	BIT(2)	/* there was no run, only done */
#define KPOOL_RUN_FOLLOWED	BIT(3)	/* another submit is parked or doomed behind it */
#define KPOOL_RUN_REFUSING	BIT(4)	/* kpool_cancel_sync() is waiting for it */
#define KPOOL_RUN_REPEATS	BIT(5)	/* its task is at KPOOL_AT_REPEAT */
#define KPOOL_RUN_LAST		BIT(6)	/* it did repeat, and was stopped */
#define KPOOL_RUN_MUTED		BIT(7)	/* its body is in another task's done: no signal */
#define KPOOL_RUN_ERRAND	BIT(8)	/* its task is a struct kpool_errand */

struct kpool_worker {
	struct kpool_run run;		/* ->task is NULL between tasks */
	struct kpool *pool;		/* I */
	struct wait_queue_entry wait;	/* L: on pool->idle */
	bool woken;			/* L: taken off ->idle; read without the lock */
	bool dismissed;			/* L: and told to leave */
	enum kpool_worker_state stage;	/* L: STARTING, IDLE (at work or not), EXITING */
	void *context;			/* T */
	struct list_head node;		/* M on ->workers, then L on ->leavers */
};

/* A thread that runs a pool's callback outside a worker's loop. See visit.c. */
struct kpool_visit {
	struct kpool_run run;
	struct hlist_node node;
	struct kpool *pool;
	struct kpool_visit *outer;
	unsigned int depth;
	bool discarding;		/* in a victim's done, here or further out */
	bool reaping;			/* ending the tasks of a shutdown */
};

/* Where submitters queue tasks without meeting the workers. See intake.c. */
struct kpool_intake {
	spinlock_t lock;
	unsigned int credits;		/* N: tasks that it may yet take; 0 while closed */
	unsigned int granted;		/* N: what ->credits was when ->tasks was empty */
	struct list_head tasks;		/* N */
	u32 sample_tick;		/* L/N: jiffies */
	unsigned int sample_exact;	/* L/N: tasks yet to be timed in that tick */
	u32 sample_count;		/* L/N */
};

struct kpool {
	/* Written for each task. */
	wait_queue_head_t idle;		/* L: sleeping workers, newest first */
	struct list_head line;		/* L: the ready tasks, and behind them the queue */
	struct list_head *queue;	/* L: where in ->line the queue starts; &line if empty */
	unsigned int active;		/* L: ready, or running on a worker */
	unsigned int queued;		/* L: in the queue, or on ->parked */
	unsigned int outstanding;	/* L: due submits that have not ended */
	unsigned int searching;		/* L: workers on their way to ->line */
	u32 last_begin;			/* L: jiffies */
	bool intake_open;		/* LN */
	unsigned int largest_queued;	/* L */
	struct {			/* L: as in struct kpool_stats */
		u64 submitted, completed, failed, rejected, discarded, cancelled, caller_ran;
		u64 threads_created, spawn_failures, stalls;
	} count;

	struct kpool_intake intake ____cacheline_aligned_in_smp;

	/* Read for each task. */
	unsigned int size ____cacheline_aligned_in_smp;	/* L: pool_size */
	unsigned int threads;		/* L: in the worker loop, and not dismissed */
	enum kpool_state state;		/* L; read without the lock too */
	unsigned int drainers;		/* L */
	unsigned int refusers;		/* L: runs with KPOOL_RUN_REFUSING */
	u32 epoch;			/* L: rises with each flush, so never with the intake open */
	bool expiry_armed;		/* L */
	bool watchdog_armed;		/* L */
	bool room_wanted;		/* L: wake ->events when there is room */
	unsigned int fixed_flags;	/* I */
	unsigned int slot_bits;		/* ML: ->busy and ->idle_since have 2^this entries */
	struct hlist_head *busy;	/* ML, entries L: runs by their task's address */
	unsigned long *idle_since;	/* ML, entries L: see balance.c */
	unsigned int idle_oldest;	/* L */
	struct list_head blocked;	/* L: submitters, oldest first */
	struct list_head flushers;	/* L */
	struct kpool_config config;	/* ML */
	struct kpool_hooks hooks;	/* I */

	struct kpool_poll work_poll ____cacheline_aligned_in_smp;
	struct list_head parked;	/* L */
	struct list_head doomed;	/* L */
	struct timerqueue_head deadlines;	/* L */
	struct hrtimer deadline_timer;
	struct timer_list expiry_timer;
	struct delayed_work watchdog;
	bool stalled;			/* L: reported, and no task has begun since */
	u32 stalled_begin;		/* L: ->last_begin at that report */
	unsigned int largest_size;	/* L */
	unsigned int holds;		/* L: shutdown calls and reject hooks in progress */
	unsigned int callers;		/* L: tasks that are running in their submitter */
	wait_queue_head_t events;
	atomic_t subscribers;		/* of ->events */

	struct delayed_work manager;
	unsigned int starting;		/* L: threads that have not reached the loop */
	unsigned int unjoined;		/* L: all threads, from before creation to the join */
	struct list_head leavers;	/* L: to be joined */
	unsigned long backoff;		/* L: jiffies; 0 unless the last start failed */
	unsigned long retry_at;		/* L */
	int spawn_error;		/* L: the last one */
	unsigned int next_worker_id;	/* the manager's alone */

	struct mutex mutex;		/* see M above */
	struct list_head workers;	/* M */
	cpumask_var_t asked_cpus;	/* M: what config.cpumask points to */
	cpumask_var_t cpus;		/* M: that, after isolation */
	struct hlist_node hotplug;

	struct kpool_histogram wait_times;	/* L */
	struct kpool_histogram run_times;	/* L */
	enum kpool_owner owner;		/* I */
	char name[KPOOL_NAME_MAX + 1];	/* I */

	/* Waiters' own line, away from all that workers touch. */
	refcount_t refs ____cacheline_aligned_in_smp;
	struct kpool_poll wait_poll;
};

/* A thread that waits, on its own stack, until someone with the lock ends the wait. */
struct kpool_waiter {
	struct task_struct *thread;
	bool ended;
};

struct kpool_flusher {
	struct kpool_waiter waiter;
	struct list_head node;
	u32 epoch;		/* waits for submits of this epoch and before */
	unsigned int left;	/* of which there are so many */
};

/* How a submitter that may sleep takes to a saturated pool. */
struct kpool_patience {
	unsigned int state;	/* to block in; TASK_RUNNING rules out that and caller-runs */
	long timeout;
	bool always_blocks;	/* whatever the policy and the reject hook */
};

#define kpool_assert_locked(pool)	lockdep_assert_held(&(pool)->idle.lock)

static inline struct kpool_task *kpool_first_of(struct list_head *list)
{
	return list_first_entry_or_null(list, struct kpool_task, node);
}

static inline struct kpool_task *kpool_first_ready(struct kpool *pool)
{
	struct list_head *first = pool->line.next;

	return first != pool->queue ? list_entry(first, struct kpool_task, node) : NULL;
}

static inline struct kpool_task *kpool_first_queued(struct kpool *pool)
{
	return pool->queue != &pool->line ? list_entry(pool->queue, struct kpool_task, node) : NULL;
}

/* The head of the queue may go ahead. It stays where it is: only the boundary moves. */
static inline void kpool_promote_one(struct kpool *pool)
{
	list_entry(pool->queue, struct kpool_task, node)->place = KPOOL_AT_READY;
	pool->queue = pool->queue->next;
	pool->queued--;
	pool->active++;
}

static inline bool kpool_room_left(const struct kpool *pool)
{
	return pool->queued < pool->config.queue_capacity || pool->active < pool->size ||
	       pool->size < pool->config.max_size;
}

/* Whether no task is in hand or waits for its deadline. */
static inline bool kpool_drained(struct kpool *pool)
{
	return !pool->outstanding && !timerqueue_getnext(&pool->deadlines);
}

/* Whether a pool that is shut down has nothing left to wait for. */
static inline bool kpool_can_terminate(struct kpool *pool)
{
	return (pool->state == KPOOL_SHUTDOWN || pool->state == KPOOL_STOP) &&
	       kpool_drained(pool) && !pool->unjoined && !pool->holds;
}

/* A sleep that depends on a freezable pool must not hold up the freezer. */
static inline unsigned int kpool_sleep_state(const struct kpool *pool, unsigned int state)
{
	return pool->fixed_flags & KPOOL_FREEZABLE ? state | TASK_FREEZABLE : state;
}

/*
 * A task is pending on at most one pool. Two pools' locks do not exclude each
 * other, so the claim is atomic. It acquires, and kpool_release() releases, the
 * task's private fields: the next pool sees all that the last one wrote.
 */
static inline bool kpool_claim(struct kpool *pool, struct kpool_task *task)
{
	return !cmpxchg_acquire(&task->pool, NULL, pool);
}

static inline void kpool_release(struct kpool_task *task)
{
	smp_store_release(&task->pool, NULL);	/* pairs with kpool_claim() */
}

static inline bool kpool_is_pending(const struct kpool *pool, const struct kpool_task *task)
{
	return READ_ONCE(task->pool) == pool;
}

static inline struct hlist_head *kpool_bucket(struct kpool *pool, const struct kpool_task *task)
{
	return &pool->busy[hash_ptr(task, pool->slot_bits)];
}

static inline struct kpool_run *kpool_find_run(struct kpool *pool, const struct kpool_task *task)
{
	struct kpool_run *run;

	kpool_assert_locked(pool);
	hlist_for_each_entry(run, kpool_bucket(pool, task), node)
		if (run->task == task)
			return run;
	return NULL;
}

static inline void kpool_set_run_flags(struct kpool_run *run, unsigned int set, unsigned int clear)
{
	WRITE_ONCE(run->flags, (run->flags & ~clear) | set);
}

static inline unsigned long *kpool_idle_since(struct kpool *pool, unsigned int nth_oldest)
{
	return &pool->idle_since[(pool->idle_oldest + nth_oldest) & (BIT(pool->slot_bits) - 1)];
}

/* A worker's slot has no task any more. kpool_rebalance() must follow. */
static inline void kpool_free_slot(struct kpool *pool)
{
	*kpool_idle_since(pool, pool->size - pool->active) = jiffies;
	pool->active--;
}

/* Unless noted, these need the lock. Those that can call back or sleep drop it meanwhile. */

/* admit.c */
int kpool_vet(struct kpool *pool, struct kpool_task *task, const struct kpool_run *run);
int kpool_admit(struct kpool *pool, struct kpool_task *task);
void kpool_accept(struct kpool *pool, struct kpool_task *task, struct kpool_run *run);
void kpool_count_submit(struct kpool *pool, struct kpool_task *task);
void kpool_count_refusal(struct kpool *pool, struct kpool_task *task, int err);
void kpool_park(struct kpool *pool, struct kpool_task *task, struct kpool_run *run);
void kpool_unpark(struct kpool *pool, struct kpool_task *task);

/* While a drain waits, only the pool's own tasks may submit. */
static inline bool kpool_drain_refuses(const struct kpool *pool)
{
	return unlikely(pool->drainers) && pool->state == KPOOL_RUNNING && !kpool_inside(pool);
}

/* intake.c */
void kpool_open_intake(struct kpool *pool);
void kpool_empty_intake(struct kpool *pool, bool keep_open);

/* policy.c */
int kpool_saturated(struct kpool *pool, struct kpool_task *task,
		    const struct kpool_patience *patience);
void kpool_admit_blocked(struct kpool *pool);

/* balance.c */
void kpool_add_worker(struct kpool *pool);
void kpool_rebalance(struct kpool *pool);
void kpool_expiry_timer(struct timer_list *timer);

/* run.c; and see run.h */
void kpool_finish(struct kpool *pool, struct kpool_run *run, int result);
void kpool_stop_repeating(struct kpool_run *run);

/* interrupt.c */
bool kpool_interrupt_run(struct kpool_run *run);
void kpool_call_done_unsignalled(struct kpool_run *run, int result);	/* without the lock */

/* visit.c; no lock needed */
void kpool_enter(struct kpool *pool, struct kpool_visit *visit);
void kpool_leave(struct kpool_visit *visit);
struct kpool_visit *kpool_current_visit(void);

/* worker.c */
int kpool_worker_main(void *data);
struct kpool_worker *kpool_current_worker(void);	/* no lock needed */
void kpool_dismiss_idle(struct kpool *pool);

/* manager.c */
extern struct workqueue_struct *kpool_wq;
void kpool_manager(struct work_struct *work);
void kpool_kick_manager(struct kpool *pool);
void kpool_start_ended(struct kpool *pool, int err);

/* attr.c; these take, or need, the mutex */
int kpool_attr_init(void);
void kpool_attr_exit(void);
int kpool_watch_cpus(struct kpool *pool);
void kpool_unwatch_cpus(struct kpool *pool);
void kpool_store_cpumask(struct kpool *pool, const struct cpumask *mask);
void kpool_apply_attrs(struct kpool *pool, struct task_struct *thread, unsigned int fields);

/* config.c; no lock needed */
int kpool_init_config(struct kpool *pool, const struct kpool_config *config, const char **why);

/* wait.c */
void kpool_end_wait(struct kpool_waiter *waiter);
int kpool_sleep(struct kpool *pool, struct kpool_waiter *waiter, unsigned int state, long timeout);
void kpool_end_task_waits(struct hlist_head *waiters);
void kpool_move_task_waits(struct kpool_task *task, struct kpool_run *run);
int kpool_wait_and_unlock(struct kpool *pool, struct kpool_task *task, unsigned int state,
			  long timeout) __releases(&pool->idle.lock);

/* cancel.c */
void kpool_unlink(struct kpool *pool, struct kpool_task *task);
void kpool_withdraw(struct kpool *pool, struct kpool_task *task, struct kpool_run *run);

/* deadline.c */
enum hrtimer_restart kpool_deadline_timer(struct hrtimer *timer);
struct kpool_delayed_task *kpool_next_delayed(struct kpool *pool);
void kpool_fall_due(struct kpool *pool, struct kpool_delayed_task *delayed);
void kpool_repeat(struct kpool *pool, struct kpool_task *task);

static inline struct kpool_delayed_task *kpool_as_delayed(struct kpool_task *task)
{
	return container_of(task, struct kpool_delayed_task, task);
}

/* lifecycle.c; takes the lock */
void kpool_try_terminate(struct kpool *pool);

/* observe.c */
u64 kpool_time_wait(struct kpool *pool, const struct kpool_task *task);
void kpool_time_run(struct kpool *pool, u64 began_ns, enum kpool_timing timing);
bool kpool_oldest_waiting(struct kpool *pool, u32 *age);

/* watchdog.c */
void kpool_arm_watchdog(struct kpool *pool);
void kpool_watchdog(struct work_struct *work);

#include "lock.h"

#endif /* KPOOL_POOL_H */
