// SPDX-License-Identifier: GPL-2.0
/* A client's lifetime, which its requests can stretch beyond the file's. */

#include <linux/mutex.h>
#include <linux/slab.h>

#include "client.h"

DEFINE_MUTEX(kpool_clients_mutex);
LIST_HEAD(kpool_clients);

struct kpool_client *kpool_client_alloc(const struct file_operations *fops)
{
	struct kpool_client *client = kzalloc(sizeof(*client), GFP_KERNEL_ACCOUNT);

	if (!client)
		return NULL;
	spin_lock_init(&client->lock);
	spin_lock_init(&client->post_lock);
	client->wake_at = UINT_MAX;
	client->fops = fops;
	INIT_LIST_HEAD(&client->held);
	INIT_LIST_HEAD(&client->completed);
	INIT_LIST_HEAD(&client->spares);
	INIT_LIST_HEAD(&client->large_spares);
	INIT_LIST_HEAD(&client->callers);
	init_waitqueue_head(&client->collectors);
	init_waitqueue_head(&client->pollers);
	return client;
}

/* For one that was attached. */
void kpool_client_free(struct kpool_client *client)
{
	mutex_lock(&kpool_clients_mutex);
	list_del(&client->node);
	mutex_unlock(&kpool_clients_mutex);

	kpool_req_free_all(&client->spares);
	kpool_req_free_all(&client->large_spares);
	if (client->submitter)
		kpool_submitter_free(client->submitter);
	kpool_put(client->pool);
	kfree(client);
}
