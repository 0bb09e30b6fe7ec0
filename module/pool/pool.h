/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The inside of a pool, for the files of pool/ alone. docs/internals.md follows a task
 * through them.
 *
 * A pool decides, and its shards do. It lends each shard credit for as many tasks as need
 * no decision, so most submits and all runs take a shard's lock alone. For anything else,
 * kpool_lock() takes the credit back and adds up the shards' counts, and kpool_unlock()
 * acts on them and lends anew.
 *
 * Each structure below names the file that writes it. Its fields are under the pool's
 * lock unless noted, which is taken after the manager's mutex and before a shard's lock.
 */
#ifndef KPOOL_POOL_H
#define KPOOL_POOL_H

#include <linux/hrtimer.h>
#include <linux/refcount.h>
#include <linux/timer.h>

#include "../compat.h"
#include "../core/manager.h"
#include "../core/run.h"
#include "access.h"

/* credit.c: the shards' counts, added up. They can only have fallen since, but for due tasks. */
struct kpool_load {
	unsigned int runnable, running, following, held, ended, outstanding;
	unsigned int sleeping, searching;
	struct kpool_outcomes outcomes;
	u32 last_begin;
};

/* credit.c: one shard's part in that. */
struct kpool_share {
	unsigned int tasks, running, held, outstanding;
	unsigned int usual;		/* the most tasks that it has had lately */
};

/* timers.c: a shard's delayed tasks, under its lock. */
struct kpool_timers {
	struct timerqueue_head sorted;
	struct list_head unsorted;	/* due no earlier than ->armed */
	u16 nr_unsorted;
	bool any_relative;		/* see kpool_timer_set() */
	u8 reads;			/* of the clock, in the tick ->read_at */
	u32 read_at;
	ktime_t sort_at;		/* nor than this */
	ktime_t armed;			/* when ->timer fires, or KTIME_MAX */
	struct list_head series;	/* the periodic ones, wherever they are */
	struct hrtimer timer;
};

/* A shard, with what the pool keeps for it. */
struct kpool_part {
	struct kpool_shard shard;
	struct kpool_timers timers;
	struct kpool_share share;
	struct list_head group_waiters;	/* member.c: of all its groups, under its lock */
};

/* slots.c: the JDK's workers. A slot counts from the moment that it is decided on. */
struct kpool_slots {
	unsigned int size;		/* read without the lock too */
	unsigned int largest_size, largest_queued;
	unsigned int room;		/* the length of ->idle_since; under the mutex too */
	unsigned long *idle_since;	/* for each slot; tasks take the lowest */
};

/* admit.c */
struct kpool_admission {
	struct list_head blocked;	/* submitters, oldest first */
	unsigned int nr_blocked;
	u64 turn;			/* at so many completions, the first gets in anyway */
	bool groups;			/* some task has had to wait in one */
	atomic64_t rejected;
	atomic_t follow_ups;		/* submits that a drain must wait for as well */
};

/* flush.c. Read under a shard's lock too. */
struct kpool_drain {
	unsigned int waiters;
	u32 epoch;			/* the first after the latest one began */
};

/* monitor.c, but that every kpool_unlock() ends the quiet and arms the timer. */
struct kpool_monitor {
	struct timer_list timer;
	bool lull;			/* no task was in hand at the last look */
	bool quiet;			/* nothing moves, so the timer waits for a deadline */
	u64 moved, begun;		/* sums that change with each task, as last seen */
	bool unserved;			/* a task had a slot and no thread, likewise */
	unsigned long unserved_since;
};

/* watchdog.c */
struct kpool_watchdog {
	bool stalled;			/* reported, and no task has begun since */
	u32 stalled_begin, stalled_for;
	u64 stalls;
	struct work_struct report;
};

/* elastic.c */
struct kpool_elastic {
	struct work_struct work;
	bool resting;			/* until the next tick; under no lock */
};

/* stats.c: the shards' times, added up. */
struct kpool_latency {
	struct kpool_histogram wait, run;
	u64 max_wait_ns, max_run_ns;
};

/* lifecycle.c */
struct kpool_life {
	enum kpool_state state;		/* read without the lock too */
	atomic_t holds;			/* calls that are in the owner's code; under no lock */
	bool closing, abandoned;
	unsigned long closing_since;
	struct work_struct terminator, stopper;
	wait_queue_head_t events;
};

/* registry.c, under its mutex. */
struct kpool_entry {
	struct rb_node node;		/* from before it is shown until it is not */
	bool live;			/* can be found */
	bool leaving;
	struct module *module;
	struct list_head leaked;	/* with the others that it has left, when that goes */
	void *shown;
};

/* for_each.c: a loop of up to so many items that was too short to share. Under no lock. */
struct kpool_short_loop {
	void *fn;
	unsigned long count;
};

#define KPOOL_SHORT_LOOP_BITS	2

struct kpool {
	struct kpool_manager manager;

	/* Seldom written. */
	u64 tag;			/* constant: KPOOL_STATE_POOL of its tasks */
	enum kpool_owner owner;		/* constant */
	struct kpool_config config;	/* config.c, under the mutex too */
	cpumask_var_t asked_cpus;	/* config.c: what config.cpumask points to */
	struct kpool_drain drain;
	struct kpool_life life;
	struct kpool_short_loop short_loops[BIT(KPOOL_SHORT_LOOP_BITS)];
	struct kpool_part __percpu *parts;	/* constant; of a local pool */
	struct kpool_shard *only;		/* constant; of a plain one */

	/* steal.c: the shards that ask for help, each bit under its shard's lock. */
	cpumask_var_t asking ____cacheline_aligned_in_smp;

	spinlock_t lock ____cacheline_aligned_in_smp;
	unsigned long irq_flags;	/* of whoever holds it */
	refcount_t refs;
	atomic_t waiting;		/* wait.c: workers that wait for other tasks of the pool */
	atomic_t callers;		/* policy.c: tasks that run in their submitter */
	struct kpool_load load;
	struct kpool_slots slots;
	struct kpool_admission admission;
	wait_queue_head_t room;		/* subscribe.c */
	atomic_t subscribers;		/* subscribe.c */
	struct kpool_monitor monitor;
	struct kpool_watchdog watchdog;
	struct kpool_elastic elastic;
	struct kpool_latency latency;
	struct kpool_entry entry;
	struct lock_class_key key;
	struct rcu_work free_work;
};

static inline struct kpool_base *kpool_base(struct kpool *pool)
{
	return &pool->manager.base;
}

static inline struct kpool_part *kpool_part(struct kpool_shard *shard)
{
	return container_of(shard, struct kpool_part, shard);
}

static inline struct kpool_delayed_task *kpool_as_delayed(struct kpool_task *task)
{
	return container_of(task, struct kpool_delayed_task, task);
}

/* The shard for the tasks of @cpu, or with -1 of this one. */
static __always_inline struct kpool_shard *kpool_shard_for(struct kpool *pool, int cpu)
{
	return pool->only ?: kpool_base(pool)->shards[cpu < 0 ? raw_smp_processor_id() : cpu];
}

/* Those that could use a slot now. */
static inline unsigned int kpool_nr_tasks(const struct kpool *pool)
{
	return pool->load.runnable + pool->load.running;
}

static inline unsigned int kpool_nr_active(const struct kpool *pool)
{
	return min(kpool_nr_tasks(pool), pool->slots.size);
}

/* Those that count against the queue's capacity. */
static inline unsigned int kpool_nr_backlog(const struct kpool *pool)
{
	return kpool_nr_tasks(pool) - kpool_nr_active(pool) + pool->load.held;
}

static inline unsigned int kpool_nr_queued(const struct kpool *pool)
{
	return kpool_nr_backlog(pool) - pool->load.ended + pool->load.following;
}

/* Whether a task has a slot, and has not begun. */
static inline bool kpool_any_ready(const struct kpool *pool)
{
	return kpool_nr_active(pool) > pool->load.running;
}

/* While a drain waits, only the pool's own tasks may submit. */
static inline int kpool_check_open(struct kpool *pool)
{
	if (unlikely(READ_ONCE(pool->life.state) != KPOOL_RUNNING))
		return -ESHUTDOWN;
	return unlikely(READ_ONCE(pool->drain.waiters)) && !kpool_inside(kpool_base(pool)) ?
	       -ECANCELED : 0;
}

/* Each file uses only those before it. Unless noted, these need the pool's lock. */

/* lookup.c; no lock needed */
int kpool_number(struct kpool *pool);
struct kpool_shard *kpool_shard_of(u64 state);
struct kpool *kpool_get_last(const struct kpool_task *task);
struct kpool_shard *kpool_chase_task(struct kpool *pool, struct kpool_task *task,
				     struct kpool_shard *wanted) __acquires(shard);

/* Whether @task, if it is in the pool of @shard at all, is there. */
static __always_inline bool kpool_is_near(const struct kpool_task *task,
					  const struct kpool_shard *shard)
{
	u64 last = kpool_task_state(task) & KPOOL_STATE_SHARD;

	return last == shard->tag || !last || shard->cpu < 0;
}

/*
 * Lock the shard of @pool on which @task is pending or running, if it is. If it is neither,
 * lock @wanted, for a submit; or with NULL, any.
 */
static __always_inline struct kpool_shard *kpool_lock_task(struct kpool *pool,
							   struct kpool_task *task,
							   struct kpool_shard *wanted)
	__acquires(shard)
{
	struct kpool_shard *shard = wanted ?: kpool_shard_for(pool, -1);

	if (likely(kpool_is_near(task, shard))) {
		kpool_shard_lock(shard);
		if (likely(kpool_is_near(task, shard)))
			return shard;
		kpool_shard_unlock(shard);
	}
	return kpool_chase_task(pool, task, wanted);
}

/* slots.c */
unsigned int kpool_slots_target(struct kpool *pool);
void kpool_add_worker(struct kpool *pool);
void kpool_slots_note(struct kpool *pool, unsigned int peak_tasks, unsigned int peak_queued,
		      u32 last_end);
void kpool_slots_fit(struct kpool *pool);
unsigned long kpool_slots_expire(struct kpool *pool, unsigned long least);
unsigned long *kpool_slots_swap(struct kpool_slots *slots, unsigned long *idle_since,
				unsigned int room);

/* credit.c */
void kpool_load_of(const struct kpool_shard *shard, struct kpool_load *load);
void kpool_gather(struct kpool *pool);
void kpool_recount(struct kpool *pool, struct kpool_shard *shard, const struct kpool_load *before);
void kpool_credit_age(struct kpool_shard *shard);
bool kpool_grant(struct kpool *pool, bool open, bool notify);

/* member.c; these need the lock of the group's shard instead */
struct kpool_group_waiter {
	struct kpool_waiter waiter;	/* without a thread, it is only a cursor */
	struct list_head node;
	struct list_head in_part;	/* only with a thread */
	struct list_head *last;		/* the newest member that concerns it; NULL for the next */
};

/* Under the lock of @shard, which a move to there does not take. */
static inline bool kpool_group_is_on(struct kpool_group *group, struct kpool_shard *shard)
{
	return smp_load_acquire(&group->shard) == shard;	/* pairs with kpool_group_move() */
}

extern const struct kpool_owner_ops kpool_member_ops;
struct kpool_shard *kpool_lock_group(struct kpool_group *group) __acquires(shard);
struct kpool_shard *kpool_lock_member(struct kpool_group *group, struct kpool_task *task)
	__acquires(shard);
void kpool_group_join(struct kpool_group *group, struct kpool_task *task);
bool kpool_member_may_leave(struct kpool_task *task);
void kpool_member_leave(struct kpool_shard *shard, struct kpool_task *task);
struct kpool_task *kpool_member_unbegun(struct list_head *link);
struct kpool_run *kpool_member_run(struct kpool_shard *shard, struct list_head *link);
struct list_head *kpool_member_after(struct kpool_shard *shard, struct kpool_group *group,
				     struct kpool_run *run);
bool kpool_member_is_behind(struct kpool_shard *shard, struct kpool_task *task,
			    struct kpool_run *run);
bool kpool_any_unbegun(struct kpool_group *group, struct list_head *last);
bool kpool_any_to_collect(struct kpool_group *group);
bool kpool_member_ends_with_run(struct kpool_task *task);
struct kpool_task *kpool_group_collect(struct kpool_group *group, int *result);
void kpool_end_group_waits(struct kpool_shard *shard);

static inline bool kpool_group_holds(const struct kpool_group *group)
{
	return group && (group->flags & KPOOL_GROUP_SERIAL) && !list_empty(&group->members);
}

/* For a run of the calling thread. */
static inline bool kpool_run_is_in(const struct kpool_run *run, const struct kpool_group *group)
{
	return run->task && (READ_ONCE(run->flags) & KPOOL_TASK_MEMBER) && run->group == group;
}

/* admit.c: see admit.h */
struct kpool_submit;

/* balance.c */
void kpool_lock(struct kpool *pool) __acquires(&pool->lock);
void kpool_unlock(struct kpool *pool) __releases(&pool->lock);
void kpool_unlock_quietly(struct kpool *pool) __releases(&pool->lock);
void kpool_watch(struct kpool_base *base);
void kpool_rebalance(struct kpool_base *base);		/* takes the lock */
int kpool_admit_or_recheck(struct kpool *pool, struct kpool_submit *submit);
bool kpool_lacks_threads(struct kpool *pool, const struct kpool_thread_counts *counts);
bool kpool_can_terminate(struct kpool *pool);

/* How often the monitor looks at a pool in use, unless a task waits for a thread. */
#define KPOOL_MONITOR_PERIOD	DIV_ROUND_UP(HZ, 50)
#define KPOOL_LULL_PERIOD	HZ

/* workers.c: a thread that is starting or exiting counts as neither. */
struct kpool_headcount {
	unsigned int awake;		/* at work, or free to be */
	unsigned int asleep;		/* in a task's callback */
};

struct kpool_headcount kpool_count_heads(struct kpool *pool, unsigned int enough);	/* sleeps */

/* elastic.c */
void kpool_elastic_work(struct work_struct *work);
bool kpool_elastic_kick(struct kpool *pool, bool tick);	/* or a shard's lock */

/* steal.c: see struct kpool_ops */
bool kpool_want_help(struct kpool_shard *shard);
bool kpool_send_thief(struct kpool_shard *shard, u32 search);
struct kpool_shard *kpool_find_victim(struct kpool_shard *home);
struct kpool_shard *kpool_find_starved(struct kpool_shard *from, struct kpool_shard *home);
struct kpool_shard *kpool_place_thread(struct kpool_base *base, bool *wanted);

/* wait.c; no lock needed */
#define KPOOL_WAIT_ONE_RUN	BIT(0)	/* of a series, the run that is due */
#define KPOOL_WAIT_BEGUN	BIT(1)	/* a run that has begun needs no other worker */

void kpool_will_wait(struct kpool *pool, void *function, long timeout);
void kpool_check_reclaim(struct kpool *pool);
bool kpool_caller_stops(struct kpool *pool);
int kpool_lend_worker(struct kpool *pool, struct kpool_waiter *waiter);
struct kpool_shard *kpool_shard_to_spin_on(const struct kpool_task *task);

/* Watch for @condition for a moment, if that has been paying off by @record of @task's shard. */
#define kpool_spin_on_task(task, record, condition) do {		\
	struct kpool_shard *__shard;					\
									\
	rcu_read_lock();						\
	__shard = kpool_shard_to_spin_on(task);				\
	if (__shard && kpool_spin_worthwhile(&__shard->record))		\
		kpool_spin_until(&__shard->record, condition);		\
	rcu_read_unlock();						\
} while (0)

void kpool_begin_wait(struct kpool_shard *shard, struct kpool_waiter *waiter, long timeout)
	__releases(shard);
int kpool_wait_and_unlock(struct kpool_shard *shard, struct kpool_task *task, unsigned int state,
			  long *timeout, unsigned int flags) __releases(shard);
int kpool_wait_for(struct kpool *named, struct kpool_task *task, unsigned int state, long timeout,
		   unsigned int flags);
bool kpool_has_task(struct kpool *pool, struct kpool_task *task);
bool kpool_misdirected(struct kpool *pool, struct kpool_task *task, const char *call);

/* flush.c; takes the lock */
void kpool_begin_drain(struct kpool *pool);

/* policy.c; drops the lock */
int kpool_saturated(struct kpool *pool, struct kpool_submit *submit,
		    const struct kpool_submit_mode *mode) __releases(&pool->lock);

/* submit.c; no lock needed */
int kpool_submit_task(struct kpool *pool, struct kpool_task *task, struct kpool_group *group,
		      int cpu, const struct kpool_submit_mode *mode);
extern const struct kpool_submit_mode kpool_mode_policy, kpool_mode_atomic;

/* timers.c; these need the shard's lock instead */
extern const struct kpool_owner_ops kpool_series_ops;
void kpool_timers_init(struct kpool_timers *timers);
void kpool_timers_forget(struct kpool_timers *timers);
void kpool_timer_set(struct kpool_shard *shard, struct kpool_delayed_task *delayed, ktime_t delay);
void kpool_timer_add(struct kpool_shard *shard, struct kpool_delayed_task *delayed);
void kpool_timer_del(struct kpool_shard *shard, struct kpool_delayed_task *delayed);
struct kpool_delayed_task *kpool_timer_first(struct kpool_shard *shard);
void kpool_fall_due(struct kpool_shard *shard, struct kpool_task *task, bool late);
void kpool_series_mark(struct kpool_shard *shard, struct kpool_task *task, bool periodic);
void kpool_series_stop(struct kpool_shard *shard, struct kpool_task *task);

/* config.c; no lock needed */
int kpool_config_init(struct kpool *pool, const struct kpool_config *config, const char **why);
const char *kpool_config_fault(const struct kpool_config *config, enum kpool_owner owner);

/* stats.c */
bool kpool_oldest_waiting(struct kpool *pool, u32 *age);
void kpool_fold_times(struct kpool *pool);

/* lifecycle.c; no lock needed */
void kpool_life_init(struct kpool_life *life);
void kpool_begin_closing(struct kpool *pool);
void kpool_abandon(struct kpool *pool);

/* watchdog.c */
unsigned long kpool_watchdog_check(struct kpool *pool);
void kpool_watchdog_report(struct work_struct *work);

/* monitor.c */
void kpool_monitor_tick(struct timer_list *timer);

/* pool.c; no lock needed. A new pool has one reference; a started one needs kpool_retire(). */
struct kpool *kpool_alloc(const struct kpool_config *config, enum kpool_owner owner,
			  const char **why);
int kpool_start(struct kpool *pool);
void kpool_retire(struct kpool *pool);

/* registry.c; no lock needed */
struct kpool *kpool_register(const struct kpool_config *config, const char *name,
			     enum kpool_owner owner, struct module *module, const char **why);
int kpool_show(struct kpool *pool);
void kpool_make_live(struct kpool *pool);
void kpool_unregister(struct kpool *pool);

#endif /* KPOOL_POOL_H */
