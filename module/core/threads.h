/* SPDX-License-Identifier: GPL-2.0 */
/*
 * How many threads a pool has, and may have. They follow the pool's size a moment later,
 * and only as far as there is a use for them: any thread takes any task.
 */
#ifndef KPOOL_THREADS_H
#define KPOOL_THREADS_H

#include <linux/spinlock.h>
#include <linux/wait.h>
#include <linux/workqueue.h>

/* For kpool's own work items. Not freezable: pools that are not must grow during suspend. */
extern struct workqueue_struct *kpool_wq;

struct kpool_thread_limits {
	unsigned int needed;		/* are started whether or not a task waits */
	unsigned int allowed;		/* may take tasks, besides the spares */
	unsigned int max;		/* may exist, from worker_start to worker_exit */
};

struct kpool_thread_counts {
	unsigned int starting;		/* have not reached the worker loop */
	unsigned int working;		/* are in it */
	unsigned int alive;		/* those, and the ones in worker_exit */
	unsigned int unjoined;		/* all, from before creation to the join */
	unsigned int spares;		/* allowed in place of threads that are stuck */
	int error;			/* of the last start */
	unsigned long failed_at;	/* jiffies, if that was an error */
	u64 created, failures;
};

/* The lock nests inside a shard's. */
struct kpool_threads {
	/* Rises when each worker should look up from its shard before the next task. */
	atomic_t attention;
	bool may_start;			/* the limits leave room; read without the lock */

	spinlock_t lock ____cacheline_aligned_in_smp;
	struct kpool_thread_limits limits;
	struct kpool_thread_counts counts;
	bool closed;			/* none is started any more */
	u32 generation;			/* rises with each spare */
	unsigned long backoff;		/* jiffies; 0 unless the last start failed */
	unsigned long retry_at;
	wait_queue_head_t started;
	struct list_head exited;	/* to be joined */
	struct delayed_work starter;
	struct work_struct joiner;
};

static inline void kpool_threads_call_attention(struct kpool_threads *threads)
{
	atomic_inc(&threads->attention);
}

/* A task waits, and no thread is on its way. */
static inline void kpool_threads_want(struct kpool_threads *threads)
{
	if (READ_ONCE(threads->may_start))
		queue_delayed_work(kpool_wq, &threads->starter, 0);
}

void kpool_threads_init(struct kpool_threads *threads, work_func_t starter, work_func_t joiner);
bool kpool_threads_close(struct kpool_threads *threads);
void kpool_threads_exit(struct kpool_threads *threads);
unsigned int kpool_threads_limit(struct kpool_threads *threads,
				 const struct kpool_thread_limits *limits,
				 struct kpool_thread_counts *counts);
void kpool_threads_count(struct kpool_threads *threads, struct kpool_thread_counts *counts);
int kpool_threads_await(struct kpool_threads *threads);
void kpool_threads_add_spare(struct kpool_threads *threads, unsigned int running);
void kpool_threads_drop_spares(struct kpool_threads *threads);

/* The life of one thread. */
bool kpool_thread_reserve(struct kpool_threads *threads, bool wanted, u32 *generation);
void kpool_thread_started(struct kpool_threads *threads, int err);
bool kpool_thread_may_stay(struct kpool_threads *threads, u32 *generation);
void kpool_thread_gone(struct kpool_threads *threads);
void kpool_thread_exited(struct kpool_threads *threads, struct list_head *link);
struct list_head *kpool_thread_to_join(struct kpool_threads *threads);
void kpool_thread_joined(struct kpool_threads *threads);

#endif /* KPOOL_THREADS_H */
