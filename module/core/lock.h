/* SPDX-License-Identifier: GPL-2.0 */
/* A pool's lock, and the wake-up that comes with dropping it. Part of pool.h. */
#ifndef KPOOL_LOCK_H
#define KPOOL_LOCK_H

struct task_struct *kpool_recruit(struct kpool *pool) __acquires(RCU);
void kpool_wake_recruit(struct task_struct *thread) __releases(RCU);
void kpool_step_aside(const struct kpool *pool, spinlock_t *lock);

/*
 * Every unlock checks this, so whenever the lock is free: if a task is ready and a
 * worker sleeps, some worker is searching. That one passes the duty on with its own
 * unlock, so only one wake-up is ever in flight.
 */
static __always_inline bool kpool_needs_searcher(struct kpool *pool)
{
	return !pool->searching && kpool_first_ready(pool) && !list_empty(&pool->idle.head);
}

static __always_inline void kpool_close_intake(struct kpool *pool)
{
	if (unlikely(pool->intake_open))
		kpool_empty_intake(pool, false);
}

/* For callers that may sleep. The books are then whole. */
static __always_inline void kpool_lock(struct kpool *pool)
	__acquires(&pool->idle.lock)
{
	spin_lock_irq(&pool->idle.lock);
	kpool_close_intake(pool);
}

/* For taking and ending tasks: the queue may go on in the intake. */
static __always_inline void kpool_lock_to_work(struct kpool *pool)
	__acquires(&pool->idle.lock)
{
	if (unlikely(spin_is_locked(&pool->idle.lock)))
		kpool_step_aside(pool, &pool->idle.lock);
	spin_lock_irq(&pool->idle.lock);
}

static __always_inline void kpool_unlock(struct kpool *pool)
	__releases(&pool->idle.lock)
{
	if (unlikely(kpool_needs_searcher(pool))) {
		struct task_struct *recruit = kpool_recruit(pool);

		spin_unlock_irq(&pool->idle.lock);
		kpool_wake_recruit(recruit);
	} else {
		spin_unlock_irq(&pool->idle.lock);
	}
}

/* For any context. */
static __always_inline unsigned long kpool_lock_irqsave(struct kpool *pool)
	__acquires(&pool->idle.lock)
{
	unsigned long flags;

	spin_lock_irqsave(&pool->idle.lock, flags);
	kpool_close_intake(pool);
	return flags;
}

static __always_inline void kpool_unlock_irqrestore(struct kpool *pool, unsigned long flags)
	__releases(&pool->idle.lock)
{
	if (unlikely(kpool_needs_searcher(pool))) {
		struct task_struct *recruit = kpool_recruit(pool);

		spin_unlock_irqrestore(&pool->idle.lock, flags);
		kpool_wake_recruit(recruit);
	} else {
		spin_unlock_irqrestore(&pool->idle.lock, flags);
	}
}

#endif /* KPOOL_LOCK_H */
