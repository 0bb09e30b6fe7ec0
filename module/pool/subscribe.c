// SPDX-License-Identifier: GPL-2.0
/* Hearing of a pool's state and room without sleeping in it, as poll() needs to. */

#include "admit.h"

wait_queue_head_t *kpool_events(struct kpool *pool)
{
	return &pool->life.events;
}

int kpool_subscribe(struct kpool *pool, struct kpool_subscription *subscription)
{
	if (!atomic_add_unless(&pool->subscribers, 1, KPOOL_MAX_CLIENTS))
		return -EUSERS;
	INIT_LIST_HEAD(&subscription->room.entry);
	add_wait_queue(&pool->life.events, &subscription->changed);
	return 0;
}

void kpool_unsubscribe(struct kpool *pool, struct kpool_subscription *subscription)
{
	remove_wait_queue(&pool->life.events, &subscription->changed);
	spin_lock_irq(&pool->lock);
	remove_wait_queue(&pool->room, &subscription->room);
	spin_unlock_irq(&pool->lock);
	atomic_dec(&pool->subscribers);
}

bool kpool_has_room(struct kpool *pool, struct kpool_subscription *subscription)
{
	struct kpool_shard *shard = kpool_shard_for(pool, -1);
	bool room;

	kpool_shard_lock(shard);
	room = shard->credit.open && kpool_shard_has_credit(shard, false);
	kpool_shard_unlock(shard);
	if (room)
		return true;

	kpool_lock(pool);
	room = kpool_room_left(pool);
	if (!room && list_empty(&subscription->room.entry))
		add_wait_queue_exclusive(&pool->room, &subscription->room);
	kpool_unlock(pool);
	return room;
}
