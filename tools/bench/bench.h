/* SPDX-License-Identifier: GPL-2.0 */
/* The benchmark's kernel side. docs/performance.md has the method. */
#ifndef KPOOL_BENCH_H
#define KPOOL_BENCH_H

#include <linux/cache.h>
#include <linux/completion.h>
#include <linux/kpool.h>
#include <linux/kthread.h>
#include <linux/workqueue.h>

enum bench_kind { BENCH_INLINE, BENCH_KPOOL, BENCH_WORKQUEUE, BENCH_KTHREAD };

/* How many queues a peer has, and which of them a job goes to. */
enum bench_layout {
	BENCH_SINGLE,
	BENCH_LOCAL,	/* one for each CPU; the submitter's */
	BENCH_SPREAD,	/* one for each CPU; in turn */
	BENCH_MANY,	/* one for each worker; in turn */
};

struct bench_executor {
	const char *name;
	enum bench_kind kind;
	enum bench_layout layout;
	unsigned int flags;		/* of the pool or workqueue */
	bool fifo;

	unsigned int workers;
	unsigned int lanes;		/* queues */
	struct kpool *pool;
	struct workqueue_struct *wq;
	struct kthread_worker **kworkers;
};

/* The same task, whichever executor runs it. */
struct bench_job {
	union {
		struct kpool_task task;
		struct kpool_future future;
		struct work_struct work;
		struct kthread_work kwork;
	};
	void (*body)(struct bench_job *job);	/* NULL for an empty task */
	void *data;				/* for body */
	u64 ns;					/* likewise */
	struct completion *done;		/* optional */
	unsigned int lane;
	unsigned int runs;
} ____cacheline_aligned;

/* One measurement. */
struct bench_run {
	struct bench_executor *executor;
	unsigned int tasks;
	unsigned int task_ns;
	unsigned int ms;
	struct bench_job *jobs;
	char result[160];
};

int bench_start(struct bench_executor *executor, const char *name, unsigned int workers);
int bench_start_brief(struct bench_executor *executor, const struct bench_executor *model);
void bench_stop(struct bench_executor *executor);
void bench_job_init(struct bench_executor *executor, struct bench_job *job, unsigned int index,
		    void (*body)(struct bench_job *job));
int bench_run_task(struct kpool_task *task);
int bench_submit(struct bench_executor *executor, struct bench_job *job, bool atomic);
void bench_wait(struct bench_executor *executor, struct bench_job *job);
void bench_flush(struct bench_executor *executor);

/* Set up run->jobs, which are flushed and freed after the load returns. */
int bench_make_jobs(struct bench_run *run, unsigned int count, void (*body)(struct bench_job *));
int bench_check_jobs(const struct bench_job *jobs, unsigned int count, unsigned int runs);
void bench_report(struct bench_run *run, const char *measure, s64 total, u64 count);
void bench_sleep_ns(u64 ns);
void bench_spin_ns(u64 ns);
long bench_pages_taken(void);

/* The loads. */
int bench_burst(struct bench_run *run);
int bench_sleep(struct bench_run *run);
int bench_irq(struct bench_run *run);
int bench_allocate(struct bench_run *run);
int bench_resubmit(struct bench_run *run);
int bench_round_trip(struct bench_run *run);
int bench_round_trip_completion(struct bench_run *run);
int bench_future(struct bench_run *run);
int bench_every_burst(struct bench_run *run);
int bench_every_trip(struct bench_run *run);
int bench_every_data(struct bench_run *run);
int bench_every_batch(struct bench_run *run);
int bench_every_many(struct bench_run *run);
int bench_push_back(struct bench_run *run);
int bench_time_limits(struct bench_run *run);
int bench_lifetime(struct bench_run *run);
int bench_no_keep_alive(struct bench_run *run);
int bench_wake(struct bench_run *run);
int bench_wake_completion(struct bench_run *run);
int bench_tail(struct bench_run *run);
int bench_trickle(struct bench_run *run);
int bench_backlog(struct bench_run *run);
int bench_flushers(struct bench_run *run);
int bench_memory(struct bench_run *run);
int bench_pools(struct bench_run *run);
int bench_visit_workers(struct bench_run *run);
int bench_fall_due(struct bench_run *run);
int bench_serial(struct bench_run *run);
int bench_serial_memory(struct bench_run *run);
int bench_in_order(struct bench_run *run);
int bench_padata_near(struct bench_run *run);
int bench_padata_far(struct bench_run *run);
int bench_for_each(struct bench_run *run);
int bench_priority(struct bench_run *run);

#endif /* KPOOL_BENCH_H */
