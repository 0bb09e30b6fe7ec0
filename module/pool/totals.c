// SPDX-License-Identifier: GPL-2.0
/* The list of tenants, and what operators see of them: one pool. */

#include <linux/mutex.h>

#include "pool.h"
#include "tables.h"
#include "tenants.h"

struct kpool *kpool_host __ro_after_init;
DEFINE_MUTEX(kpool_tenants_mutex);
LIST_HEAD(kpool_tenants);
unsigned int kpool_nr_tenants;

static struct workqueue_struct *kpool_callers_wq __ro_after_init;

/* Of the tenants that have left; and the highest sums that anyone has been shown. */
static struct kpool_stats kpool_past;
static struct kpool_histogram kpool_past_wait, kpool_past_run;

static void kpool_add_stats(struct kpool_stats *sum, const struct kpool_stats *part)
{
	const struct kpool_stats before = *sum;
	const struct kpool_counter *row;

	kpool_for_each_row(row, kpool_counters) {
		void *member = (void *)sum + row->offset;

		if (row->size == sizeof(u64))
			*(u64 *)member += kpool_counter_get(row, part);
		else
			*(u32 *)member += kpool_counter_get(row, part);
	}
	sum->largest_pool_size = max3(before.largest_pool_size, part->largest_pool_size, sum->pool_size);
	sum->largest_queued = max3(before.largest_queued, part->largest_queued, sum->queued);
	sum->oldest_queued_ms = max(before.oldest_queued_ms, part->oldest_queued_ms);
	sum->max_wait_ns = max(before.max_wait_ns, part->max_wait_ns);
	sum->max_run_ns = max(before.max_run_ns, part->max_run_ns);
}

static void kpool_add_stats_of(struct kpool_stats *sum, struct kpool *pool)
{
	struct kpool_stats part;

	kpool_get_stats(pool, &part);
	kpool_add_stats(sum, &part);
}

static void kpool_add_histogram(struct kpool_histogram *sum, const struct kpool_histogram *part)
{
	int i;

	for (i = 0; i < KPOOL_HISTOGRAM_BUCKETS; i++)
		sum->buckets[i] += part->buckets[i];
	sum->total_ns += part->total_ns;
}

static void kpool_add_times_of(struct kpool_histogram *wait, struct kpool_histogram *run,
			       struct kpool *pool)
{
	struct kpool_histogram its_wait, its_run;

	kpool_get_histograms(pool, &its_wait, &its_run);
	kpool_add_histogram(wait, &its_wait);
	kpool_add_histogram(run, &its_run);
}

void kpool_totals_add(struct kpool_tenant *tenant)
{
	lockdep_assert_held(&kpool_tenants_mutex);
	list_add_tail(&tenant->node, &kpool_tenants);
	kpool_nr_tenants++;
}

void kpool_totals_remove(struct kpool_tenant *tenant)
{
	lockdep_assert_held(&kpool_tenants_mutex);
	kpool_add_stats_of(&kpool_past, tenant->pool);
	kpool_add_times_of(&kpool_past_wait, &kpool_past_run, tenant->pool);
	list_del(&tenant->node);
	kpool_nr_tenants--;
}

void __kpool_delegate(struct work_struct *work)
{
	queue_work(kpool_callers_wq, work);
	flush_work(work);
	destroy_work_on_stack(work);
}

/* What a reader wants to have the tenants added to. */
struct kpool_sum {
	struct work_struct work;
	struct kpool_stats *stats;
	struct kpool_histogram *wait, *run;
};

/* Each pool's counters are of one moment and add up, so their sums add up too. */
static void kpool_sum_stats(struct kpool_stats *stats)
{
	struct kpool_tenant *tenant;

	kpool_add_stats(stats, &kpool_past);
	list_for_each_entry(tenant, &kpool_tenants, node)
		kpool_add_stats_of(stats, tenant->pool);
	stats->tenants = kpool_nr_tenants;
	kpool_past.largest_pool_size = stats->largest_pool_size;
	kpool_past.largest_queued = stats->largest_queued;
}

static void kpool_sum_histograms(struct kpool_histogram *wait, struct kpool_histogram *run)
{
	struct kpool_tenant *tenant;

	kpool_add_histogram(wait, &kpool_past_wait);
	kpool_add_histogram(run, &kpool_past_run);
	list_for_each_entry(tenant, &kpool_tenants, node)
		kpool_add_times_of(wait, run, tenant->pool);
}

static void kpool_sum_work(struct work_struct *work)
{
	struct kpool_sum *sum = container_of(work, struct kpool_sum, work);

	mutex_lock(&kpool_tenants_mutex);
	if (sum->stats)
		kpool_sum_stats(sum->stats);
	else
		kpool_sum_histograms(sum->wait, sum->run);
	mutex_unlock(&kpool_tenants_mutex);
}

void kpool_total_stats(struct kpool *pool, struct kpool_stats *stats)
{
	struct kpool_sum sum = { .stats = stats };

	kpool_get_stats(pool, stats);
	if (pool == kpool_host)
		kpool_delegate(&sum.work, kpool_sum_work);
}

void kpool_total_histograms(struct kpool *pool, struct kpool_histogram *wait,
			    struct kpool_histogram *run)
{
	struct kpool_sum sum = { .wait = wait, .run = run };

	kpool_get_histograms(pool, wait, run);
	if (pool == kpool_host)
		kpool_delegate(&sum.work, kpool_sum_work);
}

/*
 * The rest is delegated for every pool. CPU hotplug takes each manager's mutex, and a new
 * tenant waits for hotplug.
 */

struct kpool_census {
	struct work_struct work;
	struct kpool *pool;
	struct pid_namespace *ns;
	struct kpool_worker_info *info;
	unsigned int count, room;
};

static void kpool_census_add(struct kpool_census *census, struct kpool *pool)
{
	unsigned int used = min(census->count, census->room);

	census->count += kpool_get_workers(pool, census->ns,
					   used < census->room ? census->info + used : NULL,
					   census->room - used);
}

static void kpool_census_work(struct work_struct *work)
{
	struct kpool_census *census = container_of(work, struct kpool_census, work);
	struct kpool_tenant *tenant;

	kpool_census_add(census, census->pool);
	if (census->pool != kpool_host)
		return;
	mutex_lock(&kpool_tenants_mutex);
	list_for_each_entry(tenant, &kpool_tenants, node)
		kpool_census_add(census, tenant->pool);
	mutex_unlock(&kpool_tenants_mutex);
}

unsigned int kpool_total_workers(struct kpool *pool, struct kpool_worker_info *info,
				 unsigned int room)
{
	struct kpool_census census = {
		.pool = pool, .ns = task_active_pid_ns(current), .info = info, .room = room,
	};

	kpool_delegate(&census.work, kpool_census_work);
	return census.count;
}

struct kpool_interruption {
	struct work_struct work;
	struct kpool *pool;
	struct pid_namespace *ns;
	pid_t pid;
	int err;
};

static void kpool_interrupt_work(struct work_struct *work)
{
	struct kpool_interruption *call = container_of(work, struct kpool_interruption, work);
	struct kpool_tenant *tenant;

	call->err = kpool_interrupt_worker(call->pool, call->ns, call->pid);
	if (call->pool != kpool_host)
		return;
	mutex_lock(&kpool_tenants_mutex);
	list_for_each_entry(tenant, &kpool_tenants, node)
		if (call->err == -ESRCH)
			call->err = kpool_interrupt_worker(tenant->pool, call->ns, call->pid);
	mutex_unlock(&kpool_tenants_mutex);
}

int kpool_interrupt_any_worker(struct kpool *pool, pid_t pid)
{
	struct kpool_interruption call = { .pool = pool, .ns = task_active_pid_ns(current), .pid = pid };

	kpool_delegate(&call.work, kpool_interrupt_work);
	return call.err;
}

struct kpool_reading {
	struct work_struct work;
	struct kpool *pool;
	void (*read)(const struct kpool_config *config, void *data);
	void *data;
};

static void kpool_read_work(struct work_struct *work)
{
	struct kpool_reading *call = container_of(work, struct kpool_reading, work);

	mutex_lock(&call->pool->manager.mutex);
	call->read(&call->pool->config, call->data);
	mutex_unlock(&call->pool->manager.mutex);
}

void kpool_read_config(struct kpool *pool,
		       void (*read)(const struct kpool_config *config, void *data), void *data)
{
	struct kpool_reading call = { .pool = pool, .read = read, .data = data };

	kpool_delegate(&call.work, kpool_read_work);
}

int __init kpool_totals_init(void)
{
	kpool_callers_wq = alloc_workqueue("kpool-callers", WQ_UNBOUND, 0);
	return kpool_callers_wq ? 0 : -ENOMEM;
}

void kpool_totals_exit(void)
{
	destroy_workqueue(kpool_callers_wq);
}
