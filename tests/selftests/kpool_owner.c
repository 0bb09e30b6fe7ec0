// SPDX-License-Identifier: GPL-2.0
/*
 * Two pools that belong to a driver, for the tools' tests. "owner.stuck" has an
 * unbounded queue, one task that sleeps until it is interrupted and one that
 * waits behind it. "owner.tunable" is empty, and root may resize it.
 */
#include <linux/kpool.h>
#include <linux/module.h>
#include <linux/sched.h>

static struct kpool *stuck, *tunable;
static struct kpool_task tasks[2];

static int wait_for_device(struct kpool_task *task)
{
	while (!kpool_interrupted())
		schedule_timeout_interruptible(MAX_SCHEDULE_TIMEOUT);
	return -EINTR;
}

static int __init kpool_owner_init(void)
{
	const struct kpool_config stuck_config =
		KPOOL_ORDERED(KPOOL_UNBOUNDED, .stall_ms = KPOOL_STALL_NEVER,
			      .flags = KPOOL_USER_INTERRUPT);
	const struct kpool_config tunable_config = KPOOL_FIXED(2, 8, .flags = KPOOL_TUNABLE);

	stuck = kpool_create(&stuck_config, "owner.stuck");
	if (IS_ERR(stuck))
		return PTR_ERR(stuck);
	tunable = kpool_create(&tunable_config, "owner.tunable");
	if (IS_ERR(tunable)) {
		kpool_destroy(stuck);
		return PTR_ERR(tunable);
	}
	for (int i = 0; i < ARRAY_SIZE(tasks); i++) {
		kpool_task_init(&tasks[i], wait_for_device, NULL);
		WARN_ON(kpool_execute(stuck, &tasks[i]));
	}
	return 0;
}

static void __exit kpool_owner_exit(void)
{
	kpool_shutdown_now(stuck);
	kpool_destroy(stuck);
	kpool_destroy(tunable);
}

module_init(kpool_owner_init);
module_exit(kpool_owner_exit);
MODULE_DESCRIPTION("Driver-owned pools for kpool's selftests");
MODULE_LICENSE("GPL");
