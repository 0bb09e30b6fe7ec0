/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A shard's idle workers, and those on their way to its worklist. The wait queue's lock is
 * the shard's, and guards all of this. The counts are read without it too, as hints.
 */
#ifndef KPOOL_IDLE_H
#define KPOOL_IDLE_H

#include <linux/percpu.h>
#include <linux/wait.h>

struct kpool_shard;

/* A worker, as the wait queue sees it. */
struct kpool_sleeper {
	struct wait_queue_entry wait;
	s16 cpu;			/* where it went to sleep */
	bool kept;			/* in that CPU's place of ->kept, and not in the queue */
	bool woken;			/* taken off the queue, or out of that place */
	bool handed;			/* then: a task is begun for it; it sees and clears this without the lock */
	u32 search;			/* or else its ticket for kpool_search_end() */
	struct kpool_shard *sent_to;	/* and NULL, or another shard that it searches for */
	u32 sent_search;
};

struct kpool_idle {
	struct kpool_sleeper * __percpu *kept;	/* constant; NULL in a local pool */
	u16 residents;			/* workers whose home this is */
	u16 away;			/* of those, the ones that serve another shard */
	u32 waiting_since;		/* jiffies; kpool_idle_check()'s */
	u32 declined_at;		/* local_clock(); a thief found this CPU busy */
	u32 generation;			/* rises when the searchers are written off */

	/* Written for each task. */
	wait_queue_head_t queue;	/* in the order of waking */
	unsigned int sleeping;
	unsigned int searching;		/* woken, spinning or yielding, and sure to look */
	u16 thieves;			/* of those, the ones of other shards */
	s16 waker_cpu;			/* that last woke one */
	u8 wakers;			/* rises while that keeps changing */
	bool arrived;			/* a searcher has, since kpool_idle_check() */
	bool stuck;			/* a resident was written off, and none has come since */
};

/* Who searches; and for a thief, whether it has come to the worklist. */
enum kpool_searcher {
	KPOOL_RESIDENT,
	KPOOL_THIEF,
	KPOOL_ABSENT_THIEF,
};

static inline u32 kpool_search_begin(struct kpool_idle *idle, enum kpool_searcher who)
{
	WRITE_ONCE(idle->searching, idle->searching + 1);
	if (who != KPOOL_RESIDENT)
		idle->thieves++;
	return idle->generation;
}

static inline void kpool_search_end(struct kpool_idle *idle, u32 ticket, enum kpool_searcher who)
{
	if (who == KPOOL_RESIDENT)
		WRITE_ONCE(idle->stuck, false);
	if (unlikely(ticket != idle->generation))
		return;
	WRITE_ONCE(idle->searching, idle->searching - 1);
	if (who != KPOOL_RESIDENT)
		idle->thieves--;
	if (who != KPOOL_ABSENT_THIEF)
		idle->arrived = true;
}

static inline void kpool_idle_count_resident(struct kpool_idle *idle, int change)
{
	WRITE_ONCE(idle->residents, idle->residents + change);
}

static inline void kpool_idle_count_away(struct kpool_idle *idle, int change)
{
	WRITE_ONCE(idle->away, idle->away + change);
}

/* Whether a worker of the shard's own is up and about there. */
static inline bool kpool_idle_any_awake(const struct kpool_idle *idle)
{
	return idle->residents > idle->sleeping + idle->away;
}

#define KPOOL_WAKERS_MANY	8

/*
 * Whether several CPUs have been waking workers in turn. Then each does best with a worker of
 * its own: that needs no other CPU's attention, and finds the task's data in the cache. So each
 * keeps one sleeper apart, where no other CPU's writes to the queue reach it.
 */
static inline bool kpool_idle_many_wakers(const struct kpool_idle *idle)
{
	return idle->wakers >= KPOOL_WAKERS_MANY;
}

static inline struct kpool_sleeper *kpool_idle_kept(const struct kpool_idle *idle)
{
	return idle->kept ? raw_cpu_read(*idle->kept) : NULL;
}

void kpool_idle_init(struct kpool_idle *idle);
void kpool_idle_enter(struct kpool_idle *idle, struct kpool_sleeper *sleeper);
void kpool_idle_leave(struct kpool_idle *idle, struct kpool_sleeper *sleeper);
struct kpool_sleeper *kpool_idle_pick(struct kpool_idle *idle);
void kpool_idle_hand_over(struct kpool_idle *idle, struct kpool_sleeper *sleeper);
struct task_struct *kpool_idle_send(struct kpool_idle *idle, struct kpool_shard *to, u32 search);
void kpool_idle_wake_oldest(struct kpool_idle *idle);
void kpool_idle_wake(struct task_struct *thread, bool here);
void kpool_idle_check(struct kpool_idle *idle);

#endif /* KPOOL_IDLE_H */
