// SPDX-License-Identifier: GPL-2.0
/* How many tasks of a standing backlog begin between a high-priority submit and its run. */
#include <linux/delay.h>

#include "bench.h"

struct bench_crowd {
	struct kpool *pool;
	atomic_t begun;
	bool over;
	struct kpool_task urgent;
	int begun_before_urgent;
};

/* Each goes back to the end of the queue, so that stays as long as it was. */
static void bench_crowd_body(struct bench_job *job)
{
	struct bench_crowd *crowd = job->data;

	atomic_inc(&crowd->begun);
	bench_spin_ns(job->ns);
	if (!READ_ONCE(crowd->over))
		kpool_execute_atomic(crowd->pool, &job->task);
}

static int bench_urgent_run(struct kpool_task *task)
{
	struct bench_crowd *crowd = container_of(task, struct bench_crowd, urgent);

	crowd->begun_before_urgent = atomic_read(&crowd->begun);
	return 0;
}

/* All go to one CPU's queue, so that in a local pool too the task is behind the rest. */
int bench_priority(struct bench_run *run)
{
	struct bench_crowd crowd = {
		.pool = run->executor->pool,
		.urgent = KPOOL_TASK_INIT(bench_urgent_run, NULL),
	};
	unsigned int count = run->tasks + run->executor->workers, i;
	int before, err = crowd.pool ? bench_make_jobs(run, count, bench_crowd_body) : -EINVAL;

	if (err)
		return err;
	for (i = 0; i < count && !err; i++) {
		run->jobs[i].data = &crowd;
		err = kpool_execute_on(crowd.pool, 0, &run->jobs[i].task);
	}
	kpool_task_set_priority(&crowd.urgent, KPOOL_PRIORITY_HIGH);
	fsleep(USEC_PER_MSEC);

	preempt_disable();
	before = atomic_read(&crowd.begun);
	err = err ?: kpool_execute_on(crowd.pool, 0, &crowd.urgent);
	preempt_enable();
	kpool_wait(crowd.pool, &crowd.urgent, MAX_SCHEDULE_TIMEOUT);
	bench_report(run, "runs", crowd.begun_before_urgent - before, 1);

	WRITE_ONCE(crowd.over, true);
	return kpool_drain(crowd.pool) ?: err;
}
