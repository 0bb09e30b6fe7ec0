// SPDX-License-Identifier: GPL-2.0
/* Submitting a batch: from a program's array to the pool, one request at a time. */

#include <linux/file.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "client.h"
#include "sized.h"

/* Requests copied from user space at once. */
#define KPOOL_SUBMIT_CHUNK	16

/* What one call keeps at hand, so that a request takes the client's lock only once. */
struct kpool_batch {
	struct kpool_client *client;
	struct kpool_submitter *submitter;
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

static void kpool_batch_end(struct kpool_batch *batch)
{
	struct kpool_client *client = batch->client;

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

static struct kpool_req *kpool_req_alloc(struct kpool_batch *batch, u32 op, u32 output_max,
					 u32 input_len)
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

/*
 * A page fault can take for ever, so the input is copied before there is a hold on
 * the operation that would keep its module from unloading.
 */
static struct kpool_req *kpool_req_create(struct kpool_batch *batch,
					  const struct kpool_request *request)
{
	u32 output_max = request->output_max;
	struct kpool_req *req;
	void *input;

	if ((request->flags & ~KPOOL_REQUEST_DETACHED) || request->reserved)
		return ERR_PTR(-EINVAL);
	if (request->input_len > KPOOL_MAX_INPUT || output_max > KPOOL_MAX_OUTPUT)
		return ERR_PTR(-EMSGSIZE);
	if (output_max)
		output_max = min(output_max, kpool_op_max_output(request->op));

	req = kpool_req_alloc(batch, request->op, output_max, request->input_len);
	if (!req)
		return ERR_PTR(-ENOMEM);
	input = req->payload + ALIGN(output_max, 8);
	if (request->input_len &&
	    copy_from_user(input, u64_to_user_ptr(request->input), request->input_len)) {
		kvfree(req);
		return ERR_PTR(-EFAULT);
	}

	kpool_labelled_task_init(&req->base, kpool_req_run, kpool_req_done);
	req->client = batch->client;
	req->submitter = batch->submitter;
	req->cookie = request->cookie;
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

static int kpool_job_prepare(struct kpool_req *req, int fd)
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
	return op->prepare ? op->prepare(job) : 0;
}

/* On success, kpool_req_release() must follow. */
static int kpool_req_prepare(struct kpool_req *req, const struct kpool_request *request)
{
	int err;

	req->entry = kpool_op_get(request->op);
	if (!req->entry)
		return -ENOENT;
	req->base.what = req->entry->op->name;
	req->base.origin = &req->submitter->origin;
	err = kpool_job_prepare(req, request->fd);
	if (unlikely(err)) {
		if (req->job.file)
			fput(req->job.file);
		percpu_ref_put(&req->entry->users);
	}
	return err;
}

/*
 * Put a prepared request in flight. An operation that leaves is marked first and
 * then swept for under this lock, so either we see the mark or it sees the request.
 */
static int kpool_req_launch(struct kpool_batch *batch, struct kpool_req *req)
{
	struct kpool_client *client = req->client;
	int err = 0;

	spin_lock(&client->lock);
	if (unlikely(READ_ONCE(req->entry->leaving))) {
		err = -ENOENT;
	} else if (unlikely(!kpool_client_fits(client, req->bytes))) {
		err = -EBUSY;
	} else if (unlikely(signal_pending(current)) && batch->may_wait) {
		/* Or it would interrupt each remaining request that ran in the caller. */
		err = -EINTR;
	} else {
		list_add_tail(&req->link, &client->held);
		client->nr_launched++;
		client->nr_held++;
		client->bytes_held += req->bytes;
		req->submitter->users++;
		batch->caller.entry = req->entry;
		batch->caller.cookie = req->cookie;
		WRITE_ONCE(batch->caller.in_pool, batch->may_wait);
	}
	spin_unlock(&client->lock);
	return err;
}

static int kpool_req_execute(struct kpool_batch *batch, struct kpool_req *req)
{
	int err = kpool_execute_as(batch->client->pool, &req->base.task, &batch->mode);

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
	struct kpool_req *req = kpool_req_create(batch, request);
	int err;

	if (IS_ERR(req))
		return PTR_ERR(req);
	err = kpool_req_prepare(req, request);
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

	for (i = 0; i < count; i++) {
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
		.mode = {
			KPOOL_FULL_POLICY, may_wait ? TASK_INTERRUPTIBLE : TASK_RUNNING,
			MAX_SCHEDULE_TIMEOUT
		},
		.may_wait = may_wait,
		.caller.thread = current,
	};
	int err;

	if (args->flags)
		batch.mode.when_full = may_wait ? KPOOL_FULL_BLOCK : KPOOL_FULL_REFUSE;

	err = kpool_batch_begin(&batch);
	if (err)
		return err;
	while (!err && args->submitted < args->nr_requests) {
		err = kpool_submit_chunk(&batch, args);
		cond_resched();
	}
	kpool_batch_end(&batch);

	/*
	 * An edge-triggered poller now waits for room without asking for it. So ask on
	 * its behalf, and if the room has come already, be the edge.
	 */
	if (err == -EAGAIN && wq_has_sleeper(&client->pollers) &&
	    kpool_has_room(client->pool, &client->relay))
		wake_up_interruptible_poll(&client->pollers, EPOLLOUT | EPOLLWRNORM);
	return kpool_plain_errno(err);
}
