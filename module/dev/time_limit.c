// SPDX-License-Identifier: GPL-2.0
/* Running a request against the clock. */

#include "../compat.h"
#include "client.h"

/* On the stack of the thread that runs the request, so that no other run can be hit. */
struct kpool_alarm {
	struct hrtimer timer;
	struct kpool_task *task;
	struct task_struct *caller;	/* the submitter, if it runs the request itself */
	bool rang;
};

static enum hrtimer_restart kpool_alarm_ring(struct hrtimer *timer)
{
	struct kpool_alarm *alarm = container_of(timer, struct kpool_alarm, timer);

	alarm->rang = true;
	kpool_interrupt(NULL, alarm->task);
	if (alarm->caller)
		kpool_nudge(alarm->caller);
	return HRTIMER_NORESTART;
}

/* What the operation returns; but -ETIMEDOUT if it took longer than @limit_ms. */
int kpool_run_limited(struct kpool_req *req, unsigned int limit_ms)
{
	struct kpool_alarm alarm = {
		.task = &req->base.task,
		.caller = current->flags & PF_KTHREAD ? NULL : current,
	};
	int result;

	hrtimer_setup_on_stack(&alarm.timer, kpool_alarm_ring, CLOCK_MONOTONIC, HRTIMER_MODE_REL);
	hrtimer_start(&alarm.timer, ms_to_ktime(limit_ms), HRTIMER_MODE_REL);
	result = req->entry->op->run(&req->job);
	hrtimer_cancel(&alarm.timer);
	destroy_hrtimer_on_stack(&alarm.timer);
	return alarm.rang ? -ETIMEDOUT : result;
}
