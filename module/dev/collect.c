// SPDX-License-Identifier: GPL-2.0
/* Collecting: waiting for completions, and handing them to a program. */

#include <linux/hrtimer.h>
#include <linux/sched/signal.h>
#include <linux/uaccess.h>

#include "client.h"
#include "sized.h"

/* Completions copied to user space at once. */
#define KPOOL_COLLECT_CHUNK	32

static bool kpool_has_completed(struct kpool_client *client, unsigned int count)
{
	return READ_ONCE(client->nr_completed) >= count;
}

/* 0, -ESHUTDOWN if @count can never be reached, or -EAGAIN with a wake-up asked for. */
static int kpool_check_completed(struct kpool_client *client, unsigned int count)
{
	int err = -EAGAIN;

	spin_lock(&client->lock);
	spin_lock(&client->post_lock);
	if (client->nr_completed >= count)
		err = 0;
	else if (kpool_client_hung_up(client))
		err = -ESHUTDOWN;
	else
		client->wake_at = min(client->wake_at, count);
	spin_unlock(&client->post_lock);
	spin_unlock(&client->lock);
	return err;
}

/* @deadline is on the monotonic clock, or KTIME_MAX. */
static int kpool_await_completed(struct kpool_client *client, unsigned int count, ktime_t deadline)
{
	bool expired = false;
	DEFINE_WAIT(wait);
	int err;

	if (client->may_spin && kpool_spin_worthwhile(&client->spin) &&
	    kpool_spin_until(&client->spin, kpool_has_completed(client, count)))
		return 0;

	for (;;) {
		prepare_to_wait(&client->collectors, &wait, TASK_INTERRUPTIBLE);
		err = kpool_check_completed(client, count);
		if (err != -EAGAIN)
			break;
		if (expired || signal_pending(current)) {
			err = expired ? -ETIMEDOUT : -EINTR;
			break;
		}
		expired = !schedule_hrtimeout_range(deadline == KTIME_MAX ? NULL : &deadline,
						    current->timer_slack_ns, HRTIMER_MODE_ABS);
	}
	finish_wait(&client->collectors, &wait);
	return err;
}

/*
 * If there are @least completions, move to @taken as many as @args has room for.
 * -EAGAIN if there are not, and -EMSGSIZE if the first one's output does not fit.
 */
static int kpool_take_posted(struct kpool_client *client, const struct kpool_execute *args,
			     unsigned int least, struct list_head *taken)
{
	unsigned int count = 0;
	struct kpool_req *req;
	u64 used = 0;
	int err = 0;

	spin_lock(&client->post_lock);
	if (client->nr_completed < least) {
		spin_unlock(&client->post_lock);
		return -EAGAIN;
	}
	list_for_each_entry(req, &client->completed, post) {
		u32 len = req->job.output_len;

		if (count == args->max_completions || (len && used + len > args->output_size))
			break;
		used += ALIGN(len, KPOOL_OUTPUT_ALIGN);
		count++;
	}
	if (!count && client->nr_completed)
		err = -EMSGSIZE;
	list_cut_before(taken, &client->completed, &req->post);
	WRITE_ONCE(client->nr_completed, client->nr_completed - count);
	spin_unlock(&client->post_lock);
	return err;
}

/* Append @count completions to the program's, and count in @args those that arrived whole. */
static int kpool_write_completions(struct kpool_execute *args, const struct kpool_completion *from,
				   unsigned int count)
{
	u32 size = args->completion_size;
	size_t missed;

	if (unlikely(size != sizeof(*from))) {
		for (; count; count--, from++, args->collected++)
			if (kpool_put_element(args->completions, args->collected, size, from,
					      sizeof(*from)))
				return -EFAULT;
		return 0;
	}
	missed = copy_to_user(kpool_element(args->completions, args->collected, size), from,
			      count * sizeof(*from));
	args->collected += count - DIV_ROUND_UP(missed, sizeof(*from));
	return missed ? -EFAULT : 0;
}

/* Write out @taken, and count in @args those that arrived whole. */
static int kpool_deliver(struct kpool_execute *args, struct list_head *taken)
{
	struct kpool_completion chunk[KPOOL_COLLECT_CHUNK];
	u64 output = args->output;
	unsigned int count = 0;
	struct kpool_req *req;

	list_for_each_entry(req, taken, post) {
		u32 len = req->job.output_len;
		bool fault = len && copy_to_user(u64_to_user_ptr(output), req->payload, len);

		if (!fault)
			chunk[count++] = (struct kpool_completion){
				.cookie = req->cookie,
				.output = len ? output : 0,
				.output_len = len,
				.result = req->result,
			};
		output += ALIGN(len, KPOOL_OUTPUT_ALIGN);
		if (!fault && count < ARRAY_SIZE(chunk) && !list_is_last(&req->post, taken))
			continue;

		if (kpool_write_completions(args, chunk, count) || fault)
			return -EFAULT;
		count = 0;
	}
	return 0;
}

/* The first @delivered of @taken are done with. The others go back, in their order. */
static void kpool_settle_taken(struct kpool_client *client, struct list_head *taken,
			       unsigned int delivered)
{
	struct kpool_req *req = list_first_entry(taken, struct kpool_req, post);
	LIST_HEAD(surplus);
	LIST_HEAD(gone);

	spin_lock(&client->lock);
	for (; delivered; delivered--, req = list_next_entry(req, post))
		kpool_req_retire(req, &surplus);
	list_cut_before(&gone, taken, &req->post);

	if (unlikely(!list_empty(taken))) {
		unsigned int left = 0;

		list_for_each_entry(req, taken, post)
			left++;
		spin_lock(&client->post_lock);
		list_splice(taken, &client->completed);
		kpool_announce(client, left);
		spin_unlock(&client->post_lock);
	}
	spin_unlock(&client->lock);
	kpool_req_free_all(&surplus);
}

static ktime_t kpool_deadline(u64 timeout_ns)
{
	if (!timeout_ns || timeout_ns > KTIME_MAX)
		return KTIME_MAX;
	return ktime_add_safe(ktime_get(), timeout_ns);
}

int kpool_collect_batch(struct kpool_client *client, struct kpool_execute *args, bool nonblock)
{
	unsigned int least = args->submit_error ? 0 : args->min_completions;
	ktime_t deadline = kpool_deadline(args->timeout_ns);
	int err, wait_err = 0;
	LIST_HEAD(taken);

	/* Another thread may take what we waited for; then we wait again. */
	do {
		if (!kpool_has_completed(client, least))
			wait_err = nonblock ? kpool_check_completed(client, least) :
					      kpool_await_completed(client, least, deadline);
		err = kpool_take_posted(client, args, wait_err ? 0 : least, &taken);
	} while (err == -EAGAIN);

	if (!list_empty(&taken)) {
		err = kpool_deliver(args, &taken);
		kpool_settle_taken(client, &taken, args->collected);
	}
	if (err)
		return err;
	/* What it waited for may have come just after the signal or the timeout. */
	return args->collected < least ? wait_err : 0;
}
