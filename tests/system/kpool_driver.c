// SPDX-License-Identifier: GPL-2.0
/* A driver's pool, "driver", to which programs may submit. The parameter picks what ails it. */

#include <linux/completion.h>
#include <linux/delay.h>
#include <linux/kpool.h>
#include <linux/module.h>
#include <linux/sched.h>

static char *role = "";
static unsigned int flags;
module_param(role, charp, 0);
MODULE_PARM_DESC(role, "sleeping, jammed, busy, threadless, pinned or real_time");
module_param(flags, uint, 0);
MODULE_PARM_DESC(flags, "Further KPOOL_* flags");

static struct kpool *pool;
static struct kpool_delayed_task tasks[2];
static DECLARE_COMPLETION(unloading);

static int sleep_until_interrupted(struct kpool_task *task)
{
	return wait_for_completion_killable(&unloading);
}

static int take_a_while(struct kpool_task *task)
{
	fsleep(1000);
	return 0;
}

static void block_in_done(struct kpool_task *task, int result)
{
	wait_for_completion(&unloading);
}

static int fail_to_start(struct kpool *pool, void **context)
{
	return -ENODEV;
}

static const struct kpool_hooks failing = { .worker_start = fail_to_start };

static const struct role {
	const char *name;
	struct kpool_config config;
	bool on_cpu1;
	/* One task; or, with a period, two series. */
	int (*run)(struct kpool_task *task);
	void (*done)(struct kpool_task *task, int result);
	ktime_t period;
} roles[] = {
	{ "sleeping", KPOOL_FIXED(2, 0), .run = sleep_until_interrupted },
	{ "jammed", KPOOL_CACHED(8), .run = take_a_while, .done = block_in_done },
	{ "busy", KPOOL_FIXED(1, 1, .policy = KPOOL_BLOCK), .run = take_a_while, .period = 1 },
	{ "threadless", KPOOL_FIXED(1, 4, .hooks = &failing) },
	{ "pinned", KPOOL_FIXED(2, 0), true, sleep_until_interrupted },
	{ "real_time", KPOOL_CACHED(2, .rt_priority = 1), true, sleep_until_interrupted },
};

static int submit(const struct role *chosen)
{
	int i;

	for (i = 0; i < ARRAY_SIZE(tasks); i++)
		kpool_task_init(&tasks[i].task, chosen->run, chosen->done);
	if (!chosen->period)
		return chosen->run ? kpool_execute(pool, &tasks[0].task) : 0;
	return kpool_schedule_at_fixed_rate(pool, &tasks[0], 0, chosen->period) ?:
	       kpool_schedule_with_fixed_delay(pool, &tasks[1], 0, chosen->period);
}

static void end_pool(void)
{
	complete_all(&unloading);
	kpool_shutdown_now(pool);
	kpool_destroy(pool);
}

static int __init driver_init_pool(void)
{
	const struct role *chosen = roles;
	struct kpool_config config;
	int err;

	while (strcmp(chosen->name, role))
		if (++chosen == roles + ARRAY_SIZE(roles))
			return -EINVAL;
	config = chosen->config;
	config.flags = flags | KPOOL_USER_SUBMIT | KPOOL_USER_SHUTDOWN;
	config.cpumask = chosen->on_cpu1 ? cpumask_of(1) : NULL;
	pool = kpool_create(&config, "driver");
	if (IS_ERR(pool))
		return PTR_ERR(pool);
	err = submit(chosen);
	if (err)
		end_pool();
	return err;
}
module_init(driver_init_pool);
module_exit(end_pool);

MODULE_DESCRIPTION("A driver's pool in trouble, for kpool's tests");
MODULE_LICENSE("GPL");
