// SPDX-License-Identifier: GPL-2.0
/*
 * Visits. Some callbacks run on whichever thread caused them: a task in its
 * submitter, the done of a dropped task, the reject and terminated hooks. Such a
 * thread has nowhere to note that it is inside a pool, so it is listed here for
 * as long as it is. Only the thread itself looks its visits up.
 */

#include <linux/hashtable.h>

#include "pool.h"

#define KPOOL_VISIT_BITS	8

static DEFINE_HASHTABLE(kpool_visits, KPOOL_VISIT_BITS);
static DEFINE_SPINLOCK(kpool_visits_lock);	/* nests inside any pool's lock */

static struct hlist_head *kpool_own_bucket(void)
{
	return &kpool_visits[hash_ptr(current, KPOOL_VISIT_BITS)];
}

/* The caller's innermost visit, or NULL. */
struct kpool_visit *kpool_current_visit(void)
{
	struct hlist_head *bucket = kpool_own_bucket();
	struct kpool_visit *visit;
	unsigned long flags;

	/* No barrier: only our own entries matter, and we added those ourselves. */
	if (data_race(hlist_empty(bucket)) || !in_task())
		return NULL;

	spin_lock_irqsave(&kpool_visits_lock, flags);
	hlist_for_each_entry(visit, bucket, node)
		if (visit->run.thread == current)
			break;
	spin_unlock_irqrestore(&kpool_visits_lock, flags);
	return visit;
}

void kpool_enter(struct kpool *pool, struct kpool_visit *visit)
{
	struct kpool_visit *outer = kpool_current_visit();
	unsigned long flags;

	*visit = (struct kpool_visit){
		.run.thread = current,
		.pool = pool,
		.outer = outer,
		.depth = outer ? outer->depth + 1 : 1,
		.discarding = outer && outer->discarding,
	};
	spin_lock_irqsave(&kpool_visits_lock, flags);
	hlist_add_head(&visit->node, kpool_own_bucket());
	spin_unlock_irqrestore(&kpool_visits_lock, flags);
}

void kpool_leave(struct kpool_visit *visit)
{
	unsigned long flags;

	spin_lock_irqsave(&kpool_visits_lock, flags);
	hlist_del(&visit->node);
	spin_unlock_irqrestore(&kpool_visits_lock, flags);
}

bool kpool_inside(const struct kpool *pool)
{
	struct kpool_worker *worker = kpool_current_worker();
	struct kpool_visit *visit;

	for (visit = kpool_current_visit(); visit; visit = visit->outer)
		if (visit->pool == pool)
			return true;
	return worker && worker->pool == pool;
}
