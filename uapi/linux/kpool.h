/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
#ifndef _UAPI_LINUX_KPOOL_H
#define _UAPI_LINUX_KPOOL_H

#include <linux/types.h>

/* Limits of a pool. */
#define KPOOL_NAME_MAX		63		/* characters, without the NUL */
#define KPOOL_MAX_WORKERS	4096
#define KPOOL_MAX_CAPACITY	(1U << 24)

/* What a saturated pool does with one more task. */
enum kpool_policy {
	KPOOL_ABORT,		/* refuse it with -EAGAIN */
	KPOOL_CALLER_RUNS,	/* run it in the submitter */
	KPOOL_DISCARD,		/* end it with -ENOBUFS */
	KPOOL_DISCARD_OLDEST,	/* end the head of the queue with -ENOBUFS */
	KPOOL_BLOCK,		/* wait for room, first come first served */
};

/* A pool's state only moves down this list. */
enum kpool_state {
	KPOOL_RUNNING,		/* takes tasks */
	KPOOL_SHUTDOWN,		/* refuses tasks, and runs those it has */
	KPOOL_STOP,		/* refuses tasks, and begins no more */
	KPOOL_TIDYING,		/* empty; the terminated hook is running */
	KPOOL_TERMINATED,
};

/* Flags of a pool that can change at any time. */
#define KPOOL_EAGER		(1U << 0)	/* grow to max before queueing */
#define KPOOL_CORE_TIMEOUT	(1U << 1)	/* keep-alive applies below core too */

/* Flags that are fixed when a pool is created. */
#define KPOOL_NO_POLL		(1U << 2)	/* never spin, for work or for its end */
#define KPOOL_FREEZABLE		(1U << 3)	/* begin no task during suspend */
#define KPOOL_MEM_RECLAIM	(1U << 4)	/* progress needs no allocation */
#define KPOOL_TUNABLE		(1U << 5)	/* root may resize this driver's pool */
#define KPOOL_USER_SUBMIT	(1U << 6)	/* programs may submit to it */
#define KPOOL_USER_SHUTDOWN	(1U << 7)	/* root may shut it down */

/* Which settings a retune changes. */
#define KPOOL_SET_CORE_SIZE	 (1U << 0)
#define KPOOL_SET_MAX_SIZE	 (1U << 1)
#define KPOOL_SET_QUEUE_CAPACITY (1U << 2)
#define KPOOL_SET_KEEP_ALIVE	 (1U << 3)
#define KPOOL_SET_POLICY	 (1U << 4)
#define KPOOL_SET_EAGER		 (1U << 5)
#define KPOOL_SET_CORE_TIMEOUT	 (1U << 6)
#define KPOOL_SET_STALL		 (1U << 7)
#define KPOOL_SET_PRIORITY	 (1U << 8)	/* nice and rt_priority; drivers only */
#define KPOOL_SET_CPUMASK	 (1U << 9)	/* drivers only */

/* How long tasks may wait with none beginning before the kernel log says so. */
#define KPOOL_STALL_DEFAULT_MS	60000		/* what a stall_ms of 0 means */
#define KPOOL_STALL_NEVER	(~0U)

/*
 * Bucket 0 of a histogram counts times below 1 us, bucket i those from
 * 2^(i-1) us to below 2^i us, and the last one all that are longer too.
 */
#define KPOOL_HISTOGRAM_BUCKETS	32

/* What a worker is doing. */
enum kpool_worker_state {
	KPOOL_WORKER_STARTING,	/* in the worker_start hook */
	KPOOL_WORKER_IDLE,
	KPOOL_WORKER_RUNNING,	/* in a task's run */
	KPOOL_WORKER_FINISHING,	/* in after_execute or the task's done */
	KPOOL_WORKER_EXITING,	/* in the worker_exit hook */
};

#endif /* _UAPI_LINUX_KPOOL_H */
