// SPDX-License-Identifier: GPL-2.0
/* Who is submitting: what a worker needs in order to act for them. */

#include <linux/cgroup.h>
#include <linux/cred.h>
#include <linux/memcontrol.h>
#include <linux/pid.h>
#include <linux/slab.h>

#include "client.h"

static void kpool_capture(struct kpool_submitter *submitter)
{
	*submitter = (struct kpool_submitter){
		/* Threads share it, and each get stores the same 0 to its ->non_rcu. */
		.cred = data_race(get_current_cred()),
		.pid = get_pid(task_tgid(current)),
		.memcg = get_mem_cgroup_from_mm(current->mm),
#ifdef CONFIG_BLK_CGROUP
		.blkcg = task_get_css(current, io_cgrp_id),
#endif
	};
}

static void kpool_let_go(struct kpool_submitter *submitter)
{
	put_cred(submitter->cred);
	put_pid(submitter->pid);
	mem_cgroup_put(submitter->memcg);
#ifdef CONFIG_BLK_CGROUP
	css_put(submitter->blkcg);
#endif
}

static bool kpool_same_submitter(const struct kpool_submitter *a, const struct kpool_submitter *b)
{
	return a->cred == b->cred && a->pid == b->pid && a->memcg == b->memcg &&
	       a->blkcg == b->blkcg;
}

void kpool_submitter_free(struct kpool_submitter *submitter)
{
	kpool_let_go(submitter);
	kfree(submitter);
}

/* The caller as a submitter of @client, with one use counted; or NULL without memory. */
struct kpool_submitter *kpool_submitter_get(struct kpool_client *client)
{
	struct kpool_submitter now, *submitter;
	bool known;

	kpool_capture(&now);
	spin_lock(&client->lock);
	submitter = client->submitter;
	known = submitter && kpool_same_submitter(submitter, &now);
	if (known)
		submitter->users++;
	spin_unlock(&client->lock);

	if (!known)
		submitter = kmemdup(&now, sizeof(now), GFP_KERNEL_ACCOUNT);
	if (known || !submitter) {
		kpool_let_go(&now);
		return submitter;
	}

	submitter->users = 2;	/* the caller and the client */
	spin_lock(&client->lock);
	if (client->submitter) {
		submitter->serial = client->submitter->serial + 1;
		kpool_submitter_put(client->submitter);
	}
	client->submitter = submitter;
	spin_unlock(&client->lock);
	return submitter;
}
