// SPDX-License-Identifier: GPL-2.0
/* nop, sleep and spin: loads of a known cost, to try a pool's settings with. */

#include <linux/hrtimer.h>
#include <linux/kpool_op.h>
#include <linux/sched.h>

#include "ops.h"

static int kpool_nop_run(struct kpool_job *job)
{
	return 0;
}

const struct kpool_op kpool_op_nop = {
	.name = "nop",
	.summary = "do nothing",
	.run = kpool_nop_run,
};

static u64 kpool_duration(const struct kpool_job *job)
{
	return *(const u64 *)job->input;
}

static int kpool_sleep_prepare(struct kpool_job *job)
{
	return kpool_duration(job) > KPOOL_MAX_SLEEP_NS ? -ERANGE : 0;
}

static int kpool_sleep_run(struct kpool_job *job)
{
	ktime_t end = ktime_add_ns(ktime_get(), kpool_duration(job));
	int err;

	while (!(err = kpool_checkpoint())) {
		set_current_state(TASK_INTERRUPTIBLE | TASK_FREEZABLE);
		/* A run in its submitter may get a wake-up and no signal. */
		if (kpool_interrupted())
			__set_current_state(TASK_RUNNING);
		else if (!schedule_hrtimeout(&end, HRTIMER_MODE_ABS))
			break;
	}
	return err;
}

const struct kpool_op kpool_op_sleep = {
	.name = "sleep",
	.summary = "sleep for a number of nanoseconds",
	.min_input = sizeof(u64),
	.max_input = sizeof(u64),
	.prepare = kpool_sleep_prepare,
	.run = kpool_sleep_run,
};

static int kpool_spin_prepare(struct kpool_job *job)
{
	return kpool_duration(job) > KPOOL_MAX_SPIN_NS ? -ERANGE : 0;
}

static int kpool_spin_run(struct kpool_job *job)
{
	ktime_t end = ktime_add_ns(ktime_get(), kpool_duration(job));
	int err = 0;

	while (!err && ktime_before(ktime_get(), end))
		err = kpool_checkpoint();
	return err;
}

const struct kpool_op kpool_op_spin = {
	.name = "spin",
	.summary = "keep a CPU busy for a number of nanoseconds",
	.min_input = sizeof(u64),
	.max_input = sizeof(u64),
	.prepare = kpool_spin_prepare,
	.run = kpool_spin_run,
};
