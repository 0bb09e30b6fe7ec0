// SPDX-License-Identifier: GPL-2.0
/* One open file's life: each request that was taken must complete once, and rightly. */

#include <poll.h>

#include "partner.h"

#define MAX_REQUESTS	256
#define MAX_BATCH	16
#define MAX_ECHO	512

struct session {
	int fd, file;
	unsigned int echo_op;
	unsigned int taken, awaited;
	bool closed;		/* its pool has shut down */
	/* By cookie. */
	struct kpool_request requests[MAX_REQUESTS];
	uint64_t ns[MAX_REQUESTS];
	bool pending[MAX_REQUESTS];
};

static const struct kpool_hash_input whole_file = {
	.length = KPOOL_HASH_TO_END,
	.algorithm = "sha256",
};

/* Of "abc", from FIPS 180-2. */
static const char abc_digest[] =
	"\xba\x78\x16\xbf\x8f\x01\xcf\xea\x41\x41\x40\xde\x5d\xae\x22\x23"
	"\xb0\x03\x61\xa3\x96\x17\x7a\x9c\xb4\x10\xff\x61\xf2\x00\x15\xad";

static unsigned char noise[MAX_ECHO + MAX_REQUESTS];

static void make_request(struct session *s, unsigned int cookie)
{
	struct kpool_request *request = &s->requests[cookie];
	unsigned int kind = below(8);

	s->ns[cookie] = below(kind ? 100000 : 3000000);
	if (kind == 0)
		kpool_prep_sleep(request, cookie, &s->ns[cookie]);
	else if (kind == 1)
		kpool_prep_spin(request, cookie, &s->ns[cookie]);
	else if (kind == 2)
		kpool_prep_hash(request, cookie, s->file, &whole_file);
	else if (kind < 6 && s->echo_op)
		kpool_prep(request, cookie, s->echo_op, noise + cookie, below(MAX_ECHO), MAX_ECHO);
	else
		kpool_prep_nop(request, cookie);
	if (one_in(16))
		request->flags |= KPOOL_REQUEST_DETACHED;
	kpool_set_priority(request, one_in(2) ? KPOOL_NORMAL : one_in(2) ? KPOOL_LOW : KPOOL_HIGH);
	/* Some sleeps end just as their time is up. */
	request->time_limit_ms = one_in(3);
	if (!kind && one_in(2))
		s->ns[cookie] = 900000 + below(110000);
}

static void check_completion(struct session *s, const struct kpool_completion *c)
{
	const unsigned char *output = kpool_output(c);
	const struct kpool_request *request;
	unsigned int i;

	check(c->cookie < s->taken && s->pending[c->cookie], "a completion for no request");
	request = &s->requests[c->cookie];
	s->pending[c->cookie] = false;
	s->awaited--;
	shared->completed++;

	if (c->result) {
		shared->timeouts += c->result == -ETIMEDOUT;
		check(c->result == -ECANCELED || c->result == -ENOBUFS || c->result == -EINTR ||
		      (c->result == -ETIMEDOUT && request->time_limit_ms),
		      "operation %u gave %d", request->op, c->result);
		check(!c->output_len, "output from a request that failed");
	} else if (request->op == KPOOL_OP_HASH) {
		check(c->output_len == 32 && !memcmp(output, abc_digest, 32), "a wrong digest");
	} else if (request->op > KPOOL_OP_HASH) {
		check(c->output_len == request->input_len, "output of a wrong length");
		for (i = 0; i < c->output_len; i++)
			check((output[i] ^ noise[c->cookie + i]) == 0xff, "wrong output");
	}
}

static void check_errors(struct session *s, const struct kpool_batch *batch)
{
	int submit = -batch->submit_error, collect = -batch->collect_error;

	/* ECANCELED: the pool is being drained. ENOENT: the operation has left. */
	check(!submit || submit == EAGAIN || submit == EINTR || submit == ESHUTDOWN ||
	      submit == ECANCELED || submit == ENOENT, "submit: %s", strerror(submit));
	check(submit || batch->submitted == batch->nr_requests, "a batch stopped for no reason");
	check(!collect || collect == EAGAIN || collect == EINTR || collect == ETIMEDOUT ||
	      collect == ESHUTDOWN, "collect: %s", strerror(collect));
	check(collect != ESHUTDOWN || !s->awaited, "%u requests were lost", s->awaited);
	if (submit == ENOENT)
		s->echo_op = 0;
	if (submit == ESHUTDOWN)
		s->closed = true;
}

static void exchange(struct session *s, unsigned int count, unsigned int wait_for)
{
	struct kpool_completion completions[MAX_BATCH];
	uint64_t output[MAX_BATCH * MAX_ECHO / 8];
	struct kpool_batch batch = {
		.requests = &s->requests[s->taken],
		.nr_requests = count,
		.flags = one_in(2) ? 0 : one_in(2) ? KPOOL_EXECUTE_TRY : KPOOL_EXECUTE_WAIT,
		.completions = completions,
		.min_completions = wait_for < MAX_BATCH ? wait_for : MAX_BATCH,
		.max_completions = MAX_BATCH,
		.output = output,
		.output_size = sizeof(output),
		.timeout_ns = one_in(4) ? 1 + below(1000000) : 0,
	};
	unsigned int i;

	for (i = 0; i < count; i++)
		make_request(s, s->taken + i);
	kpool_exchange(s->fd, &batch);

	for (i = 0; i < batch.submitted; i++, s->taken++) {
		s->pending[s->taken] = !(s->requests[s->taken].flags & KPOOL_REQUEST_DETACHED);
		s->awaited += s->pending[s->taken];
	}
	shared->taken += batch.submitted;
	for (i = 0; i < batch.collected; i++)
		check_completion(s, &completions[i]);
	check_errors(s, &batch);
}

static void await_event(struct session *s, short events)
{
	struct pollfd poller = { .fd = s->fd, .events = events };

	if (poll(&poller, 1, -1) < 0)
		check(errno == EINTR, "poll: %m");
	check(!(poller.revents & POLLERR), "POLLERR");
}

static void work(struct session *s)
{
	unsigned int steps = below(32);
	int count;

	while (steps-- && !s->closed && s->taken + MAX_BATCH <= MAX_REQUESTS) {
		if (one_in(8))
			await_event(s, POLLOUT);
		exchange(s, 1 + below(one_in(2) ? 2 : MAX_BATCH), below(s->awaited + 1) / 2);
		if (!one_in(4) || !s->taken)
			continue;
		count = one_in(4) ? kpool_cancel_all(s->fd) :
			kpool_cancel_cookie(s->fd, s->taken - 1);
		check(count >= 0, "cancel: %s", strerror(-count));
		shared->cancels += count;
	}
}

void client_session(void)
{
	struct session s = { .fd = kpool_open(some_pool(), one_in(4) ? O_NONBLOCK : 0) };
	struct kpool_op_info op;
	unsigned int i;

	if (s.fd == -ENOENT || s.fd == -EACCES)
		return;
	check(s.fd >= 0, "open: %s", strerror(-s.fd));
	s.file = open(HASHED_FILE, O_RDONLY);
	check(s.file >= 0, HASHED_FILE ": %m");
	if (!kpool_op_find(s.fd, "torture", &op))
		s.echo_op = op.id;
	for (i = 0; i < sizeof(noise); i++)
		noise[i] = random();

	work(&s);
	close(s.file);
	/* Or close with requests in flight. */
	if (!one_in(4)) {
		while (s.awaited) {
			await_event(&s, POLLIN);
			exchange(&s, 0, s.awaited);
		}
		exchange(&s, 0, 0);
	}
	close(s.fd);
}
