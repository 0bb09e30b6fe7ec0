// SPDX-License-Identifier: MIT
/* Attaching to a pool, and having it execute operations. */
#include <fcntl.h>
#include <unistd.h>

#include "internal.h"

/* A size beyond 32 bits must not wrap round to one that looks valid. */
static uint32_t saturate(uint64_t size)
{
	return size < UINT32_MAX ? size : UINT32_MAX;
}

int kpool_open(const char *pool, int flags)
{
	struct kpool_attach attach = { .size = sizeof(attach) };
	int fd, err;

	if (flags & ~(O_NONBLOCK | O_CLOEXEC))
		return -EINVAL;
	fd = open(KPOOL_DEVICE, O_RDWR | O_CLOEXEC | flags);
	if (fd < 0)
		return errno == ENOENT ? -ENODEV : -errno;
	if (!pool)
		return fd;

	set_name(attach.name, pool);
	err = call(fd, KPOOL_IOC_ATTACH, &attach);
	if (err)
		close(fd);
	return err ?: fd;
}

static int get_op(int fd, const char *name, unsigned int flags, struct kpool_op_info *info)
{
	struct kpool_op_info found = { .size = sizeof(found), .flags = flags };
	int err;

	set_name(found.name, name);
	err = call(fd, KPOOL_IOC_GET_OP, &found);
	if (!err)
		*info = found;
	return err;
}

int kpool_op_find(int fd, const char *name, struct kpool_op_info *info)
{
	return get_op(fd, name, 0, info);
}

int kpool_op_next(int fd, struct kpool_op_info *info)
{
	return get_op(fd, info->name, KPOOL_GET_NEXT, info);
}

void kpool_prep(struct kpool_request *request, uint64_t cookie, uint32_t op, const void *input,
		size_t input_len, size_t output_max)
{
	*request = (struct kpool_request){
		.cookie = cookie,
		.op = op,
		.input = (uintptr_t)input,
		.input_len = saturate(input_len),
		.output_max = saturate(output_max),
		.fd = -1,
	};
}

void kpool_prep_nop(struct kpool_request *request, uint64_t cookie)
{
	kpool_prep(request, cookie, KPOOL_OP_NOP, NULL, 0, 0);
}

void kpool_prep_sleep(struct kpool_request *request, uint64_t cookie, const uint64_t *ns)
{
	kpool_prep(request, cookie, KPOOL_OP_SLEEP, ns, sizeof(*ns), 0);
}

void kpool_prep_spin(struct kpool_request *request, uint64_t cookie, const uint64_t *ns)
{
	kpool_prep(request, cookie, KPOOL_OP_SPIN, ns, sizeof(*ns), 0);
}

void kpool_prep_hash(struct kpool_request *request, uint64_t cookie, int file,
		     const struct kpool_hash_input *input)
{
	kpool_prep(request, cookie, KPOOL_OP_HASH, input, sizeof(*input), KPOOL_HASH_MAX_DIGEST);
	request->fd = file;
}

int kpool_exchange(int fd, struct kpool_batch *batch)
{
	struct kpool_execute execute = {
		.size = sizeof(execute),
		.flags = batch->flags,
		.requests = (uintptr_t)batch->requests,
		.request_size = sizeof(*batch->requests),
		.nr_requests = batch->nr_requests,
		.completions = (uintptr_t)batch->completions,
		.completion_size = sizeof(*batch->completions),
		.min_completions = batch->min_completions,
		.max_completions = batch->max_completions,
		.output = (uintptr_t)batch->output,
		.output_size = saturate(batch->output_size),
		.timeout_ns = batch->timeout_ns,
	};
	int err = call(fd, KPOOL_IOC_EXECUTE, &execute);

	batch->submitted = execute.submitted;
	batch->submit_error = execute.submit_error;
	batch->collected = execute.collected;
	batch->collect_error = execute.collect_error;
	/* A call that is refused as a whole writes nothing back. */
	if (err && !batch->submit_error && !batch->collect_error)
		*(batch->nr_requests ? &batch->submit_error : &batch->collect_error) = err;
	return err;
}

int kpool_submit(int fd, const struct kpool_request *requests, unsigned int count,
		 unsigned int flags, int *stop)
{
	struct kpool_batch batch = { .requests = requests, .nr_requests = count, .flags = flags };
	int err = kpool_exchange(fd, &batch);

	if (stop)
		*stop = err ?: batch.submit_error;
	return err ?: (int)batch.submitted;
}

int kpool_collect(int fd, struct kpool_completion *completions, unsigned int min, unsigned int max,
		  void *output, size_t output_size)
{
	struct kpool_batch batch = {
		.completions = completions,
		.min_completions = min,
		.max_completions = max,
		.output = output,
		.output_size = output_size,
	};

	return kpool_exchange(fd, &batch) ?: (int)batch.collected;
}

static int cancel(int fd, uint64_t cookie, unsigned int flags)
{
	struct kpool_cancel cancel = { .size = sizeof(cancel), .flags = flags, .cookie = cookie };

	return call(fd, KPOOL_IOC_CANCEL, &cancel) ?: (int)(cancel.cancelled + cancel.interrupted);
}

int kpool_cancel_cookie(int fd, uint64_t cookie)
{
	return cancel(fd, cookie, 0);
}

int kpool_cancel_all(int fd)
{
	return cancel(fd, 0, KPOOL_CANCEL_ALL);
}
