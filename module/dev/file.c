// SPDX-License-Identifier: GPL-2.0
/* An open file: attaching, polling and closing. */

#include <linux/capability.h>
#include <linux/fs.h>
#include <linux/mutex.h>
#include <linux/slab.h>

#include "client.h"

int kpool_file_open(struct inode *inode, struct file *file)
{
	file->private_data = kpool_client_alloc(file->f_op);
	return file->private_data ? stream_open(inode, file) : -ENOMEM;
}

/* The pool takes no more requests. Called under its lock, in any context. */
static int kpool_relay_state(struct wait_queue_entry *wait, unsigned int mode, int sync, void *key)
{
	struct kpool_client *client = container_of(wait, struct kpool_client, relay.changed);

	wake_up_interruptible_poll(&client->pollers, EPOLLHUP);
	wake_up_interruptible(&client->collectors);
	return 0;
}

static bool kpool_may_attach(struct kpool *pool)
{
	struct kpool_config config;

	kpool_get_config(pool, &config);
	return !config.attach_group || in_egroup_p(KGIDT_INIT(config.attach_group - 1)) ||
	       capable(CAP_SYS_ADMIN);
}

static int kpool_client_attach(struct kpool_client *client, struct kpool *pool)
{
	int err;

	lockdep_assert_held(&kpool_clients_mutex);
	if (client->pool)
		return -EISCONN;
	init_waitqueue_func_entry(&client->relay.changed, kpool_relay_state);
	kpool_seat_init(client);
	err = kpool_subscribe(pool, &client->relay);
	if (err)
		return err;
	list_add(&client->node, &kpool_clients);
	client->may_spin = !(kpool_fixed_flags(pool) & KPOOL_NO_POLL);
	smp_store_release(&client->pool, pool);	/* pairs with kpool_client_pool() */
	return 0;
}

int kpool_ioctl_attach(struct file *file, void *arg)
{
	struct kpool_client *client = file->private_data;
	struct kpool_attach *args = arg;
	struct kpool *pool;
	int err = -EACCES;

	pool = kpool_find_for_user(args->name, KPOOL_USER_SUBMIT);
	if (IS_ERR(pool))
		return PTR_ERR(pool);

	if (kpool_may_attach(pool)) {
		mutex_lock(&kpool_clients_mutex);
		err = kpool_client_attach(client, pool);
		mutex_unlock(&kpool_clients_mutex);
	}
	if (err) {
		kpool_put(pool);
		return err;
	}
	/* Whoever put the file in an epoll set early has seen only EPOLLERR so far. */
	wake_up_interruptible(&client->pollers);
	return 0;
}

__poll_t kpool_file_poll(struct file *file, poll_table *table)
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
	    kpool_state(pool) == KPOOL_RUNNING && kpool_client_has_room(client))
		events |= EPOLLOUT | EPOLLWRNORM;
	return events;
}

/* The last close. It must not wait: no signal could wake a process that is exiting. */
int kpool_file_release(struct inode *inode, struct file *file)
{
	struct kpool_client *client = file->private_data;
	LIST_HEAD(uncollected);
	struct kpool_req *req;
	bool last;

	if (!client->pool) {
		kfree(client);
		return 0;
	}
	kpool_seat_vacate(client);
	kpool_unsubscribe(client->pool, &client->relay);
	kpool_cancel_undetached(client);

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
