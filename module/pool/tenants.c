// SPDX-License-Identifier: GPL-2.0
/* A tenant's life: from its first task until it has had none for a moment. */

#include <linux/slab.h>

#include "pool.h"
#include "tenants.h"

/* A tenant is closed when two looks, this far apart, find that it has done nothing. */
#define KPOOL_TENANT_PERIOD	(HZ / 4)
/* So many can be in progress, most of them waiting for a tenant's threads to exit. */
#define KPOOL_TENANT_WORK_ITEMS	512
#define KPOOL_SET_SIZES		(KPOOL_SET_CORE_SIZE | KPOOL_SET_MAX_SIZE)

/* Not kpool_wq, whose items these wait for. */
static struct workqueue_struct *kpool_tenants_wq;
/* One tenant is made at a time. Taken before kpool_tenants_mutex. */
static DEFINE_MUTEX(kpool_arrival_mutex);

/* Under kpool_tenants_mutex. */
static unsigned int kpool_extra_taken;
static bool kpool_tenants_exiting;

void kpool_tenant_put(struct kpool_tenant *tenant)
{
	if (refcount_dec_and_test(&tenant->refs)) {
		kpool_put(tenant->pool);
		kfree(tenant);
	}
}

static void kpool_take_extra(struct kpool_tenant *tenant, unsigned int extra)
{
	kpool_extra_taken += extra - tenant->extra;
	tenant->extra = extra;
}

/* The host's settings, with no more workers than an equal share, nor than others have left. */
static void kpool_tenant_config(const struct kpool_tenant *tenant, struct kpool_config *config)
{
	unsigned int left = KPOOL_MAX_EXTRA_WORKERS - (kpool_extra_taken - tenant->extra);

	lockdep_assert_held(&kpool_tenants_mutex);
	kpool_get_config(kpool_host, config);
	config->max_size = min3(config->max_size, 1 + left,
				1 + KPOOL_MAX_EXTRA_WORKERS / max(kpool_nr_tenants, 1U));
	config->core_size = min(config->core_size, config->max_size);
}

/* Give a tenant its share, and the host's @fields. Without the memory to grow, it stays small. */
static void kpool_tenant_follow(struct kpool_tenant *tenant, unsigned int fields)
{
	struct kpool_config config;
	unsigned int size;
	const char *why;

	kpool_tenant_config(tenant, &config);
	if (fields & ~KPOOL_SET_SIZES)
		kpool_retune(tenant->pool, &config, fields & ~KPOOL_SET_SIZES, &why);
	if (((fields & KPOOL_SET_SIZES) || config.max_size != tenant->max_size) &&
	    !kpool_retune(tenant->pool, &config, KPOOL_SET_SIZES, &why))
		tenant->max_size = config.max_size;

	/* Busy workers outlast a lower maximum. */
	size = READ_ONCE(tenant->pool->slots.size);
	kpool_take_extra(tenant, max(tenant->max_size, size) - 1);
}

struct kpool_retuning {
	struct work_struct work;
	const struct kpool_config *config;
	unsigned int fields;
	const char **why;
	int err;
};

static void kpool_retune_host(struct work_struct *work)
{
	struct kpool_retuning *call = container_of(work, struct kpool_retuning, work);
	struct kpool_tenant *tenant;

	mutex_lock(&kpool_tenants_mutex);
	call->err = kpool_retune(kpool_host, call->config, call->fields, call->why);
	list_for_each_entry(tenant, &kpool_tenants, node)
		if (!call->err)
			kpool_tenant_follow(tenant, call->fields);
	mutex_unlock(&kpool_tenants_mutex);
}

int kpool_retune_all(struct kpool *pool, const struct kpool_config *config, unsigned int fields,
		     const char **why)
{
	struct kpool_retuning call = { .config = config, .fields = fields & ~KPOOL_SET_CGROUP, .why = why };

	if (pool != kpool_host)
		return kpool_retune(pool, config, fields, why);
	if ((fields & KPOOL_SET_CGROUP) && config->cgroup) {
		*why = "cgroup must be empty for this pool, whose requests run in their submitter's";
		return -EINVAL;
	}
	kpool_delegate(&call.work, kpool_retune_host);
	return call.err;
}

/* Whether it has no task, and has had none since the last time. */
static bool kpool_tenant_rests(struct kpool_tenant *tenant)
{
	u64 before = tenant->progress;
	struct kpool_stats stats;

	kpool_get_stats(tenant->pool, &stats);
	tenant->progress = stats.submitted + stats.completed;
	return !stats.active && !stats.queued && tenant->progress == before;
}

/* A visit that fails meanwhile comes back through the mutex, and finds how it went. */
static bool kpool_tenant_close(struct kpool_tenant *tenant)
{
	lockdep_assert_held(&kpool_tenants_mutex);
	if (kpool_tenants_exiting) {
		atomic_set(&tenant->visits, 0);
		/* kpool_tenants_exit() may have queued it since it began. */
		cancel_delayed_work(&tenant->look);
		return true;
	}
	if (!kpool_tenant_rests(tenant) || atomic_cmpxchg(&tenant->visits, 1, 0) != 1)
		return false;
	if (kpool_tenant_rests(tenant))
		return true;
	atomic_set(&tenant->visits, 1);
	return false;
}

static void kpool_tenant_look(struct work_struct *work)
{
	struct kpool_tenant *tenant = container_of(to_delayed_work(work), struct kpool_tenant, look);
	bool closed;

	mutex_lock(&kpool_tenants_mutex);
	closed = kpool_tenant_close(tenant);
	if (!closed) {
		kpool_tenant_follow(tenant, 0);
		queue_delayed_work(kpool_tenants_wq, &tenant->look, KPOOL_TENANT_PERIOD);
	}
	mutex_unlock(&kpool_tenants_mutex);
	if (!closed)
		return;

	/* Its threads need their cgroup's CPU time to exit, so nobody else waits for this. */
	kpool_retire(tenant->pool);
	mutex_lock(&kpool_tenants_mutex);
	kpool_take_extra(tenant, 0);
	kpool_totals_remove(tenant);
	mutex_unlock(&kpool_tenants_mutex);
	kpool_tenant_put(tenant);
}

/* A submitter that waits to be given its tenant. */
struct kpool_arrival {
	struct work_struct work;
	struct task_struct *thread;
	kuid_t uid;
	struct kpool_tenant *tenant;
	struct kpool_anchor *anchor;	/* one that no pool has taken over */
};

/* As kpool_tenant_get(), but NULL if one is yet to be made, and may be. */
static struct kpool_tenant *kpool_tenant_find(const struct kpool_arrival *arrival)
{
	const void *cgroups = kpool_cgroups_of(arrival->thread);
	struct kpool_tenant *tenant, *found = NULL;
	unsigned int of_user = 0;

	mutex_lock(&kpool_tenants_mutex);
	list_for_each_entry(tenant, &kpool_tenants, node) {
		if (!uid_eq(tenant->uid, arrival->uid))
			continue;
		of_user++;
		if (atomic_read(&tenant->visits) &&
		    kpool_cgroups_of(kpool_anchor_thread(tenant->anchor)) == cgroups) {
			atomic_inc(&tenant->visits);
			refcount_inc(&tenant->refs);
			found = tenant;
			break;
		}
	}
	if (!found && (of_user >= KPOOL_MAX_USER_TENANTS || kpool_nr_tenants >= KPOOL_MAX_TENANTS))
		found = ERR_PTR(-EUSERS);
	mutex_unlock(&kpool_tenants_mutex);
	return found;
}

/* Give @tenant a pool, and list it. On success the pool has taken over @anchor. */
static int kpool_tenant_open(struct kpool_tenant *tenant, struct kpool_anchor *anchor)
{
	struct kpool_config config;
	struct kpool_tenant *each;
	struct kpool *pool;
	const char *why;
	int err;

	kpool_tenant_config(tenant, &config);
	pool = kpool_alloc(&config, KPOOL_OWNER_USER, &why);
	if (IS_ERR(pool))
		return PTR_ERR(pool);
	strscpy(kpool_base(pool)->name, kpool_name(kpool_host), sizeof(kpool_base(pool)->name));
	kpool_base(pool)->attrs.anchor = anchor;
	/* Not kpool_start(), which may wait for threads: their cgroup could keep them from running. */
	err = kpool_manager_start(&pool->manager);
	if (err) {
		kpool_base(pool)->attrs.anchor = NULL;
		kpool_put(pool);
		return err;
	}

	tenant->pool = pool;
	tenant->anchor = anchor;
	tenant->max_size = config.max_size;
	kpool_take_extra(tenant, config.max_size - 1);
	kpool_totals_add(tenant);
	/* Those that came earlier give up what they do not use, and the new one is last. */
	if (kpool_extra_taken == KPOOL_MAX_EXTRA_WORKERS)
		list_for_each_entry(each, &kpool_tenants, node)
			kpool_tenant_follow(each, 0);
	queue_delayed_work(kpool_tenants_wq, &tenant->look, KPOOL_TENANT_PERIOD);
	return 0;
}

static struct kpool_tenant *kpool_tenant_new(struct kpool_arrival *arrival)
{
	struct kpool_tenant *tenant = kzalloc(sizeof(*tenant), GFP_KERNEL);
	int err;

	if (!tenant)
		return ERR_PTR(-ENOMEM);
	tenant->uid = arrival->uid;
	/* One for the list, and one for the submitter. */
	atomic_set(&tenant->visits, 2);
	refcount_set(&tenant->refs, 2);
	INIT_DELAYED_WORK(&tenant->look, kpool_tenant_look);

	err = kpool_anchor_beside(arrival->thread, &arrival->anchor);
	mutex_lock(&kpool_tenants_mutex);
	err = err ?: kpool_tenant_open(tenant, arrival->anchor);
	mutex_unlock(&kpool_tenants_mutex);
	if (!err) {
		arrival->anchor = NULL;
		return tenant;
	}
	kfree(tenant);
	/* For want of a thread. To a submitter, -EAGAIN would promise room and a wake-up. */
	return ERR_PTR(err == -EAGAIN ? -ENOMEM : err);
}

static void kpool_tenant_arrive(struct work_struct *work)
{
	struct kpool_arrival *arrival = container_of(work, struct kpool_arrival, work);

	arrival->tenant = kpool_tenant_find(arrival);
	if (arrival->tenant)
		return;
	mutex_lock(&kpool_arrival_mutex);
	arrival->tenant = kpool_tenant_find(arrival) ?: kpool_tenant_new(arrival);
	mutex_unlock(&kpool_arrival_mutex);
}

struct kpool_tenant *kpool_tenant_get(void)
{
	struct kpool_arrival arrival = { .thread = current, .uid = current_euid() };

	kpool_delegate(&arrival.work, kpool_tenant_arrive);
	/* Its thread needs the CPU time of the caller's cgroup to exit, so the caller waits for that. */
	kpool_anchor_free(arrival.anchor);
	if (IS_ERR(arrival.tenant))
		atomic64_inc(&kpool_host->admission.rejected);
	return arrival.tenant;
}

int __init kpool_tenants_init(struct kpool *host)
{
	kpool_tenants_wq = alloc_workqueue("kpool-tenants", WQ_UNBOUND, KPOOL_TENANT_WORK_ITEMS);
	kpool_host = host;
	return kpool_tenants_wq ? 0 : -ENOMEM;
}

void kpool_tenants_exit(void)
{
	struct kpool_tenant *tenant;

	mutex_lock(&kpool_tenants_mutex);
	kpool_tenants_exiting = true;
	list_for_each_entry(tenant, &kpool_tenants, node)
		if (atomic_read(&tenant->visits))
			mod_delayed_work(kpool_tenants_wq, &tenant->look, 0);
	mutex_unlock(&kpool_tenants_mutex);
	destroy_workqueue(kpool_tenants_wq);
}
