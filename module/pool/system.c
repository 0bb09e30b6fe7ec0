// SPDX-License-Identifier: GPL-2.0
/* The pools that all drivers share. Operators see one only once a driver has used it. */

#include <linux/export.h>
#include <linux/module.h>

#include "pool.h"

#define KPOOL_SYSTEM_WORKERS	512

struct kpool *kpool_system __ro_after_init;
EXPORT_SYMBOL_GPL(kpool_system);
struct kpool *kpool_system_freezable __ro_after_init;
EXPORT_SYMBOL_GPL(kpool_system_freezable);

static struct kpool_system_pool {
	struct kpool **pool;
	const char *name;
	unsigned int flags;
	struct work_struct show;
} kpool_system_pools[] = {
	{ &kpool_system, "kpool-system" },
	{ &kpool_system_freezable, "kpool-freezable", KPOOL_FREEZABLE },
};

/* If this fails, the next worker to start has it tried again. */
static void kpool_show_system(struct work_struct *work)
{
	struct kpool *pool = *container_of(work, struct kpool_system_pool, show)->pool;

	if (!pool->entry.shown && !kpool_show(pool))
		kpool_make_live(pool);
}

static int kpool_system_worker_start(struct kpool *pool, void **context)
{
	struct kpool_system_pool *system = kpool_data(pool);

	queue_work(kpool_wq, &system->show);
	return 0;
}

int __init kpool_system_init(void)
{
	static const struct kpool_hooks hooks = { .worker_start = kpool_system_worker_start };
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(kpool_system_pools); i++) {
		struct kpool_system_pool *system = &kpool_system_pools[i];
		const struct kpool_config config = KPOOL_ELASTIC(KPOOL_SYSTEM_WORKERS,
			.flags = KPOOL_LOCAL | system->flags, .hooks = &hooks, .data = system);
		struct kpool *pool;
		const char *why;

		INIT_WORK(&system->show, kpool_show_system);
		pool = kpool_register(&config, system->name, KPOOL_OWNER_DRIVER, THIS_MODULE, &why);
		if (IS_ERR(pool)) {
			kpool_system_exit();
			return PTR_ERR(pool);
		}
		*system->pool = pool;
	}
	return 0;
}

/* Their users have all gone, with the code and the memory of any task that they left. */
void kpool_system_exit(void)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(kpool_system_pools) && *kpool_system_pools[i].pool; i++) {
		struct kpool *pool = *kpool_system_pools[i].pool;

		kpool_abandon(pool);
		kpool_shutdown(pool);
		kpool_await_termination(pool, MAX_SCHEDULE_TIMEOUT);
		cancel_work_sync(&kpool_system_pools[i].show);
		kpool_unregister(pool);
	}
}
