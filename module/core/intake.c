// SPDX-License-Identifier: GPL-2.0
/*
 * The intake: the tail of the queue, under a lock of its own.
 *
 * While every worker is active and the queue has room, admission has one answer:
 * queue it. The pool then opens the intake with credits for some of that room, and
 * submitters queue there without touching a cache line that workers write.
 *
 * Nobody can tell the difference, because the answer cannot change while it is open:
 *
 * - kpool_lock() closes it and enters its tasks in the books. So whoever cancels,
 *   waits, retunes, shuts down, reads counters or submits the long way sees them.
 * - Only taking and ending tasks leaves it open. When that frees a worker and the
 *   queue has run out, kpool_rebalance() empties it before the lock is dropped, and
 *   closes it unless every worker is active again.
 *
 * A submitter cannot see here that its task is still running. Such a task would be
 * accepted and counted as queued anyway; it is parked when the intake is emptied,
 * before any worker can take it. If its run has ended by then, it keeps the place that
 * it took here, which may be ahead of tasks submitted during that run.
 */

#include "pool.h"

/* The most bounds the time that emptying takes. Fewer than the least would not pay. */
#define KPOOL_INTAKE_MOST	256
#define KPOOL_INTAKE_LEAST	8

/* Never past the peak so far, so that largest_queued stays exact. */
static unsigned int kpool_intake_credits(const struct kpool *pool)
{
	unsigned int limit = min(pool->config.queue_capacity, pool->largest_queued);

	if (limit < pool->queued + KPOOL_INTAKE_LEAST)
		return 0;
	return min_t(unsigned int, limit - pool->queued, KPOOL_INTAKE_MOST);
}

/* A task has just taken step 3 of admission. */
void kpool_open_intake(struct kpool *pool)
{
	unsigned int credits = kpool_intake_credits(pool);

	kpool_assert_locked(pool);
	if (!credits || pool->drainers || pool->refusers)
		return;

	spin_lock(&pool->intake.lock);
	pool->intake.granted = credits;
	WRITE_ONCE(pool->intake.credits, credits);
	pool->intake_open = true;
	spin_unlock(&pool->intake.lock);
}

/* Move the intake's tasks to the queue. It closes unless @keep_open and it had any. */
void kpool_empty_intake(struct kpool *pool, bool keep_open)
{
	struct kpool_intake *intake = &pool->intake;
	struct kpool_task *task, *next;
	unsigned int count;
	LIST_HEAD(tasks);

	kpool_assert_locked(pool);
	spin_lock(&intake->lock);
	list_splice_init(&intake->tasks, &tasks);
	count = intake->granted - intake->credits;
	pool->count.submitted += count;
	pool->outstanding += count;
	pool->queued += count;
	intake->granted = keep_open && count ? kpool_intake_credits(pool) : 0;
	WRITE_ONCE(intake->credits, intake->granted);
	pool->intake_open = intake->granted;
	spin_unlock(&intake->lock);

	list_for_each_entry_safe(task, next, &tasks, node) {
		struct kpool_run *run = kpool_find_run(pool, task);

		if (unlikely(run)) {
			list_del(&task->node);
			pool->queued--;
			kpool_park(pool, task, run);
		}
	}
	if (!kpool_first_queued(pool) && !list_empty(&tasks))
		pool->queue = tasks.next;
	list_splice_tail(&tasks, &pool->line);
}
