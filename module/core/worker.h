/* SPDX-License-Identifier: GPL-2.0 */
/* A worker thread. */
#ifndef KPOOL_WORKER_H
#define KPOOL_WORKER_H

#include "context.h"
#include "idle.h"
#include "spin.h"

/* Once the thread runs, only it writes these; but see kpool_hand_over(). */
struct kpool_worker {
	struct kpool_context context;	/* ->run.task is NULL between tasks */
	struct kpool_shard *home;	/* where it sleeps; in a local pool, its CPU's */
	struct kpool_attr attr;
	int attention;			/* the last of the pool's that it paid */
	u32 generation;			/* see kpool_threads_add_spare() */
	int error;			/* why it could not join the pool's cgroup */
	struct kpool_spin spin;
	enum kpool_worker_state stage;	/* STARTING, IDLE (at work or not), EXITING */
	struct list_head exited;
	struct list_head node;		/* the manager's */

	/* Under the home's lock. Its neighbours in the wait queue write to it too. */
	struct kpool_sleeper sleeper ____cacheline_aligned_in_smp;
};

bool kpool_hand_over(struct kpool_shard *shard, struct kpool_task *task) __must_hold(shard);
struct kpool_worker *kpool_worker_create(struct kpool_shard *home, unsigned int id, u32 generation);
void kpool_worker_destroy(struct kpool_worker *worker);

#endif /* KPOOL_WORKER_H */
