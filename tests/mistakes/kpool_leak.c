// SPDX-License-Identifier: GPL-2.0
/*
 * A driver that goes without destroying its pools, each of which has a running, a queued,
 * a delayed and a periodic task. It says so if any of its code is entered after that.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/completion.h>
#include <linux/gfp.h>
#include <linux/kpool.h>
#include <linux/module.h>
#include <linux/sched.h>

static bool fail;
module_param(fail, bool, 0);
MODULE_PARM_DESC(fail, "Leak the pools from an init that fails");

static bool gone;
static DECLARE_COMPLETION(began);

/* The tasks that are pending when the driver goes. */
struct pending {
	struct kpool_task queued;
	struct kpool_delayed_task delayed, periodic;
};

static struct kpool_task running[2];
/* Two, in a page that is never freed: debugobjects would rightly report that too. */
static struct pending *pending;

#define check_in_time() do {						\
	if (READ_ONCE(gone))						\
		pr_err("%s was called too late\n", __func__);		\
} while (0)

static int run_until_interrupted(struct kpool_task *task)
{
	pr_info("a run has begun\n");
	complete(&began);
	while (!kpool_interrupted())
		schedule_timeout_interruptible(MAX_SCHEDULE_TIMEOUT);
	/* Whoever frees this module has to wait. */
	schedule_timeout_uninterruptible(2);
	pr_info("a run was interrupted\n");
	return -EINTR;
}

static int run(struct kpool_task *task)
{
	check_in_time();
	return 0;
}

static void done(struct kpool_task *task, int result)
{
	check_in_time();
}

static void after_execute(struct kpool *pool, struct kpool_task *task, int result)
{
	check_in_time();
}

static void worker_exit(struct kpool *pool, void *context)
{
	check_in_time();
}

static void terminated(struct kpool *pool)
{
	check_in_time();
}

static int leak_pool(bool local)
{
	static const struct kpool_hooks hooks = {
		.after_execute = after_execute, .worker_exit = worker_exit, .terminated = terminated,
	};
	const struct kpool_config config = KPOOL_FIXED(1, 4, .hooks = &hooks,
						       .flags = local ? KPOOL_LOCAL : 0);
	struct kpool *pool = kpool_create(&config, "leaky-%s", local ? "local" : "plain");
	struct pending *tasks = &pending[local];
	int err;

	kpool_task_init(&running[local], run_until_interrupted, done);
	kpool_task_init(&tasks->queued, run, done);
	kpool_task_init(&tasks->delayed.task, run, done);
	kpool_task_init(&tasks->periodic.task, run, done);
	err = PTR_ERR_OR_ZERO(pool) ?: kpool_execute(pool, &running[local]);
	if (err)
		return err;
	wait_for_completion(&began);
	return kpool_execute(pool, &tasks->queued) ?:
	       kpool_schedule(pool, &tasks->delayed, KPOOL_MAX_DELAY) ?:
	       kpool_schedule_at_fixed_rate(pool, &tasks->periodic, 0, NSEC_PER_MSEC);
}

/* Poison stands for memory that has been freed: a pool that follows its pointers crashes. */
static void leave(void)
{
	WRITE_ONCE(gone, true);
	memset(pending, 0x6b, PAGE_SIZE);
}

static int __init leak_init(void)
{
	int err;

	pending = (void *)get_zeroed_page(GFP_KERNEL);
	if (!pending)
		return -ENOMEM;
	err = leak_pool(false) ?: leak_pool(true) ?: fail ? -ENODEV : 0;

	if (err)
		leave();
	return err;
}
module_init(leak_init);

static void __exit leak_exit(void)
{
	leave();
}
module_exit(leak_exit);

MODULE_DESCRIPTION("A driver that leaks its pools, for kpool's tests");
MODULE_LICENSE("GPL");
