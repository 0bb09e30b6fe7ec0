/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One pool, the host, can be shared by those who do not trust each other. A tenant is a user
 * in a cgroup. Each gets a nameless pool with the host's settings, whose workers are in that
 * cgroup, for as long as it has tasks. Only root in the root cgroup uses the host itself.
 */
#ifndef KPOOL_TENANTS_H
#define KPOOL_TENANTS_H

#include <linux/cred.h>
#include <linux/refcount.h>
#include <linux/workqueue.h>

#include "../core/anchor.h"
#include "access.h"

struct kpool_tenant {
	struct kpool *pool;		/* constant; lives as long as this */
	atomic_t visits;		/* submit calls, plus 1; or 0 once it is closed */
	refcount_t refs;

	/* Under kpool_tenants_mutex. */
	struct list_head node;
	kuid_t uid;
	const struct kpool_anchor *anchor;	/* the pool's */
	unsigned int max_size;		/* as last set */
	unsigned int extra;		/* workers beyond one that it has or may have */
	u64 progress;			/* as last seen */
	struct delayed_work look;
};

/* totals.c: a pool and its tenants as one. For any pool but the host, that is the pool alone. */

extern struct kpool *kpool_host;
extern struct mutex kpool_tenants_mutex;	/* taken before any pool's locks */
extern struct list_head kpool_tenants;
extern unsigned int kpool_nr_tenants;

/* Before any pool can be read, and after. */
int kpool_totals_init(void);
void kpool_totals_exit(void);

/*
 * Have a kworker call @fn for @work, which is on the stack, and wait for that. This is for
 * whatever takes a mutex that tenants need: the caller's cgroup could throttle it with that
 * held. So @fn must not wait for a tenant's thread either. A macro, to give each use a lockdep
 * class of its own.
 */
#define kpool_delegate(work, fn) do {	\
	INIT_WORK_ONSTACK(work, fn);	\
	__kpool_delegate(work);		\
} while (0)

void __kpool_delegate(struct work_struct *work);

/* Under the mutex. The counts of a tenant that has left, with its pool retired, live on. */
void kpool_totals_add(struct kpool_tenant *tenant);
void kpool_totals_remove(struct kpool_tenant *tenant);

/* These sleep. */
void kpool_total_stats(struct kpool *pool, struct kpool_stats *stats);
void kpool_total_histograms(struct kpool *pool, struct kpool_histogram *wait,
			    struct kpool_histogram *run);
unsigned int kpool_total_workers(struct kpool *pool, struct kpool_worker_info *info,
				 unsigned int room);
int kpool_interrupt_any_worker(struct kpool *pool, pid_t pid);
/* Have a kworker call @read with the settings, whose CPUs and cgroup stay as they are meanwhile. */
void kpool_read_config(struct kpool *pool,
		       void (*read)(const struct kpool_config *config, void *data), void *data);

/* tenants.c */

int kpool_tenants_init(struct kpool *host);
/* Once no task is left, and none can come. */
void kpool_tenants_exit(void);
/* kpool_retune() for a pool and its tenants. */
int kpool_retune_all(struct kpool *pool, const struct kpool_config *config, unsigned int fields,
		     const char **why);

/* Whether the tasks for @pool of this user in these cgroups belong on a tenant's instead. */
static inline bool kpool_is_tenant(const struct kpool *pool, kuid_t uid, const void *cgroups)
{
	return pool == kpool_host &&
	       (!uid_eq(uid, GLOBAL_ROOT_UID) || cgroups != kpool_cgroups_of(&init_task));
}

/*
 * The caller's tenant, with a reference and a visit; or an ERR_PTR(), -EUSERS if there are
 * too many. Sleeps. Its pool takes tasks until the visit ends.
 */
struct kpool_tenant *kpool_tenant_get(void);
/* In any context, as are the next two. */
void kpool_tenant_put(struct kpool_tenant *tenant);

/* Begin another visit. If that fails, the caller needs kpool_tenant_get(). */
static inline bool kpool_tenant_visit(struct kpool_tenant *tenant)
{
	return atomic_inc_not_zero(&tenant->visits);
}

static inline void kpool_tenant_leave(struct kpool_tenant *tenant)
{
	/* Who closes it must see what was submitted. */
	atomic_dec_return_release(&tenant->visits);
}

#endif /* KPOOL_TENANTS_H */
