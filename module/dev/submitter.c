// SPDX-License-Identifier: GPL-2.0
/* Who is submitting: what a worker needs in order to act for them, and to name them. */

#include <linux/cgroup.h>
#include <linux/cred.h>
#include <linux/memcontrol.h>
#include <linux/pid.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "client.h"

/* The id of the caller's cgroup v2, and unless @path is NULL as much of its path as fits. */
static u64 kpool_current_cgroup(char *path, size_t size)
{
	u64 id = 0;
#ifdef CONFIG_CGROUPS
	struct cgroup *cgroup;

	rcu_read_lock();
	cgroup = task_dfl_cgroup(current);
	id = cgroup_id(cgroup);
	if (path)
		cgroup_path(cgroup, path, size);
	rcu_read_unlock();
#endif
	return id;
}

/* The caller's arguments with spaces between, or else its name. @command is zeroed. */
static void kpool_current_command(char *command, size_t size)
{
	struct mm_struct *mm = current->mm;
	unsigned long start = 0, end = 0;
	size_t len;

	if (mm) {
		spin_lock(&mm->arg_lock);
		start = mm->arg_start;
		end = mm->arg_end;
		spin_unlock(&mm->arg_lock);
	}
	len = min_t(size_t, end - start, size - 1);
	len -= copy_from_user(command, (const char __user *)start, len);
	while (len && !command[len - 1])
		len--;
	if (!len)
		snprintf(command, size, "[%s]", current->comm);
	while (len--)
		command[len] = command[len] ?: ' ';
}

static void kpool_identity_get(struct kpool_identity *id)
{
	*id = (struct kpool_identity){
		/* Threads share it, and each get stores the same 0 to its ->non_rcu. */
		.cred = data_race(get_current_cred()),
		.pid = get_pid(task_tgid(current)),
		.memcg = get_mem_cgroup_from_mm(current->mm),
#ifdef CONFIG_BLK_CGROUP
		.blkcg = task_get_css(current, io_cgrp_id),
#endif
		.cgroups = kpool_cgroups_of(current),
		.cgroup_id = kpool_current_cgroup(NULL, 0),
	};
}

static void kpool_identity_put(struct kpool_identity *id)
{
	put_cred(id->cred);
	put_pid(id->pid);
	mem_cgroup_put(id->memcg);
#ifdef CONFIG_BLK_CGROUP
	css_put(id->blkcg);
#endif
}

/* An exec brings new credentials, so these cover the command too. */
static bool kpool_identity_equal(const struct kpool_identity *a, const struct kpool_identity *b)
{
	return a->cred == b->cred && a->pid == b->pid && a->memcg == b->memcg &&
	       a->blkcg == b->blkcg && a->cgroups == b->cgroups && a->cgroup_id == b->cgroup_id;
}

/* On success, it has taken over the references in @id. */
static struct kpool_submitter *kpool_submitter_new(const struct kpool_identity *id)
{
	struct kpool_submitter *submitter = kzalloc(sizeof(*submitter), GFP_KERNEL_ACCOUNT);
	struct kpool_origin *origin;

	if (!submitter)
		return NULL;
	submitter->id = *id;
	origin = &submitter->origin;
	origin->pid = id->pid;
	origin->uid = id->cred->euid;
	kpool_current_command(origin->command, sizeof(origin->command));
	kpool_current_cgroup(origin->cgroup, sizeof(origin->cgroup));
	return submitter;
}

void kpool_submitter_free(struct kpool_submitter *submitter)
{
	kpool_identity_put(&submitter->id);
	kfree(submitter);
}

/* The caller as a submitter of @client, with one use counted; or NULL without memory. */
struct kpool_submitter *kpool_submitter_get(struct kpool_client *client)
{
	struct kpool_submitter *submitter;
	struct kpool_identity now;
	bool known;

	kpool_identity_get(&now);
	spin_lock(&client->lock);
	submitter = client->submitter;
	known = submitter && kpool_identity_equal(&submitter->id, &now);
	if (known)
		submitter->users++;
	spin_unlock(&client->lock);

	if (!known)
		submitter = kpool_submitter_new(&now);
	if (known || !submitter) {
		kpool_identity_put(&now);
		return submitter;
	}

	submitter->is_tenant = kpool_is_tenant(client->pool, now.cred->euid, now.cgroups);
	submitter->users = 2;	/* the caller and the client */
	spin_lock(&client->lock);
	if (client->submitter) {
		submitter->serial = client->submitter->serial + 1;
		/* Pollers have asked a tenant for room. */
		if (client->submitter->is_tenant && !submitter->is_tenant)
			kpool_wake_pollers(client, EPOLLOUT | EPOLLWRNORM);
		kpool_submitter_put(client->submitter);
	}
	client->submitter = submitter;
	spin_unlock(&client->lock);
	return submitter;
}
