// SPDX-License-Identifier: GPL-2.0
/* Counting down the submits that flushers wait for. */

#include "flush.h"

static struct kpool_flusher *kpool_as_flusher(const struct rb_node *rb)
{
	return rb_entry_safe(rb, struct kpool_flusher, rb);
}

static bool kpool_flusher_less(struct rb_node *a, const struct rb_node *b)
{
	return (s32)(kpool_as_flusher(a)->epoch - kpool_as_flusher(b)->epoch) < 0;
}

/* With this, rb_find_first() gives the first flusher of that epoch or a later one. */
static int kpool_flusher_covers(const void *epoch, const struct rb_node *rb)
{
	return (s32)(*(const u32 *)epoch - kpool_as_flusher(rb)->epoch) > 0;
}

/* In order: those that have nothing left to wait for, or @all. */
static void kpool_end_flushes(struct kpool_flushers *flushers, bool all)
{
	struct kpool_flusher *flusher;

	while ((flusher = kpool_as_flusher(rb_first_cached(&flushers->tree))) && (all || !flusher->left)) {
		rb_erase_cached(&flusher->rb, &flushers->tree);
		kpool_end_wait(&flusher->waiter);
	}
}

static void kpool_count_locked(struct kpool_flushers *flushers, u32 epoch, int change)
{
	struct rb_node *rb = rb_find_first(&epoch, &flushers->tree.rb_root, kpool_flusher_covers);

	if (rb)
		kpool_as_flusher(rb)->left += change;
	else
		flushers->inherited += change;
	kpool_end_flushes(flushers, false);
}

/* A closed @epoch has more submits to wait for, or fewer. */
void kpool_flushers_count(struct kpool_flushers *flushers, u32 epoch, int change)
{
	unsigned long flags;

	spin_lock_irqsave(&flushers->lock, flags);
	kpool_count_locked(flushers, epoch, change);
	spin_unlock_irqrestore(&flushers->lock, flags);
}

void kpool_flushers_init(struct kpool_flushers *flushers)
{
	spin_lock_init(&flushers->lock);
	flushers->tree = RB_ROOT_CACHED;
}

/*
 * Close the open epoch. Under the same hold of the pool's lock, kpool_flush_add() follows
 * for each shard, and then kpool_flushers_count() for the one that is counted here.
 */
void kpool_flush_begin(struct kpool_flushers *flushers, struct kpool_flusher *flusher)
{
	spin_lock(&flushers->lock);
	*flusher = (struct kpool_flusher){
		.waiter.thread = current,
		.epoch = flushers->epoch++,
		.left = flushers->inherited + 1,
	};
	flushers->inherited = 0;
	rb_add_cached(&flusher->rb, &flushers->tree, kpool_flusher_less);
	spin_unlock(&flushers->lock);
}

void kpool_flush_add(struct kpool_flushers *flushers, struct kpool_epochs *epochs)
{
	if (epochs->in_open) {
		if (epochs->in_closed > 1)
			kpool_flushers_count(flushers, epochs->closed, epochs->in_closed - 1);
		kpool_flushers_count(flushers, epochs->open, 1);
		epochs->closed = epochs->open;
		epochs->in_closed = epochs->in_open;
		epochs->in_open = 0;
	}
	epochs->open++;
}

/* Returns false if the flush was over after all. */
bool kpool_flush_give_up(struct kpool_flushers *flushers, struct kpool_flusher *flusher)
{
	bool waiting;

	spin_lock_irq(&flushers->lock);
	waiting = !kpool_wait_ended(&flusher->waiter);
	if (waiting) {
		rb_erase_cached(&flusher->rb, &flushers->tree);
		kpool_count_locked(flushers, flusher->epoch, flusher->left);
	}
	spin_unlock_irq(&flushers->lock);
	return waiting;
}

/* The pool has terminated. If it was leaked, their submits will never end. With IRQs off. */
void kpool_flushers_end_all(struct kpool_flushers *flushers)
{
	spin_lock(&flushers->lock);
	kpool_end_flushes(flushers, true);
	spin_unlock(&flushers->lock);
}
