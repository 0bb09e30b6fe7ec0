// SPDX-License-Identifier: GPL-2.0
/* Submitting a batch: from a program's array to the pool. */

#include <linux/file.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "client.h"
#include "sized.h"

/* Requests copied from user space at once, and offered to the pool together. */
#define KPOOL_SUBMIT_CHUNK	16
/* Submitted before a worker that they woke may have this CPU, and so run in one go. */
#define KPOOL_SUBMIT_STRETCH	(8 * KPOOL_SUBMIT_CHUNK)
#define KPOOL_REQUEST_PRIORITY	(KPOOL_REQUEST_LOW | KPOOL_REQUEST_HIGH)

/* What one call keeps at hand, so that a request takes the client's lock only once. */
struct kpool_batch {
	struct kpool_client *client;
	struct kpool_submitter *submitter;
	struct kpool *pool;		/* the client's, or the tenant's */
	struct kpool_tenant *tenant;	/* or NULL */
	struct kpool_submit_mode mode;
	bool may_wait;
	struct kpool_caller caller;
	struct list_head spares;
	unsigned int nr_spares;
};

static int kpool_batch_begin(struct kpool_batch *batch)
{
	struct kpool_client *client = batch->client;

	batch->submitter = kpool_submitter_get(client);
	if (!batch->submitter)
		return -ENOMEM;

	INIT_LIST_HEAD(&batch->spares);
	spin_lock(&client->lock);
	list_add(&batch->caller.link, &client->callers);
	list_splice_init(&client->spares, &batch->spares);
	swap(client->nr_spares, batch->nr_spares);
	spin_unlock(&client->lock);
	return 0;
}

static int kpool_batch_choose_pool(struct kpool_batch *batch)
{
	struct kpool_tenant *tenant;

	if (!batch->submitter->is_tenant)
		return 0;
	tenant = kpool_seat_take(batch->client, batch->submitter);
	if (IS_ERR(tenant))
		return PTR_ERR(tenant);
	batch->tenant = tenant;
	batch->pool = tenant->pool;
	return 0;
}

static void kpool_batch_end(struct kpool_batch *batch)
{
	struct kpool_client *client = batch->client;

	if (batch->tenant)
		kpool_tenant_leave(batch->tenant);
	spin_lock(&client->lock);
	list_del(&batch->caller.link);
	if (client->nr_spares + batch->nr_spares <= KPOOL_MAX_SPARES) {
		list_splice_init(&batch->spares, &client->spares);
		client->nr_spares += batch->nr_spares;
	}
	kpool_submitter_put(batch->submitter);
	spin_unlock(&client->lock);

	kpool_req_free_all(&batch->spares);
}

static __always_inline struct kpool_req *kpool_req_alloc(struct kpool_batch *batch, u32 op,
							 u32 output_max, u32 input_len)
{
	size_t size = sizeof(struct kpool_req) + ALIGN(output_max, 8) + input_len;
	struct kpool_req *req;

	if (size <= KPOOL_SPARE_SIZE && batch->nr_spares) {
		req = list_first_entry(&batch->spares, struct kpool_req, link);
		list_del(&req->link);
		batch->nr_spares--;
		return req;
	}
	if (output_max >= KPOOL_LARGE_OUTPUT)
		return kpool_req_get_large(batch->client, batch->submitter, op, output_max, size);
	return kpool_req_new(max_t(size_t, size, KPOOL_SPARE_SIZE));
}

static void kpool_req_unused(struct kpool_batch *batch, struct kpool_req *req)
{
	if (req->size == KPOOL_SPARE_SIZE) {
		list_add(&req->link, &batch->spares);
		batch->nr_spares++;
	} else {
		kvfree(req);
	}
}

static int kpool_copy_input(void *to, const struct kpool_request *request, bool may_fault)
{
	const void __user *from = u64_to_user_ptr(request->input);

	if (!may_fault)
		return copy_from_user_nofault(to, from, request->input_len);
	return copy_from_user(to, from, request->input_len) ? -EFAULT : 0;
}

/*
 * A page fault can take for ever, so @may_fault only while there is no hold on an
 * operation that would keep its module from unloading.
 */
static __always_inline struct kpool_req *kpool_req_create(struct kpool_batch *batch,
							  const struct kpool_request *request,
							  bool may_fault)
{
	u32 priority = request->flags & KPOOL_REQUEST_PRIORITY;
	u32 output_max = request->output_max;
	struct kpool_req *req;
	void *input;

	if ((request->flags & ~(KPOOL_REQUEST_DETACHED | KPOOL_REQUEST_PRIORITY)) ||
	    priority == KPOOL_REQUEST_PRIORITY)
		return ERR_PTR(-EINVAL);
	if (request->input_len > KPOOL_MAX_INPUT || output_max > KPOOL_MAX_OUTPUT)
		return ERR_PTR(-EMSGSIZE);
	if (output_max)
		output_max = min(output_max, kpool_op_max_output(request->op));

	req = kpool_req_alloc(batch, request->op, output_max, request->input_len);
	if (!req)
		return ERR_PTR(-ENOMEM);
	input = req->payload + ALIGN(output_max, 8);
	if (request->input_len && kpool_copy_input(input, request, may_fault)) {
		kvfree(req);
		return ERR_PTR(-EFAULT);
	}

	kpool_labelled_task_init(&req->base, kpool_req_run, kpool_req_done);
	if (unlikely(priority))
		kpool_task_set_priority(&req->base.task, priority == KPOOL_REQUEST_LOW ?
					KPOOL_PRIORITY_LOW : KPOOL_PRIORITY_HIGH);
	req->client = batch->client;
	req->submitter = batch->submitter;
	req->cookie = request->cookie;
	req->time_limit_ms = request->time_limit_ms;
	req->bytes = request->input_len + output_max;
	req->detached = request->flags & KPOOL_REQUEST_DETACHED;
	req->cancelled = false;
	req->index = KPOOL_INDEX_NEW;
	req->ran = false;
	req->ended = false;
	req->job.pool = batch->client->pool;
	req->job.file = NULL;
	req->job.input = input;
	req->job.output = req->payload;
	req->job.input_len = request->input_len;
	req->job.output_max = output_max;
	req->job.output_len = 0;
	req->job.data = NULL;
	return req;
}

static __always_inline int kpool_job_prepare(struct kpool_req *req, int fd)
{
	const struct kpool_op *op = req->entry->op;
	struct kpool_job *job = &req->job;

	if (job->input_len < op->min_input || job->input_len > op->max_input)
		return -EMSGSIZE;
	if (job->output_max &&
	    (job->output_max < KPOOL_LARGE_OUTPUT || !(op->flags & KPOOL_OP_WRITES_OUTPUT)))
		memset(job->output, 0, job->output_max);
	if (op->flags & KPOOL_OP_NEEDS_FILE) {
		job->file = fget(fd);
		if (!job->file)
			return -EBADF;
		/* It would keep the close from coming that is to cancel it. */
		if (job->file->f_op == req->client->fops)
			return -EOPNOTSUPP;
	}
	return op->prepare ? min(op->prepare(job), 0) : 0;
}

/* Whether its requests can be prepared, and that undone, with no delay and no trace. */
static bool kpool_op_is_plain(const struct kpool_op *op)
{
	return !op->prepare && !op->release && !(op->flags & KPOOL_OP_NEEDS_FILE);
}

/* On success, kpool_req_release() must follow. */
static __always_inline int kpool_req_prepare(struct kpool_req *req,
					     const struct kpool_request *request, bool plain_only)
{
	int err;

	req->entry = kpool_op_get(request->op);
	if (!req->entry)
		return -ENOENT;
	req->base.what = req->entry->op->name;
	req->base.origin = &req->submitter->origin;
	err = plain_only && !kpool_op_is_plain(req->entry->op) ? -EAGAIN :
	      kpool_job_prepare(req, request->fd);
	if (unlikely(err)) {
		if (req->job.file)
			fput(req->job.file);
		percpu_ref_put(&req->entry->users);
	}
	return err;
}

/*
 * Under the client's lock: why @req cannot go in flight, behind @ahead more requests with
 * @bytes in all. An operation that leaves is marked first and then swept for under that
 * lock, so either we see the mark or it sees the request.
 */
static __always_inline int kpool_req_check(struct kpool_batch *batch, const struct kpool_req *req,
					   unsigned int ahead, unsigned int bytes)
{
	if (unlikely(READ_ONCE(req->entry->leaving)))
		return -ENOENT;
	if (unlikely(!kpool_client_fits(batch->client, ahead + 1, bytes)))
		return -EBUSY;
	/* Or it would interrupt each remaining request that ran in the caller. */
	return unlikely(signal_pending(current)) && batch->may_wait ? -EINTR : 0;
}

/* Under the client's lock. */
static __always_inline void kpool_req_hold(struct kpool_client *client, struct kpool_req *req)
{
	list_add_tail(&req->link, &client->held);
	client->nr_launched++;
	client->nr_held++;
	client->bytes_held += req->bytes;
	req->submitter->users++;
}

/* Put a prepared request in flight. */
static int kpool_req_launch(struct kpool_batch *batch, struct kpool_req *req)
{
	struct kpool_client *client = req->client;
	int err;

	spin_lock(&client->lock);
	err = kpool_req_check(batch, req, 0, req->bytes);
	if (likely(!err)) {
		kpool_req_hold(client, req);
		batch->caller.entry = req->entry;
		batch->caller.cookie = req->cookie;
		WRITE_ONCE(batch->caller.in_pool, batch->may_wait);
	}
	spin_unlock(&client->lock);
	return err;
}

static int kpool_req_execute(struct kpool_batch *batch, struct kpool_req *req)
{
	int err = kpool_execute_as(batch->pool, &req->base.task, &batch->mode);

	WRITE_ONCE(batch->caller.in_pool, false);
	/* Once accepted, the request is no longer ours to look at. */
	if (likely(!err))
		return 0;

	if (READ_ONCE(req->cancelled))
		err = -ECANCELED;
	kpool_req_withdraw(req);
	return err;
}

static int kpool_submit_one(struct kpool_batch *batch, const struct kpool_request *request)
{
	struct kpool_req *req = kpool_req_create(batch, request, true);
	int err;

	if (IS_ERR(req))
		return PTR_ERR(req);
	err = kpool_req_prepare(req, request, false);
	if (unlikely(err))
		goto free;
	err = kpool_req_launch(batch, req);
	if (unlikely(err))
		goto release;
	return kpool_req_execute(batch, req);

release:
	kpool_req_release(req);
free:
	kvfree(req);
	return err;
}

/* Prepare the first of @requests, as far as they are small and plain. Returns how many. */
static u32 kpool_prepare_plain(struct kpool_batch *batch, const struct kpool_request *requests,
			       u32 count, struct kpool_task **tasks)
{
	u32 i;

	for (i = 0; i < count; i++) {
		struct kpool_req *req;

		if (max(requests[i].input_len, requests[i].output_max) >= KPOOL_LARGE_OUTPUT)
			break;
		req = kpool_req_create(batch, &requests[i], false);
		if (IS_ERR(req))
			break;
		if (kpool_req_prepare(req, &requests[i], true)) {
			kpool_req_unused(batch, req);
			break;
		}
		tasks[i] = &req->base.task;
	}
	return i;
}

/*
 * Have the pool take the first of @requests in one go, and return how many it did. The next
 * one needs a decision or has a fault, which is for kpool_submit_one() to find: until then
 * no cancel sees it, and it holds nothing.
 */
static noinline u32 kpool_submit_many(struct kpool_batch *batch,
				      const struct kpool_request *requests, u32 count)
{
	struct kpool_task *tasks[KPOOL_SUBMIT_CHUNK];
	struct kpool_client *client = batch->client;
	u32 taken, bytes = 0, i;

	count = kpool_prepare_plain(batch, requests, count, tasks);
	if (!count)
		return 0;

	/* Those that are taken may end at once, but cannot be retired without this lock. */
	spin_lock(&client->lock);
	for (i = 0; i < count; i++) {
		bytes += kpool_req_of(tasks[i])->bytes;
		if (kpool_req_check(batch, kpool_req_of(tasks[i]), i, bytes))
			break;
	}
	taken = kpool_offer(batch->pool, tasks, i);
	for (i = 0; i < taken; i++)
		kpool_req_hold(client, kpool_req_of(tasks[i]));
	spin_unlock(&client->lock);

	for (; i < count; i++) {
		kpool_req_release(kpool_req_of(tasks[i]));
		kpool_req_unused(batch, kpool_req_of(tasks[i]));
	}
	return taken;
}

/* Read up to *@count of the next requests. *@count becomes how many arrived whole. */
static int kpool_read_requests(const struct kpool_execute *args, struct kpool_request *to,
			       u32 *count)
{
	const void __user *from = kpool_element(args->requests, args->submitted, args->request_size);
	size_t missed;
	int err;

	if (unlikely(args->request_size != sizeof(*to))) {
		err = copy_struct_from_user(to, sizeof(*to), from, args->request_size);
		*count = !err;
		return err;
	}
	missed = copy_from_user(to, from, *count * sizeof(*to));
	*count -= DIV_ROUND_UP(missed, sizeof(*to));
	return missed ? -EFAULT : 0;
}

static int kpool_submit_chunk(struct kpool_batch *batch, struct kpool_execute *args)
{
	u32 count = min_t(u32, args->nr_requests - args->submitted, KPOOL_SUBMIT_CHUNK), i;
	struct kpool_request requests[KPOOL_SUBMIT_CHUNK];
	int read_err = kpool_read_requests(args, requests, &count);

	i = count > 1 ? kpool_submit_many(batch, requests, count) : 0;
	args->submitted += i;
	for (; i < count; i++) {
		int err = kpool_submit_one(batch, &requests[i]);

		if (unlikely(err))
			return err;
		args->submitted++;
	}
	return read_err;
}

int kpool_submit_batch(struct kpool_client *client, struct kpool_execute *args, bool nonblock)
{
	bool may_wait = !nonblock && !(args->flags & KPOOL_EXECUTE_TRY);
	struct kpool_batch batch = {
		.client = client,
		.pool = client->pool,
		.mode.when_full = KPOOL_FULL_POLICY,
		.mode.state = may_wait ? TASK_INTERRUPTIBLE : TASK_RUNNING,
		.mode.timeout = MAX_SCHEDULE_TIMEOUT,
		.may_wait = may_wait,
		.caller.thread = current,
	};
	int err;

	if (args->flags)
		batch.mode.when_full = may_wait ? KPOOL_FULL_BLOCK : KPOOL_FULL_REFUSE;

	err = kpool_batch_begin(&batch);
	if (err)
		return err;
	err = kpool_batch_choose_pool(&batch);
	while (!err && args->submitted < args->nr_requests) {
		err = kpool_submit_chunk(&batch, args);
		if (!(args->submitted % KPOOL_SUBMIT_STRETCH))
			cond_resched();
	}
	kpool_batch_end(&batch);

	/*
	 * An edge-triggered poller now waits for room without asking for it. So ask on
	 * its behalf, and if the room has come already, be the edge. A poller that we
	 * miss takes the client's lock after kpool_batch_end(), and so asks for itself.
	 */
	if (err == -EAGAIN && waitqueue_active(&client->pollers) && kpool_client_has_room(client))
		wake_up_interruptible_poll(&client->pollers, EPOLLOUT | EPOLLWRNORM);
	return kpool_plain_errno(err);
}
