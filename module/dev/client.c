// SPDX-License-Identifier: GPL-2.0
/* An open file: attaching, polling, cancelling and closing. */

#include <linux/fs.h>
#include <linux/mutex.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "client.h"

/* Every attached client, so that an operation that leaves can find its requests. */
static DEFINE_MUTEX(kpool_clients_mutex);
static LIST_HEAD(kpool_clients);

int kpool_client_open(struct inode *inode, struct file *file)
{
	struct kpool_client *client = kzalloc(sizeof(*client), GFP_KERNEL_ACCOUNT);

	if (!client)
		return -ENOMEM;
	spin_lock_init(&client->lock);
	spin_lock_init(&client->post_lock);
	client->wake_at = UINT_MAX;
	INIT_LIST_HEAD(&client->held);
	INIT_LIST_HEAD(&client->completed);
	INIT_LIST_HEAD(&client->spares);
	INIT_LIST_HEAD(&client->callers);
	init_waitqueue_head(&client->collectors);
	init_waitqueue_head(&client->pollers);
	file->private_data = client;
	return stream_open(inode, file);
}

/* The pool has room again, or has changed state. Under its lock, in any context. */
static int kpool_relay(struct wait_queue_entry *relay, unsigned int mode, int sync, void *key)
{
	struct kpool_client *client = container_of(relay, struct kpool_client, relay);

	if (kpool_state(relay->private) == KPOOL_RUNNING) {
		wake_up_interruptible_poll(&client->pollers, EPOLLOUT | EPOLLWRNORM);
	} else {
		wake_up_interruptible_poll(&client->pollers, EPOLLHUP);
		wake_up_interruptible(&client->collectors);
	}
	return 0;
}

int kpool_ioctl_attach(struct file *file, void *arg)
{
	struct kpool_client *client = file->private_data;
	struct kpool_attach *args = arg;
	struct kpool *pool;

	pool = kpool_find_for_user(args->name, KPOOL_USER_SUBMIT);
	if (IS_ERR(pool))
		return PTR_ERR(pool);

	mutex_lock(&kpool_clients_mutex);
	if (client->pool) {
		mutex_unlock(&kpool_clients_mutex);
		kpool_put(pool);
		return -EISCONN;
	}
	list_add(&client->node, &kpool_clients);
	client->may_poll = !(kpool_fixed_flags(pool) & KPOOL_NO_POLL);
	init_waitqueue_func_entry(&client->relay, kpool_relay);
	client->relay.private = pool;
	add_wait_queue(kpool_events(pool), &client->relay);
	smp_store_release(&client->pool, pool);	/* pairs with kpool_client_pool() */
	mutex_unlock(&kpool_clients_mutex);

	/* Whoever put the file in an epoll set early has seen only EPOLLERR so far. */
	wake_up_interruptible(&client->pollers);
	return 0;
}

__poll_t kpool_client_poll(struct file *file, poll_table *table)
{
	struct kpool_client *client = file->private_data;
	struct kpool *pool;
	__poll_t events = 0;
	bool fits;

	poll_wait(file, &client->pollers, table);
	pool = kpool_client_pool(client);
	if (!pool)
		return EPOLLERR;

	spin_lock(&client->lock);
	spin_lock(&client->post_lock);
	if (client->nr_completed)
		events |= EPOLLIN | EPOLLRDNORM;
	if (kpool_client_hung_up(client))
		events |= EPOLLHUP;
	spin_unlock(&client->post_lock);
	fits = kpool_client_fits_any(client);
	spin_unlock(&client->lock);

	if ((poll_requested_events(table) & (EPOLLOUT | EPOLLWRNORM)) && fits &&
	    kpool_state(pool) == KPOOL_RUNNING && kpool_has_room(pool))
		events |= EPOLLOUT | EPOLLWRNORM;
	return events;
}

/* Which requests to cancel, and what came of it. */
struct kpool_sweep {
	const u64 *cookie;			/* only those with this one */
	const struct kpool_op_entry *entry;	/* only those of this operation */
	bool keep_detached;
	struct list_head taken;			/* never to run, and ours to complete */
	unsigned int cancelled;
	unsigned int interrupted;
};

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

/*
 * End the interruptible sleep of a process that waits for room, or runs a request
 * itself. This is no signal: the process sees nothing of it, and the flag is gone
 * once it returns to user space.
 */
static void kpool_nudge(struct task_struct *thread)
{
	set_tsk_thread_flag(thread, TIF_NOTIFY_SIGNAL);
	wake_up_process(thread);
}

/*
 * Disabling a task, unlike cancelling it, also stops one that the pool has not
 * accepted yet. Interrupts come last, and cancels newest first, so that no worker
 * is set free to begin a request that is about to be cancelled.
 */
static void kpool_sweep(struct kpool_client *client, struct kpool_sweep *sweep)
{
	struct kpool_caller *caller;
	struct kpool_req *req;

	spin_lock(&client->lock);
	list_for_each_entry_reverse(req, &client->held, link) {
		if (req->cancelled || !kpool_sweep_wants(sweep, req))
			continue;
		WRITE_ONCE(req->cancelled, true);
		if (kpool_disable(client->pool, &req->errand.task)) {
			list_add(&req->post, &sweep->taken);
			sweep->cancelled++;
		}
	}
	list_for_each_entry(req, &client->held, link)
		if (kpool_sweep_wants(sweep, req) && kpool_interrupt(client->pool, &req->errand.task))
			sweep->interrupted++;
	list_for_each_entry(caller, &client->callers, link)
		if (READ_ONCE(caller->in_pool) &&
		    kpool_sweep_means(sweep, caller->cookie, caller->entry))
			kpool_nudge(caller->thread);
	spin_unlock(&client->lock);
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

int kpool_ioctl_cancel(struct file *file, void *arg)
{
	struct kpool_sweep sweep = { .taken = LIST_HEAD_INIT(sweep.taken) };
	struct kpool_client *client = file->private_data;
	struct kpool_cancel *args = arg;

	if (!(args->flags & KPOOL_CANCEL_ALL))
		sweep.cookie = &args->cookie;
	else if (args->cookie)
		return -EINVAL;
	if (!kpool_client_pool(client))
		return -ENOTCONN;

	kpool_sweep(client, &sweep);
	kpool_sweep_finish(&sweep);
	args->cancelled = sweep.cancelled;
	args->interrupted = sweep.interrupted;
	return 0;
}

/* Cancel and interrupt every request of an operation that takes no new ones. */
void kpool_cancel_op(struct kpool_op_entry *entry)
{
	struct kpool_sweep sweep = { .entry = entry, .taken = LIST_HEAD_INIT(sweep.taken) };
	struct kpool_client *client;

	mutex_lock(&kpool_clients_mutex);
	list_for_each_entry(client, &kpool_clients, node) {
		kpool_sweep(client, &sweep);
		cond_resched();
	}
	mutex_unlock(&kpool_clients_mutex);
	kpool_sweep_finish(&sweep);
}

void kpool_client_free(struct kpool_client *client)
{
	mutex_lock(&kpool_clients_mutex);
	list_del(&client->node);
	mutex_unlock(&kpool_clients_mutex);

	kpool_req_free_all(&client->spares);
	if (client->submitter)
		kpool_submitter_free(client->submitter);
	kpool_put(client->pool);
	kfree(client);
}

/* The last close. It must not wait: no signal could wake a process that is exiting. */
int kpool_client_release(struct inode *inode, struct file *file)
{
	struct kpool_sweep sweep = { .keep_detached = true, .taken = LIST_HEAD_INIT(sweep.taken) };
	struct kpool_client *client = file->private_data;
	LIST_HEAD(uncollected);
	struct kpool_req *req;
	bool last;

	if (!client->pool) {
		kfree(client);
		return 0;
	}
	remove_wait_queue(kpool_events(client->pool), &client->relay);
	kpool_sweep(client, &sweep);
	kpool_sweep_finish(&sweep);

	spin_lock(&client->lock);
	spin_lock(&client->post_lock);
	client->closed = true;
	spin_unlock(&client->post_lock);
	/* Nothing is posted from here on. */
	list_for_each_entry(req, &client->completed, post)
		kpool_req_retire(req, &uncollected);
	last = !client->nr_held;
	spin_unlock(&client->lock);

	kpool_req_free_all(&uncollected);
	if (last)
		kpool_client_free(client);
	return 0;
}
