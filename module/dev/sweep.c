// SPDX-License-Identifier: GPL-2.0
/* Cancelling requests: by cookie, or those of a file, an operation or a pool. */

#include <linux/fs.h>

#include "client.h"
#include "dev.h"

/* Which requests to cancel, and what came of it. */
struct kpool_sweep {
	const u64 *cookie;			/* only those with this one */
	const struct kpool_op_entry *entry;	/* only those of this operation */
	const struct kpool *pool;		/* only those on this pool */
	bool keep_detached;
	struct list_head taken;			/* never to run, and ours to complete */
	unsigned int cancelled;
	unsigned int interrupted;
};

#define DEFINE_SWEEP(name, ...) \
	struct kpool_sweep name = { .taken = LIST_HEAD_INIT(name.taken), __VA_ARGS__ }

static bool kpool_sweep_means(const struct kpool_sweep *sweep, u64 cookie,
			      const struct kpool_op_entry *entry)
{
	return (!sweep->cookie || *sweep->cookie == cookie) &&
	       (!sweep->entry || sweep->entry == entry);
}

static bool kpool_sweep_wants(const struct kpool_sweep *sweep, const struct kpool_req *req)
{
	return kpool_sweep_means(sweep, req->cookie, req->entry) && !READ_ONCE(req->ended) &&
	       !(sweep->keep_detached && req->detached);
}

/* The next request to look at, newest first: after @req, or for NULL the first. */
static struct kpool_req *kpool_sweep_next(struct kpool_client *client,
					  const struct kpool_sweep *sweep, struct kpool_req *req)
{
	struct list_head *older = req ? req->link.prev : client->held.prev;

	if (sweep->cookie)
		return req ? kpool_cookie_next(req) : kpool_cookie_first(client, *sweep->cookie);
	return older == &client->held ? NULL : list_entry(older, struct kpool_req, link);
}

/*
 * Disabling a task, unlike cancelling it, also stops one that the pool has not
 * accepted yet. Cancels go newest first, and interrupts come last, so that no worker
 * is set free to begin a request that is about to be cancelled.
 */
static void kpool_sweep_waiting(struct kpool_client *client, struct kpool_sweep *sweep)
{
	struct kpool_req *req = NULL;

	lockdep_assert_held(&client->lock);
	while ((req = kpool_sweep_next(client, sweep, req))) {
		if (req->cancelled || !kpool_sweep_wants(sweep, req))
			continue;
		WRITE_ONCE(req->cancelled, true);
		if (kpool_disable(NULL, &req->base.task)) {
			list_add(&req->post, &sweep->taken);
			sweep->cancelled++;
		}
	}
}

static void kpool_sweep_running(struct kpool_client *client, struct kpool_sweep *sweep)
{
	struct kpool_req *req = NULL;
	struct kpool_caller *caller;

	lockdep_assert_held(&client->lock);
	while ((req = kpool_sweep_next(client, sweep, req)))
		if (kpool_sweep_wants(sweep, req) && kpool_interrupt(NULL, &req->base.task))
			sweep->interrupted++;
	list_for_each_entry(caller, &client->callers, link)
		if (READ_ONCE(caller->in_pool) &&
		    kpool_sweep_means(sweep, caller->cookie, caller->entry))
			kpool_nudge(caller->thread);
}

/* With no lock held: this calls operations, and may free clients. */
static void kpool_sweep_finish(struct kpool_sweep *sweep)
{
	struct kpool_req *req, *next;

	list_for_each_entry_safe(req, next, &sweep->taken, post) {
		kpool_req_complete(req, -ECANCELED);
		cond_resched();
	}
}

static void kpool_sweep_client(struct kpool_client *client, struct kpool_sweep *sweep)
{
	spin_lock(&client->lock);
	kpool_sweep_waiting(client, sweep);
	kpool_sweep_running(client, sweep);
	spin_unlock(&client->lock);
	kpool_sweep_finish(sweep);
}

static void kpool_sweep_each(struct kpool_sweep *sweep,
			     void (*step)(struct kpool_client *client, struct kpool_sweep *sweep))
{
	struct kpool_client *client;

	list_for_each_entry(client, &kpool_clients, node) {
		if (!sweep->pool || sweep->pool == client->pool) {
			spin_lock(&client->lock);
			step(client, sweep);
			spin_unlock(&client->lock);
		}
		cond_resched();
	}
}

static void kpool_sweep_all(struct kpool_sweep *sweep)
{
	mutex_lock(&kpool_clients_mutex);
	kpool_sweep_each(sweep, kpool_sweep_waiting);
	kpool_sweep_each(sweep, kpool_sweep_running);
	mutex_unlock(&kpool_clients_mutex);
	kpool_sweep_finish(sweep);
}

int kpool_ioctl_cancel(struct file *file, void *arg)
{
	struct kpool_client *client = file->private_data;
	struct kpool_cancel *args = arg;
	DEFINE_SWEEP(sweep);

	if (!(args->flags & KPOOL_CANCEL_ALL))
		sweep.cookie = &args->cookie;
	else if (args->cookie)
		return -EINVAL;
	if (!kpool_client_pool(client))
		return -ENOTCONN;

	kpool_sweep_client(client, &sweep);
	args->cancelled = sweep.cancelled;
	args->interrupted = sweep.interrupted;
	return 0;
}

int kpool_ioctl_cancel_pool(struct file *file, void *arg)
{
	struct kpool_cancel_pool *args = arg;
	struct kpool *pool = kpool_find_for_user(args->name, KPOOL_USER_SUBMIT);
	DEFINE_SWEEP(sweep, .pool = pool);

	if (IS_ERR(pool))
		return PTR_ERR(pool);
	kpool_sweep_all(&sweep);
	kpool_put(pool);
	args->cancelled = sweep.cancelled;
	args->interrupted = sweep.interrupted;
	return 0;
}

void kpool_cancel_undetached(struct kpool_client *client)
{
	DEFINE_SWEEP(sweep, .keep_detached = true);

	kpool_sweep_client(client, &sweep);
}

/* These two miss nothing, since the operation or the pool takes no new request. */
void kpool_cancel_op(struct kpool_op_entry *entry)
{
	DEFINE_SWEEP(sweep, .entry = entry);

	kpool_sweep_all(&sweep);
}

void kpool_dev_evict(struct kpool *pool)
{
	DEFINE_SWEEP(sweep, .pool = pool);

	kpool_sweep_all(&sweep);
}
