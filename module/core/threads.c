// SPDX-License-Identifier: GPL-2.0
/* Counting threads as they start and leave. */

#include <linux/minmax.h>
#include <linux/sched.h>

#include "threads.h"

#define KPOOL_MIN_BACKOFF	DIV_ROUND_UP(HZ, 100)
#define KPOOL_MAX_BACKOFF	HZ

struct workqueue_struct *kpool_wq;

static unsigned int kpool_allowed(const struct kpool_threads *threads)
{
	const struct kpool_thread_limits *limits = &threads->limits;

	return max(limits->allowed, min(limits->allowed + threads->counts.spares, limits->max));
}

static unsigned int kpool_on_duty(const struct kpool_threads *threads)
{
	return threads->counts.starting + threads->counts.working;
}

static unsigned int kpool_surplus(const struct kpool_threads *threads)
{
	return max_t(int, threads->counts.working - kpool_allowed(threads), 0);
}

static bool kpool_room_to_start(const struct kpool_threads *threads)
{
	return kpool_on_duty(threads) < kpool_allowed(threads) &&
	       threads->counts.alive < threads->limits.max && !threads->closed;
}

static bool kpool_backing_off(const struct kpool_threads *threads)
{
	return threads->backoff && time_before(jiffies, threads->retry_at);
}

static unsigned long kpool_threads_lock(struct kpool_threads *threads)
	__acquires(&threads->lock)
{
	unsigned long flags;

	spin_lock_irqsave(&threads->lock, flags);
	return flags;
}

/* Acts on whatever has changed. */
static void kpool_threads_unlock(struct kpool_threads *threads, unsigned long flags)
	__releases(&threads->lock)
{
	bool room = kpool_room_to_start(threads);

	if (threads->may_start != room)
		WRITE_ONCE(threads->may_start, room);
	if (kpool_on_duty(threads) < threads->limits.needed)
		kpool_threads_want(threads);
	if (kpool_surplus(threads))
		kpool_threads_call_attention(threads);
	spin_unlock_irqrestore(&threads->lock, flags);
}

void kpool_threads_init(struct kpool_threads *threads, work_func_t starter, work_func_t joiner)
{
	spin_lock_init(&threads->lock);
	init_waitqueue_head(&threads->started);
	INIT_LIST_HEAD(&threads->exited);
	INIT_DELAYED_WORK(&threads->starter, starter);
	INIT_WORK(&threads->joiner, joiner);
}

/* Start no thread any more, if there is none. Returns whether that is so. */
bool kpool_threads_close(struct kpool_threads *threads)
{
	unsigned long flags = kpool_threads_lock(threads);
	bool closed = !threads->counts.unjoined;

	threads->closed = closed;
	kpool_threads_unlock(threads, flags);
	return closed;
}

/* Once they are closed. */
void kpool_threads_exit(struct kpool_threads *threads)
{
	cancel_delayed_work_sync(&threads->starter);
	cancel_work_sync(&threads->joiner);
}

/* Returns how many threads should leave. */
unsigned int kpool_threads_limit(struct kpool_threads *threads,
				 const struct kpool_thread_limits *limits,
				 struct kpool_thread_counts *counts)
{
	unsigned long flags = kpool_threads_lock(threads);
	unsigned int surplus;

	threads->limits = *limits;
	*counts = threads->counts;
	surplus = kpool_surplus(threads);
	kpool_threads_unlock(threads, flags);
	return surplus;
}

void kpool_threads_count(struct kpool_threads *threads, struct kpool_thread_counts *counts)
{
	unsigned long flags = kpool_threads_lock(threads);

	*counts = threads->counts;
	spin_unlock_irqrestore(&threads->lock, flags);
}

/*
 * Tasks have a slot, and no thread comes for them. Any that is not @running one may be stuck,
 * so the spare's place is lost again when any thread that is older comes for a task.
 */
void kpool_threads_add_spare(struct kpool_threads *threads, unsigned int running)
{
	unsigned long flags = kpool_threads_lock(threads);

	if (threads->counts.spares + running < kpool_on_duty(threads) &&
	    threads->counts.alive < threads->limits.max) {
		threads->counts.spares++;
		threads->generation++;
		kpool_threads_call_attention(threads);
	}
	kpool_threads_unlock(threads, flags);
}

void kpool_threads_drop_spares(struct kpool_threads *threads)
{
	unsigned long flags = kpool_threads_lock(threads);

	threads->counts.spares = 0;
	kpool_threads_unlock(threads, flags);
}

/* Whether the starter is to make a thread now: one that is needed, or else @wanted. */
bool kpool_thread_reserve(struct kpool_threads *threads, bool wanted, u32 *generation)
{
	unsigned long flags = kpool_threads_lock(threads);
	bool start = kpool_room_to_start(threads) &&
		     (wanted || kpool_on_duty(threads) < threads->limits.needed);

	if (start && kpool_backing_off(threads)) {
		mod_delayed_work(kpool_wq, &threads->starter,
				 max_t(long, threads->retry_at - jiffies, 1));
		start = false;
	}
	threads->counts.starting += start;
	threads->counts.alive += start;
	threads->counts.unjoined += start;
	*generation = threads->generation;
	kpool_threads_unlock(threads, flags);
	return start;
}

/* It has reached the worker loop, or with @err never will. */
void kpool_thread_started(struct kpool_threads *threads, int err)
{
	unsigned long flags = kpool_threads_lock(threads);

	threads->counts.starting--;
	threads->counts.error = err > 0 ? -EINVAL : err;
	if (!err) {
		threads->counts.working++;
		threads->counts.created++;
		threads->backoff = 0;
	} else {
		threads->counts.failures++;
		threads->counts.failed_at = jiffies;
		threads->counts.alive--;
		/* Starts that fail together double the pause once. */
		if (!kpool_backing_off(threads)) {
			threads->backoff = clamp_t(unsigned long, 2 * threads->backoff,
						   KPOOL_MIN_BACKOFF, KPOOL_MAX_BACKOFF);
			threads->retry_at = jiffies + threads->backoff;
		}
	}
	wake_up_all(&threads->started);
	kpool_threads_unlock(threads, flags);
}

static bool kpool_starts_ended(struct kpool_threads *threads, int *err)
{
	unsigned long flags = kpool_threads_lock(threads);
	bool enough = threads->counts.working >= threads->limits.needed || threads->counts.failures;

	*err = threads->counts.working ? 0 : threads->counts.error;
	spin_unlock_irqrestore(&threads->lock, flags);
	return enough;
}

/* Wait until the needed threads have started, or one has not. Returns why there is none. */
int kpool_threads_await(struct kpool_threads *threads)
{
	int err;

	wait_event(threads->started, kpool_starts_ended(threads, &err));
	return err;
}

/* If not, it has left the worker loop. */
bool kpool_thread_may_stay(struct kpool_threads *threads, u32 *generation)
{
	unsigned long flags = kpool_threads_lock(threads);
	bool stay;

	if (*generation != threads->generation && threads->counts.spares)
		threads->counts.spares--;
	*generation = threads->generation;
	stay = !kpool_surplus(threads);
	threads->counts.working -= !stay;
	kpool_threads_unlock(threads, flags);
	return stay;
}

/* Its worker_exit has returned. */
void kpool_thread_gone(struct kpool_threads *threads)
{
	unsigned long flags = kpool_threads_lock(threads);

	threads->counts.alive--;
	kpool_threads_unlock(threads, flags);
}

/* A thread's last act. */
void kpool_thread_exited(struct kpool_threads *threads, struct list_head *link)
{
	unsigned long flags = kpool_threads_lock(threads);

	list_add_tail(link, &threads->exited);
	queue_work(kpool_wq, &threads->joiner);
	kpool_threads_unlock(threads, flags);
}

struct list_head *kpool_thread_to_join(struct kpool_threads *threads)
{
	unsigned long flags = kpool_threads_lock(threads);
	struct list_head *link = list_empty(&threads->exited) ? NULL : threads->exited.next;

	if (link)
		list_del(link);
	kpool_threads_unlock(threads, flags);
	return link;
}

/* Also for a thread that could not be created. */
void kpool_thread_joined(struct kpool_threads *threads)
{
	unsigned long flags = kpool_threads_lock(threads);

	threads->counts.unjoined--;
	kpool_threads_unlock(threads, flags);
}
