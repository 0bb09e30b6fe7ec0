// SPDX-License-Identifier: GPL-2.0
/* The list of tenants, and what operators see of them: one pool. */

#include <linux/mutex.h>

#include "tables.h"
#include "tenants.h"

struct kpool *kpool_host __ro_after_init;
struct workqueue_struct *kpool_callers_wq __ro_after_init;
DEFINE_MUTEX(kpool_tenants_mutex);
LIST_HEAD(kpool_tenants);
unsigned int kpool_nr_tenants;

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
	WRITE_ONCE(kpool_nr_tenants, kpool_nr_tenants + 1);
}

void kpool_totals_remove(struct kpool_tenant *tenant)
{
	lockdep_assert_held(&kpool_tenants_mutex);
	kpool_add_stats_of(&kpool_past, tenant->pool);
	kpool_add_times_of(&kpool_past_wait, &kpool_past_run, tenant->pool);
	list_del(&tenant->node);
	WRITE_ONCE(kpool_nr_tenants, kpool_nr_tenants - 1);
}

/* What a reader wants to have the tenants added to. */
struct kpool_sum {
	struct work_struct work;
	struct kpool_stats *stats;
	struct kpool_histogram *wait, *run;
	struct pid_namespace *ns;	/* set if workers are wanted */
	struct kpool_worker_info *info;
	unsigned int count, room;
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

static void kpool_sum_workers(struct kpool_sum *sum)
{
	struct kpool_tenant *tenant;

	list_for_each_entry(tenant, &kpool_tenants, node) {
		unsigned int used = min(sum->count, sum->room);

		sum->count += kpool_get_workers(tenant->pool, sum->ns,
						used < sum->room ? sum->info + used : NULL,
						sum->room - used);
	}
}

static void kpool_sum_work(struct work_struct *work)
{
	struct kpool_sum *sum = container_of(work, struct kpool_sum, work);

	mutex_lock(&kpool_tenants_mutex);
	if (sum->stats)
		kpool_sum_stats(sum->stats);
	if (sum->wait)
		kpool_sum_histograms(sum->wait, sum->run);
	if (sum->ns)
		kpool_sum_workers(sum);
	mutex_unlock(&kpool_tenants_mutex);
}

/* In a work item, since the reader's cgroup could throttle it with the mutex held. */
static void kpool_add_tenants(struct kpool *pool, struct kpool_sum *sum)
{
	if (pool != kpool_host)
		return;
	INIT_WORK_ONSTACK(&sum->work, kpool_sum_work);
	queue_work(kpool_callers_wq, &sum->work);
	flush_work(&sum->work);
	destroy_work_on_stack(&sum->work);
}

void kpool_total_stats(struct kpool *pool, struct kpool_stats *stats)
{
	struct kpool_sum sum = { .stats = stats };

	kpool_get_stats(pool, stats);
	kpool_add_tenants(pool, &sum);
}

void kpool_total_histograms(struct kpool *pool, struct kpool_histogram *wait,
			    struct kpool_histogram *run)
{
	struct kpool_sum sum = { .wait = wait, .run = run };

	kpool_get_histograms(pool, wait, run);
	kpool_add_tenants(pool, &sum);
}

unsigned int kpool_total_workers(struct kpool *pool, struct kpool_worker_info *info,
				 unsigned int room)
{
	struct kpool_sum sum = { .ns = task_active_pid_ns(current), .info = info, .room = room };

	sum.count = kpool_get_workers(pool, sum.ns, info, room);
	kpool_add_tenants(pool, &sum);
	return sum.count;
}

int kpool_interrupt_any_worker(struct kpool *pool, pid_t pid)
{
	int err = kpool_interrupt_worker(pool, pid);
	struct kpool_tenant *tenant;

	if (pool != kpool_host)
		return err;

	mutex_lock(&kpool_tenants_mutex);
	list_for_each_entry(tenant, &kpool_tenants, node)
		if (err == -ESRCH)
			err = kpool_interrupt_worker(tenant->pool, pid);
	mutex_unlock(&kpool_tenants_mutex);
	return err;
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
