// SPDX-License-Identifier: GPL-2.0
/*
 * A driver that leaks its pools while a task of one waits for two jobs: one that runs until it
 * is interrupted, and one that is queued behind it. It says how that wait has ended.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/completion.h>
#include <linux/gfp.h>
#include <linux/kpool.h>
#include <linux/module.h>
#include <linux/sched.h>

static char *call = "";
module_param(call, charp, 0);
MODULE_PARM_DESC(call, "How the task waits: group, next, future, any or flush");

static char *jobs_on = "a";
module_param(jobs_on, charp, 0);
MODULE_PARM_DESC(jobs_on, "The jobs' pool: a, b or c. The task that waits is on b");

static bool late;
module_param(late, bool, 0);
MODULE_PARM_DESC(late, "Begin to wait only once the driver has gone");

static struct kpool *pool_of_jobs;
static struct kpool_group group;
/* Two, in a page that is never freed: debugobjects would rightly report that too. */
static struct kpool_future *jobs[2];
static DECLARE_COMPLETION(began);
static DECLARE_COMPLETION(submitted);
static struct task_struct *waiting_thread;
static bool returned;

static bool is(const char *name)
{
	return !strcmp(call, name);
}

static void await_interrupt(void)
{
	while (!kpool_interrupted())
		schedule_timeout_interruptible(MAX_SCHEDULE_TIMEOUT);
}

static int job(struct kpool_task *task)
{
	complete(&began);
	await_interrupt();
	/* Time for a wait that ends too early to show it. */
	schedule_timeout_uninterruptible(5);
	WRITE_ONCE(returned, true);
	return -EINTR;
}

/* Returns whether it has ended as it should. */
static bool wait_for_jobs(void)
{
	const long ever = MAX_SCHEDULE_TIMEOUT;
	int result = 0;

	if (is("group"))
		return !kpool_group_wait(&group, ever, &result) && result == -ECANCELED;
	if (is("next"))
		return !kpool_group_next(&group, ever, NULL);
	if (is("any"))
		return kpool_future_wait_any(jobs, 1, ever) == 0;
	if (is("flush"))
		return !kpool_flush(pool_of_jobs);
	return !kpool_future_get(jobs[1], ever, &result) && result == -ECANCELED &&
	       !kpool_future_wait_all(jobs, 2, ever);
}

static int waiter(struct kpool_task *task)
{
	bool well;

	wait_for_completion(&submitted);
	smp_store_release(&waiting_thread, current);	/* pairs with is_waiting() */
	if (late) {
		await_interrupt();
		if (is("group"))
			kpool_group_cancel(&group, true);
	}
	well = wait_for_jobs();
	pr_info("the wait has ended %s\n", !READ_ONCE(returned) ? "too early" : well ? "well" : "badly");
	return 0;
}

static bool is_waiting(void)
{
	struct task_struct *thread = smp_load_acquire(&waiting_thread);	/* see waiter() */

	return thread && (READ_ONCE(thread->__state) & TASK_NORMAL);
}

static int submit(struct kpool_future *future)
{
	kpool_future_init(future, job);
	return is("group") || is("next") ? kpool_group_execute(&group, &future->task) :
					   kpool_submit(pool_of_jobs, future);
}

static int __init leak_waits_init(void)
{
	static DEFINE_KPOOL_TASK(task, waiter, NULL);
	const struct kpool_config two = KPOOL_FIXED(2, 4), one = KPOOL_FIXED(1, 4);
	bool same = !strcmp(jobs_on, "b");
	struct kpool *pool = kpool_create(&two, "leaky-b");
	int err;

	pool_of_jobs = same ? pool : kpool_create(&one, "leaky-%s", jobs_on);
	jobs[0] = (void *)get_zeroed_page(GFP_KERNEL);
	if (IS_ERR(pool) || IS_ERR(pool_of_jobs) || !jobs[0])
		return -ENOMEM;
	jobs[1] = jobs[0] + 1;
	kpool_group_init(&group, pool_of_jobs, is("next") ? KPOOL_GROUP_COLLECT : 0);

	err = submit(jobs[0]);
	if (err)
		return err;
	wait_for_completion(&began);
	err = kpool_execute(pool, &task) ?: submit(jobs[1]);
	if (err)
		return err;
	complete(&submitted);
	while (!is_waiting())
		schedule_timeout_uninterruptible(1);
	return 0;
}
module_init(leak_waits_init);

static void __exit leak_waits_exit(void)
{
}
module_exit(leak_waits_exit);

MODULE_DESCRIPTION("A driver that leaks pools whose tasks wait, for kpool's tests");
MODULE_LICENSE("GPL");
