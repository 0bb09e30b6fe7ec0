// SPDX-License-Identifier: GPL-2.0
/*
 * Growing an elastic pool while its workers sleep. The scheduler tells no module when a
 * thread does, so a work item looks whenever tasks wait and no worker is left.
 */

#include <linux/delay.h>

#include "pool.h"

/* A worker that has just begun is given this long to fall asleep, so many times. */
#define KPOOL_ELASTIC_PAUSE_US	50
#define KPOOL_ELASTIC_LOOKS	4

/*
 * Add up to @count workers for queued tasks. Returns how many, or -1 if none was waiting for one.
 * Threads come and go during a count, and it ages. So each worker beyond one per CPU needs a
 * sleeper that was seen, which gives @most.
 */
static int kpool_elastic_grow(struct kpool *pool, unsigned int count, unsigned int most)
{
	unsigned int added = 0;
	bool ready, queued;

	kpool_lock(pool);
	/* Those that have not begun have yet to show whether they sleep. */
	ready = kpool_any_ready(pool);
	for (;;) {
		queued = pool->life.state < KPOOL_STOP && kpool_nr_tasks(pool) > pool->slots.size &&
			 pool->slots.size < pool->config.max_size;
		if (!queued || ready || added == count || pool->slots.size >= most)
			break;
		kpool_add_worker(pool);
		added++;
	}
	kpool_unlock(pool);
	return added || queued ? added : -1;
}

void kpool_elastic_work(struct work_struct *work)
{
	struct kpool *pool = container_of(work, struct kpool, elastic.work);
	unsigned int looks = KPOOL_ELASTIC_LOOKS;
	bool grown = false;

	while (looks--) {
		unsigned int cpus = READ_ONCE(kpool_base(pool)->attrs.nr_usable);
		struct kpool_headcount heads = kpool_count_heads(pool, cpus);
		unsigned int lacking = cpus - heads.awake;
		int added = lacking ? kpool_elastic_grow(pool, lacking, cpus + heads.asleep) : 0;

		grown |= added > 0;
		if (added < 0 || (!grown && !lacking))
			break;
		if (added)
			looks = KPOOL_ELASTIC_LOOKS;
		usleep_range(KPOOL_ELASTIC_PAUSE_US, 2 * KPOOL_ELASTIC_PAUSE_US);
	}
	/* Tasks that keep their CPUs busy would have it look again and again. */
	if (!grown)
		WRITE_ONCE(pool->elastic.resting, true);
}

/* Tasks wait, and no worker is left. Returns whether the pool might grow for them. */
bool kpool_elastic_kick(struct kpool *pool, bool tick)
{
	if (!pool->config.elastic || READ_ONCE(pool->slots.size) >= kpool_hint(pool->config.max_size))
		return false;
	if (tick || !READ_ONCE(pool->elastic.resting))
		queue_work(kpool_wq, &pool->elastic.work);
	return true;
}
