/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Whether a woken worker should preempt the thread that has submitted on its CPU.
 *
 * For a lone, short task it should, which saves the submitter going to sleep. So such a worker
 * is *prompt*: it has a short time slice. In a stream it should not, since that costs two
 * context switches a task, and lets no backlog gather that another CPU could share. So while
 * it pays off, a worker sleeps *politely*: as SCHED_BATCH, whose wake-ups preempt nobody. It
 * runs no task that way.
 *
 * All of this is under the shard's lock.
 */
#ifndef KPOOL_MANNERS_H
#define KPOOL_MANNERS_H

#include "shard.h"

/* A polite sleep ends by itself after so many ticks, since the stream may have. */
#define KPOOL_POLITE_TICKS	2

/* How one sleep is to be. */
struct kpool_manner {
	bool prompt;
	bool polite;
	bool timed;		/* if it is polite, or the next may be */
	u64 since, tasks;	/* then: the time, and the shard's tasks so far */
};

void kpool_manner_choose(struct kpool_shard *shard, const struct kpool_attr *attr,
			 struct kpool_manner *manner);
void kpool_manner_judge(struct kpool_shard *shard, const struct kpool_manner *manner);

#endif /* KPOOL_MANNERS_H */
