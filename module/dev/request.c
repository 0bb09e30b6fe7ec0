// SPDX-License-Identifier: GPL-2.0
/* A request in flight: running it for its submitter, and ending it. */

#include <linux/cred.h>
#include <linux/file.h>
#include <linux/kthread.h>
#include <linux/sched/mm.h>

#include "client.h"

int kpool_req_run(struct kpool_task *task)
{
	struct kpool_req *req = kpool_req_of(task);
	const struct kpool_identity *submitter = &req->submitter->id;
	const struct kpool_op *op = req->entry->op;
	unsigned int limit_ms = min_not_zero(req->time_limit_ms, kpool_time_limit(req->job.pool));
	bool does_io = req->job.file;
	struct mem_cgroup *memcg;
	const struct cred *cred;
	int result;

	req->ran = true;
	cred = override_creds(submitter->cred);
	memcg = set_active_memcg(submitter->memcg);
	if (does_io)
		kthread_associate_blkcg(submitter->blkcg);

	result = unlikely(limit_ms) ? kpool_run_limited(req, limit_ms) : op->run(&req->job);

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
__always_inline void kpool_req_release(struct kpool_req *req)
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

/*
 * Stop counting @req against the file's limits, under the client's lock. It becomes a
 * spare, or goes on @surplus for kpool_req_free_all().
 */
void kpool_req_retire(struct kpool_req *req, struct list_head *surplus)
{
	struct kpool_client *client = req->client;
	bool was_full = !kpool_client_fits_any(client);

	if (unlikely(req->index == KPOOL_INDEX_IN))
		kpool_cookie_forget(req);
	kpool_submitter_put(req->submitter);
	client->nr_held--;
	client->bytes_held -= req->bytes;
	if (unlikely(was_full) && kpool_client_fits_any(client))
		kpool_wake_pollers(client, EPOLLOUT | EPOLLWRNORM);
	kpool_req_recycle(req, surplus);
}

/* Under the post lock. After a shutdown, any request may be the last: the woken check. */
static void kpool_count_end(struct kpool_client *client)
{
	client->nr_ended++;
	if (unlikely(kpool_state(client->pool) != KPOOL_RUNNING)) {
		wake_up_interruptible(&client->collectors);
		kpool_wake_pollers(client, EPOLLHUP);
	}
}

/* Unless the file is closed. If not, @req and its client may be gone by the return. */
static __always_inline bool kpool_req_post(struct kpool_req *req)
{
	struct kpool_client *client = req->client;
	bool open;

	spin_lock(&client->post_lock);
	open = !client->closed;
	if (likely(open)) {
		WRITE_ONCE(req->ended, true);
		list_add_tail(&req->post, &client->completed);
		kpool_announce(client, 1);
		kpool_count_end(client);
	}
	spin_unlock(&client->post_lock);
	return open;
}

/* End a request without a completion. */
static void kpool_req_drop(struct kpool_req *req)
{
	struct kpool_client *client = req->client;
	LIST_HEAD(surplus);
	bool last;

	spin_lock(&client->lock);
	kpool_req_retire(req, &surplus);
	spin_lock(&client->post_lock);
	kpool_count_end(client);
	spin_unlock(&client->post_lock);
	last = client->closed && !client->nr_held;
	spin_unlock(&client->lock);

	kpool_req_free_all(&surplus);
	if (unlikely(last))
		kpool_client_free(client);
}

/* End a request that the pool accepted. */
__always_inline void kpool_req_complete(struct kpool_req *req, int result)
{
	req->result = result;
	if (result < 0)
		req->job.output_len = 0;
	kpool_req_release(req);
	if (req->detached || !kpool_req_post(req))
		kpool_req_drop(req);
}

/* End a request that the pool refused. */
void kpool_req_withdraw(struct kpool_req *req)
{
	kpool_req_release(req);
	kpool_req_drop(req);
}

void kpool_req_done(struct kpool_task *task, int result)
{
	kpool_req_complete(kpool_req_of(task), result);
}
