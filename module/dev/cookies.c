// SPDX-License-Identifier: GPL-2.0
/*
 * A client's requests by cookie. A request is indexed only when a cancel by cookie
 * comes while it is held, so programs that never cancel pay nothing. All of it is
 * under the client's lock.
 */

#include "client.h"

static struct kpool_req *kpool_cookie_req(const struct rb_node *node)
{
	return rb_entry(node, struct kpool_req, by_cookie);
}

/* Of equal cookies, the one that is added last comes first. */
static bool kpool_cookie_before(struct rb_node *added, const struct rb_node *node)
{
	return kpool_cookie_req(added)->cookie <= kpool_cookie_req(node)->cookie;
}

static int kpool_cookie_compare(const void *key, const struct rb_node *node)
{
	u64 cookie = *(const u64 *)key, other = kpool_cookie_req(node)->cookie;

	return (cookie > other) - (cookie < other);
}

/* The requests that are new since the last time are at the end of ->held. */
static void kpool_index_new(struct kpool_client *client)
{
	struct kpool_req *req;

	list_for_each_entry_reverse(req, &client->held, link)
		if (req->index != KPOOL_INDEX_NEW)
			break;
	list_for_each_entry_continue(req, &client->held, link) {
		rb_add(&req->by_cookie, &client->cookies, kpool_cookie_before);
		req->index = KPOOL_INDEX_IN;
	}
}

void kpool_cookie_forget(struct kpool_req *req)
{
	rb_erase(&req->by_cookie, &req->client->cookies);
	req->index = KPOOL_INDEX_OUT;
}

/* The first request from @node on that has @cookie and has not ended. */
static struct kpool_req *kpool_cookie_from(struct rb_node *node, u64 cookie)
{
	while (node && !kpool_cookie_compare(&cookie, node)) {
		struct kpool_req *req = kpool_cookie_req(node);

		if (!READ_ONCE(req->ended))
			return req;
		node = rb_next(node);
		kpool_cookie_forget(req);
	}
	return NULL;
}

/* These go through the requests in flight with one cookie, newest first. */
struct kpool_req *kpool_cookie_first(struct kpool_client *client, u64 cookie)
{
	lockdep_assert_held(&client->lock);
	kpool_index_new(client);
	return kpool_cookie_from(rb_find_first(&cookie, &client->cookies, kpool_cookie_compare),
				 cookie);
}

struct kpool_req *kpool_cookie_next(struct kpool_req *req)
{
	return kpool_cookie_from(rb_next(&req->by_cookie), req->cookie);
}
