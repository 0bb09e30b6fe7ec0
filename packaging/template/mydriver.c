// SPDX-License-Identifier: GPL-2.0
/* A driver to start from: it owns a pool, and hands it jobs that free themselves. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/kpool.h>
#include <linux/module.h>
#include <linux/slab.h>

struct job {
	struct kpool_task task;
	int number;
};

static struct kpool *pool;

static int job_run(struct kpool_task *task)
{
	struct job *job = container_of(task, struct job, task);

	/* The work goes here. It may sleep. */
	return job->number * job->number;
}

static void job_done(struct kpool_task *task, int result)
{
	struct job *job = container_of(task, struct job, task);

	pr_info("job %d gave %d\n", job->number, result);
	kfree(job);
}

static int job_submit(int number)
{
	struct job *job = kmalloc(sizeof(*job), GFP_KERNEL);
	int err;

	if (!job)
		return -ENOMEM;
	job->number = number;
	kpool_task_init(&job->task, job_run, job_done);

	err = kpool_execute(pool, &job->task);
	if (err)
		kfree(job);
	return err;
}

static int __init mydriver_init(void)
{
	struct kpool_config config = KPOOL_FIXED(2, 64, .policy = KPOOL_BLOCK);
	int number, err = 0;

	pool = kpool_create(&config, KBUILD_MODNAME);
	if (IS_ERR(pool))
		return PTR_ERR(pool);

	for (number = 1; number <= 4 && !err; number++)
		err = job_submit(number);
	if (err)
		kpool_destroy(pool);
	return err;
}
module_init(mydriver_init);

static void __exit mydriver_exit(void)
{
	/* Runs the jobs that are left; none is running once it returns. */
	kpool_destroy(pool);
}
module_exit(mydriver_exit);

MODULE_DESCRIPTION("A driver that uses kpool");
MODULE_LICENSE("GPL");
