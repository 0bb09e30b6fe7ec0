// SPDX-License-Identifier: GPL-2.0
/* Which pool has the room for a client's requests: its own, or that of a tenant. */

#include "client.h"

/* Under the pool's lock, in any context. */
static int kpool_relay_room(struct wait_queue_entry *wait, unsigned int mode, int sync, void *key)
{
	struct kpool_client *client = wait->private;
	bool polled = waitqueue_active(&client->pollers);	/* if stale, one more is woken */

	list_del_init(&wait->entry);
	wake_up_interruptible_poll(&client->pollers, EPOLLOUT | EPOLLWRNORM);
	return polled;
}

/* A tenant's pool shuts down only when it is empty, and another takes its place. */
static int kpool_relay_nothing(struct wait_queue_entry *wait, unsigned int mode, int sync, void *key)
{
	return 0;
}

void kpool_seat_init(struct kpool_client *client)
{
	init_waitqueue_func_entry(&client->relay.room, kpool_relay_room);
	client->relay.room.private = client;
	client->seat.relay.room = client->relay.room;
	init_waitqueue_func_entry(&client->seat.relay.changed, kpool_relay_nothing);
}

/* Under the client's lock, or as its file closes. */
void kpool_seat_vacate(struct kpool_client *client)
{
	struct kpool_seat *seat = &client->seat;

	if (seat->tenant) {
		kpool_unsubscribe(seat->tenant->pool, &seat->relay);
		kpool_tenant_put(seat->tenant);
		seat->tenant = NULL;
	}
}

/* The tenant of the caller, who is @submitter, with a visit; or an ERR_PTR(). */
struct kpool_tenant *kpool_seat_take(struct kpool_client *client,
				     const struct kpool_submitter *submitter)
{
	struct kpool_seat *seat = &client->seat;
	struct kpool_tenant *tenant;

	spin_lock(&client->lock);
	tenant = seat->tenant;
	if (tenant && (seat->serial != submitter->serial || !kpool_tenant_visit(tenant)))
		tenant = NULL;
	spin_unlock(&client->lock);
	if (likely(tenant))
		return tenant;

	/* The visit keeps it alive, even if another thread takes the seat. */
	tenant = kpool_tenant_get();
	if (IS_ERR(tenant))
		return tenant;
	spin_lock(&client->lock);
	kpool_seat_vacate(client);
	/* This cannot fail: each of its subscribers is one of the host's too. */
	kpool_subscribe(tenant->pool, &seat->relay);
	seat->tenant = tenant;
	/* If the caller has been moved meanwhile, the tenant may be another's: keep it for none. */
	seat->serial = kpool_cgroups_of(current) == submitter->id.cgroups ? submitter->serial : U64_MAX;
	/* Pollers have asked another pool for room. */
	kpool_wake_pollers(client, EPOLLOUT | EPOLLWRNORM);
	spin_unlock(&client->lock);
	return tenant;
}

/* For whoever submitted last, or else for the caller. If not, pollers hear when there is. */
bool kpool_client_has_room(struct kpool_client *client)
{
	struct kpool_seat *seat = &client->seat;
	bool room;

	spin_lock(&client->lock);
	if (client->submitter ? client->submitter->is_tenant :
	    kpool_is_tenant(client->pool, current_euid(), kpool_cgroups_of(current)))
		room = !seat->tenant || kpool_has_room(seat->tenant->pool, &seat->relay);
	else
		room = kpool_has_room(client->pool, &client->relay);
	spin_unlock(&client->lock);
	return room;
}
