// SPDX-License-Identifier: GPL-2.0
/* The memory of requests, which a client keeps for its next ones. */

#include <linux/slab.h>

#include "client.h"

void kpool_req_free_all(struct list_head *list)
{
	struct kpool_req *req, *next;

	list_for_each_entry_safe(req, next, list, link)
		kvfree(req);
}
