// SPDX-License-Identifier: GPL-2.0
/*
 * The memory of requests, which a client keeps for its next ones.
 *
 * To allocate and clear a large output costs more than most operations do. So such a
 * request's memory is cleared once, and then serves only the same operation and
 * submitter: all that its output can hold is what they have been able to see before.
 */

#include <linux/slab.h>

#include "client.h"

/* How many of the latest large spares are tried. */
#define KPOOL_SPARE_TRIES	16

struct kpool_req *kpool_req_new(size_t size)
{
	struct kpool_req *req = kvmalloc(size, GFP_KERNEL_ACCOUNT | __GFP_NOWARN);

	if (req)
		req->size = size;
	return req;
}

/* A request is counted by what it asks for, so it must not occupy much more. */
static bool kpool_spare_suits(const struct kpool_req *spare,
			      const struct kpool_submitter *submitter, u32 op, u32 output_max,
			      size_t size)
{
	return spare->submitter_serial == submitter->serial && spare->op == op &&
	       spare->job.output_max == output_max && spare->size >= size &&
	       spare->size <= size + size / 2;
}

/* Give up @size bytes of the oldest, so that spares never add to a client's peak. */
static void kpool_evict_spares(struct kpool_client *client, size_t size, struct list_head *surplus)
{
	size_t freed = 0;

	while (freed < size && !list_empty(&client->large_spares)) {
		struct kpool_req *spare = list_last_entry(&client->large_spares, struct kpool_req, link);

		freed += spare->size;
		list_move(&spare->link, surplus);
	}
}

/* Memory for a request of @size, with no uninitialised byte in its output; or NULL. */
struct kpool_req *kpool_req_get_large(struct kpool_client *client,
				      const struct kpool_submitter *submitter, u32 op,
				      u32 output_max, size_t size)
{
	unsigned int tries = 0;
	struct kpool_req *req;
	LIST_HEAD(surplus);

	spin_lock(&client->lock);
	list_for_each_entry(req, &client->large_spares, link) {
		if (kpool_spare_suits(req, submitter, op, output_max, size)) {
			list_del(&req->link);
			spin_unlock(&client->lock);
			return req;
		}
		if (++tries == KPOOL_SPARE_TRIES)
			break;
	}
	kpool_evict_spares(client, size, &surplus);
	spin_unlock(&client->lock);
	kpool_req_free_all(&surplus);

	req = kpool_req_new(size);
	if (req) {
		req->submitter_serial = submitter->serial;
		req->op = op;
		memset(req->payload, 0, output_max);
	}
	return req;
}

void kpool_req_free_all(struct list_head *list)
{
	struct kpool_req *req, *next;

	list_for_each_entry_safe(req, next, list, link)
		kvfree(req);
}
