/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A shard: one queue, with its lock, its busy records and its idle workers. It takes tasks
 * as far as its pool has given it credit, and knows no other bound. Any of the pool's
 * workers may serve it. Unless noted, a function needs the lock, and a field is under it.
 */
#ifndef KPOOL_SHARD_H
#define KPOOL_SHARD_H

#include "base.h"
#include "idle.h"
#include "queue.h"
#include "spin.h"
#include "trace.h"

/* Waking another CPU pays for this much work; shorter tasks cost more to move than to run. */
#define KPOOL_STEAL_NS		(30 * NSEC_PER_USEC)
#define KPOOL_STEAL_MIN_RUN_NS	1500
#define KPOOL_STEAL_MIN_TASKS	2
/* Even those are better run while their submitter goes on, if it is at it for some 100 us. */
#define KPOOL_PILE		2048

/* What a shard asks of the workers that are not its own. */
enum kpool_help {
	KPOOL_HELP_NONE,
	KPOOL_HELP_WANTED,	/* it has work for another CPU, if one is idle */
	KPOOL_HELP_NEEDED,	/* a task waits, and no worker is left to wake */
};

/* What a pool allows a shard. Written under both their locks. */
struct kpool_credit {
	bool open;		/* else each submit is for the pool to decide */
	bool notify;		/* rebalance whenever a task has made room */
	unsigned int tasks;	/* the most that may be runnable or running */
	unsigned int total;	/* the same, with those that are held; or 0 for none at all */
	unsigned int slots;	/* the pool's size */
};

/* How submits have ended. */
struct kpool_outcomes {
	u64 completed, failed, discarded, cancelled, caller_ran;
};

/* What manners.c has learnt. */
struct kpool_manners {
	struct kpool_spin trials;	/* how polite sleeps have fared */
	u32 irq_woke_at;		/* jiffies; when an interrupt last woke a worker */
	u8 polite_left;			/* sleeps; renewed by a wake-up to a single task */
	bool dense;			/* tasks came close together in the last that was timed */
	u8 streak;			/* of wake-ups to a single task */
};

struct kpool_shard {
	/* Each task writes to these. */
	struct kpool_idle idle;
	unsigned long irq_flags;	/* of whoever holds the lock */
	struct kpool_queue queue;
	unsigned int running;		/* tasks in their run, on workers */
	u32 last_begin, last_end;	/* jiffies; read without the lock too */
	bool staging_open;
	bool abandoned;			/* its lists are forgotten */
	bool overdue;			/* a task has waited for some ticks; a hint, under no lock */
	bool unwatched;			/* the pool looks only seldom, until it is asked to */
	u8 help;			/* as last told to the pool; read without the lock too */
	struct kpool_epochs epochs;
	struct rb_root waiters;		/* for pending tasks */
	struct kpool_outcomes outcomes;

	/* As a rule it only reads these, but for its bucket. */
	struct kpool_credit credit;
	unsigned int peak_tasks;	/* runnable or running, since the pool last looked */
	unsigned int peak_queued;
	unsigned int steal_at;		/* so many tasks are work for another CPU */
	u32 run_ns;			/* what a task has been taking lately */
	struct kpool_manners manners;
	struct kpool_busy busy;
	struct kpool_times wait_times, run_times;

	/* Constant. They share their cache line with the counts of runs that took minutes. */
	struct kpool_base *base;
	u64 tag;			/* its number in a task's state */
	int cpu;			/* -1 unless the pool is local */

	/* The submitters' cache line. */
	struct kpool_staging staging ____cacheline_aligned_in_smp;
	struct kpool_spin begin_spin;	/* for a task to begin */
	struct kpool_spin wait_spin;	/* for any wait to end */
};

#define kpool_assert_locked(shard)	lockdep_assert_held(&(shard)->idle.queue.lock)

void kpool_shard_fetch(struct kpool_shard *shard, bool keep_open);
void kpool_shard_open_staging(struct kpool_shard *shard);
void kpool_shard_unlock_to_wake(struct kpool_shard *shard, struct task_struct *thread, bool here)
	__releases(&shard->idle.queue.lock);
void kpool_shard_wake_and_unlock(struct kpool_shard *shard) __releases(&shard->idle.queue.lock);

static __always_inline unsigned int kpool_shard_tasks(const struct kpool_shard *shard)
{
	return shard->queue.runnable + shard->running;
}

static inline bool kpool_shard_may_spin(const struct kpool_shard *shard)
{
	return !(shard->base->flags & KPOOL_NO_POLL);
}

/* Also without the lock. */
static inline bool kpool_shard_tasks_are_short(const struct kpool_shard *shard)
{
	return kpool_peek(shard->run_ns) < KPOOL_STEAL_NS;
}

/* For those who neither look at the queue nor change it. */
static __always_inline void __kpool_shard_lock(struct kpool_shard *shard)
	__acquires(&shard->idle.queue.lock)
{
	unsigned long flags;

	spin_lock_irqsave(&shard->idle.queue.lock, flags);
	shard->irq_flags = flags;
	/* See kpool_shard_unlock(). The monitor would else make up for a lost wake-up, unseen. */
	lockdep_assert_once(!kpool_queue_has_work(&shard->queue) || shard->idle.searching ||
			    !shard->idle.sleeping);
}

static __always_inline void __kpool_shard_unlock(struct kpool_shard *shard)
	__releases(&shard->idle.queue.lock)
{
	spin_unlock_irqrestore(&shard->idle.queue.lock, shard->irq_flags);
}

/* In any context. Every task that the shard has taken is then in its counts. */
static __always_inline void kpool_shard_lock(struct kpool_shard *shard)
	__acquires(&shard->idle.queue.lock)
{
	__kpool_shard_lock(shard);
	if (unlikely(shard->staging_open))
		kpool_shard_fetch(shard, false);
}

/* For beginning and ending tasks: the queue may go on in the staging list. */
static __always_inline void kpool_shard_lock_to_work(struct kpool_shard *shard)
	__acquires(&shard->idle.queue.lock)
{
	/* Only where there is a backlog for the holder to get through meanwhile. */
	if (unlikely(spin_is_locked(&shard->idle.queue.lock)) && kpool_shard_may_spin(shard) &&
	    kpool_peek(shard->queue.runnable) > num_online_cpus())
		kpool_hold_back(&shard->idle.queue.lock);
	__kpool_shard_lock(shard);
}

/* Whether one more task could do without a wake-up, and without a word to the pool. */
static __always_inline bool kpool_shard_attended(const struct kpool_shard *shard)
{
	return shard->idle.searching || (!shard->idle.sleeping && shard->help == KPOOL_HELP_NEEDED);
}

static __always_inline bool kpool_shard_settled(const struct kpool_shard *shard)
{
	if (!shard->queue.runnable && !shard->staging_open)
		return !shard->help;
	return kpool_shard_attended(shard) &&
	       (kpool_shard_tasks(shard) < shard->steal_at || shard->help);
}

/*
 * So whenever the lock is free: if a task can begin, some worker is searching, or none
 * sleeps here and the pool knows. The searcher passes that duty on with its own unlock.
 */
static __always_inline void kpool_shard_unlock(struct kpool_shard *shard)
	__releases(&shard->idle.queue.lock)
{
	if (likely(kpool_shard_settled(shard)))
		__kpool_shard_unlock(shard);
	else
		kpool_shard_wake_and_unlock(shard);
}

/*
 * A searcher that lets so many tasks gather is waiting for the CPU of their submitter. Another
 * may have fallen idle since it was woken, and the scheduler looks again only at its next tick.
 */
static __always_inline bool kpool_shard_piles_up(const struct kpool_shard *shard)
{
	return shard->queue.runnable >= KPOOL_PILE && shard->cpu < 0 && !shard->running &&
	       shard->idle.searching == 1 && shard->idle.sleeping;
}

/* Whether the pool must rebalance, after a change that took no credit. */
static __always_inline bool kpool_shard_must_notify(const struct kpool_shard *shard)
{
	return shard->credit.notify || kpool_shard_tasks(shard) > shard->credit.tasks;
}

static __always_inline bool kpool_shard_has_credit(const struct kpool_shard *shard, bool held)
{
	const struct kpool_credit *credit = &shard->credit;
	unsigned int tasks = kpool_shard_tasks(shard);

	return (held ? shard->queue.held < credit->total - credit->tasks : tasks < credit->tasks) &&
	       tasks + shard->queue.held < credit->total;
}

/* Without the lock. Take @task if the staging list is open and nothing needs a decision. */
static __always_inline bool kpool_shard_stage(struct kpool_shard *shard, struct kpool_task *task,
					      bool may_sleep)
{
	struct kpool_staging *staging = &shard->staging;
	unsigned long flags;
	bool taken;

	if (!kpool_staging_may_take(staging, task))
		return false;
	if (may_sleep && unlikely(spin_is_locked(&staging->lock)) && kpool_shard_may_spin(shard))
		kpool_hold_back(&staging->lock);

	spin_lock_irqsave(&staging->lock, flags);
	taken = staging->credits && !kpool_task_claim(task, shard->tag);
	if (likely(taken)) {
		trace_kpool_submit(shard->base, task, task->run);
		kpool_staging_add(staging, task);
	}
	spin_unlock_irqrestore(&staging->lock, flags);
	return taken;
}

/* A claimed task is now in hand. Whoever puts it nowhere must begin it. */
static __always_inline void kpool_shard_enter(struct kpool_shard *shard, struct kpool_task *task)
{
	task->epoch = kpool_epoch_enter(&shard->epochs, 1);
	task->place = KPOOL_AT_WORKLIST;
	/* Numbered by what is written anyway. */
	kpool_stamp(&shard->staging.sampler, task, shard->outcomes.completed + shard->epochs.outstanding);
	trace_kpool_submit(shard->base, task, task->run);
}

/* Those that count as queued whether or not a worker is free. */
static inline unsigned int kpool_shard_set_aside(const struct kpool_shard *shard)
{
	return shard->queue.following + shard->queue.held - shard->queue.ended;
}

/* It has a task that may come to wait long. */
static inline void kpool_shard_need_watch(struct kpool_shard *shard)
{
	if (shard->unwatched) {
		shard->unwatched = false;
		shard->base->ops->watch(shard->base);
	}
}

static __always_inline void kpool_note_peaks(struct kpool_shard *shard)
{
	unsigned int tasks = kpool_shard_tasks(shard);
	unsigned int queued = tasks - min(tasks, shard->credit.slots) + kpool_shard_set_aside(shard);

	if (unlikely(tasks > shard->peak_tasks)) {
		shard->peak_tasks = tasks;
		if (tasks > 1)
			kpool_shard_need_watch(shard);
	}
	if (unlikely(queued > shard->peak_queued))
		shard->peak_queued = queued;
}

/* Whether @task is still running. If so that run is told, and the monitor, as it may hang. */
static __always_inline bool kpool_shard_mark_followed(struct kpool_shard *shard, struct kpool_task *task)
{
	struct kpool_run *run = kpool_busy_find(&shard->busy, task);

	if (unlikely(run)) {
		kpool_run_change(run, KPOOL_RUN_FOLLOWED, 0);
		kpool_shard_need_watch(shard);
	}
	return run;
}

/* For a task that has just come to the worklist. */
static __always_inline void kpool_shard_check_busy(struct kpool_shard *shard, struct kpool_task *task)
{
	if (kpool_shard_mark_followed(shard, task))
		kpool_queue_follow(&shard->queue, task);
}

static __always_inline void kpool_shard_enqueue(struct kpool_shard *shard, struct kpool_task *task,
						enum kpool_level level)
{
	kpool_assert_locked(shard);
	kpool_queue_add(&shard->queue, task, level);
	kpool_shard_check_busy(shard, task);
	kpool_note_peaks(shard);
}

/* After a submit: what became of it will become of the next. One CPU needs no second lock. */
static __always_inline void kpool_shard_offer_staging(struct kpool_shard *shard)
{
	if (shard->cpu < 0 && shard->queue.runnable > 1 && kpool_shard_attended(shard) &&
	    (!shard->idle.sleeping || shard->queue.runnable > num_online_cpus()))
		kpool_shard_open_staging(shard);
}

static inline void kpool_shard_set_slots(struct kpool_shard *shard, unsigned int slots)
{
	shard->credit.slots = slots;
}

/* Without the lock, before kpool_sleep(): watch for a moment, if that has been paying off. */
static inline void kpool_spin_for(struct kpool_shard *shard, struct kpool_waiter *waiter)
{
	if (kpool_shard_may_spin(shard) && kpool_spin_worthwhile(&shard->wait_spin))
		kpool_spin_until(&shard->wait_spin, kpool_wait_ended(waiter));
}

void kpool_shard_init(struct kpool_shard *shard, struct kpool_base *base, u64 tag, int cpu);
void kpool_shard_hold(struct kpool_shard *shard, struct kpool_task *task);
void kpool_shard_unlink(struct kpool_shard *shard, struct kpool_task *task);
void kpool_shard_unlock_and_notify(struct kpool_shard *shard) __releases(&shard->idle.queue.lock);

void kpool_shard_revoke(struct kpool_shard *shard);
unsigned int kpool_shard_take_peak(struct kpool_shard *shard);
void kpool_shard_cap_peak(struct kpool_shard *shard, unsigned int most);	/* takes the lock */
void kpool_shard_grant(struct kpool_shard *shard, const struct kpool_credit *credit);
void kpool_shard_learn(struct kpool_shard *shard, u64 run_ns);
void kpool_shard_ask_again(struct kpool_shard *shard);
void kpool_shard_check(struct kpool_shard *shard);
void kpool_shard_abandon(struct kpool_shard *shard);

#endif /* KPOOL_SHARD_H */
