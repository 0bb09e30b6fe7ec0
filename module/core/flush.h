/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Flushers. Each flush closes an epoch, and counts only the submits of that epoch; it is
 * over when those have ended and no earlier flush is left. So the end of a task concerns
 * one flusher, however many there are.
 */
#ifndef KPOOL_FLUSH_H
#define KPOOL_FLUSH_H

#include <linux/spinlock.h>

#include "wait.h"

struct kpool_flusher {
	struct kpool_waiter waiter;
	struct rb_node rb;
	u32 epoch;
	unsigned int left;
};

/* Of a whole pool. The lock nests inside a shard's. */
struct kpool_flushers {
	spinlock_t lock;
	struct rb_root_cached tree;	/* by epoch */
	u32 epoch;			/* the open one; changes under the pool's lock too */
	unsigned int inherited;		/* what flushers that gave up have left to the next */
};

/*
 * A shard's submits that have not ended, under its lock. Those of the last epoch that had
 * any count as one in their flusher, so a burst and its flush meet only once.
 */
struct kpool_epochs {
	unsigned int outstanding;	/* of all epochs */
	u32 open;
	unsigned int in_open;
	u32 closed;
	unsigned int in_closed;
};

void kpool_flushers_count(struct kpool_flushers *flushers, u32 epoch, int change);

static __always_inline u32 kpool_epoch_enter(struct kpool_epochs *epochs, unsigned int count)
{
	epochs->outstanding += count;
	epochs->in_open += count;
	return epochs->open;
}

static __always_inline void kpool_epoch_leave(struct kpool_epochs *epochs,
					      struct kpool_flushers *flushers, u32 epoch)
{
	epochs->outstanding--;
	if (epoch == epochs->open)
		epochs->in_open--;
	else if (epoch != epochs->closed || !--epochs->in_closed)
		kpool_flushers_count(flushers, epoch, -1);
}

void kpool_flushers_init(struct kpool_flushers *flushers);
void kpool_flush_begin(struct kpool_flushers *flushers, struct kpool_flusher *flusher);
void kpool_flush_add(struct kpool_flushers *flushers, struct kpool_epochs *epochs);
bool kpool_flush_give_up(struct kpool_flushers *flushers, struct kpool_flusher *flusher);
void kpool_flushers_end_all(struct kpool_flushers *flushers);

#endif /* KPOOL_FLUSH_H */
