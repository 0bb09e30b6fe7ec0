// SPDX-License-Identifier: GPL-2.0
/* A request in flight: running it for its submitter, and ending it. */

#include <linux/cred.h>
#include <linux/file.h>
#include <linux/kthread.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>

#include "client.h"

int kpool_req_run(struct kpool_task *task)
{
	struct kpool_req *req = container_of(task, struct kpool_req, task);
	const struct kpool_submitter *submitter = req->submitter;
	const struct kpool_op *op = req->entry->op;
	bool does_io = req->job.file;
	struct mem_cgroup *memcg;
	const struct cred *cred;
	int result;

	req->ran = true;
	kpool_label_run(op->name, submitter->pid);
	cred = override_creds(submitter->cred);
	memcg = set_active_memcg(submitter->memcg);
	if (does_io)
		kthread_associate_blkcg(submitter->blkcg);

	result = op->run(&req->job);

	if (does_io)
		kthread_associate_blkcg(NULL);
	set_active_memcg(memcg);
	revert_creds(cred);

	if (WARN_ONCE(req->job.output_len > req->job.output_max,
		      "kpool: operation %s claims more output than it had room for\n", op->name))
		return -EOVERFLOW;
	return kpool_plain_errno(result);
}

/* Give back what a prepared request holds of its operation. */
void kpool_req_release(struct kpool_req *req)
{
	struct kpool_op_entry *entry = req->entry;
	struct file *file = req->job.file;

	if (entry->op->release)
		entry->op->release(&req->job);
	percpu_ref_put(&entry->users);

	/*
	 * A kernel thread's last fput() is put off, and an unmount that follows the
	 * completion would find the file still open. A worker holds no locks here,
	 * so it can do the work itself.
	 */
	if (file && req->ran && (current->flags & PF_KTHREAD))
		__fput_sync(file);
	else if (file)
		fput(file);
}

/* @req, and its client too, may be gone as soon as the lock is dropped. */
static void kpool_req_end(struct kpool_req *req, bool post)
{
	struct kpool_submitter *submitter = req->submitter;
	struct kpool_client *client = req->client;
	bool kept = true, last_user, last;

	kpool_req_release(req);

	spin_lock(&client->lock);
	client->nr_in_flight--;
	if (likely(post && !client->closed)) {
		list_move_tail(&req->link, &client->completed);
		kpool_announce(client, 1);
	} else if (!kpool_req_retire(client, req)) {
		list_del(&req->link);
		kept = false;
	}
	if (unlikely(kpool_client_hung_up(client))) {
		wake_up_interruptible(&client->collectors);
		kpool_wake_pollers(client, EPOLLHUP);
	}
	last_user = !--submitter->users;
	last = client->closed && !client->nr_in_flight;
	spin_unlock(&client->lock);

	if (!kept)
		kvfree(req);
	if (unlikely(last_user))
		kpool_submitter_free(submitter);
	if (unlikely(last))
		kpool_client_free(client);
}

/* End a request that the pool accepted. */
void kpool_req_complete(struct kpool_req *req, int result)
{
	req->result = result;
	if (result < 0)
		req->job.output_len = 0;
	kpool_req_end(req, !req->detached);
}

/* End a request that the pool refused. */
void kpool_req_withdraw(struct kpool_req *req)
{
	kpool_req_end(req, false);
}

void kpool_req_done(struct kpool_task *task, int result)
{
	kpool_req_complete(container_of(task, struct kpool_req, task), result);
}

void kpool_req_free_all(struct list_head *list)
{
	struct kpool_req *req, *next;

	list_for_each_entry_safe(req, next, list, link)
		kvfree(req);
}
