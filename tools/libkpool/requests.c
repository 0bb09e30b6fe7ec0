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

int kpool_op_get_sized(int fd, const char *name, unsigned int flags, struct kpool_op_info *info,
		       size_t size)
{
	return look_up(fd, KPOOL_IOC_GET_OP, name, sizeof(info->name), flags, info, size);
}

void kpool_prep_sized(struct kpool_request *request, size_t size, uint64_t cookie, uint32_t op,
		      const void *input, size_t input_len, size_t output_max)
{
	memset(request, 0, size);
	request->cookie = cookie;
	request->op = op;
	request->input = (uintptr_t)input;
	request->input_len = saturate(input_len);
	request->output_max = saturate(output_max);
	request->fd = -1;
}

int kpool_exchange_sized(int fd, struct kpool_batch *batch, size_t request_size,
			 size_t completion_size)
{
	struct kpool_execute execute = {
		.size = sizeof(execute),
		.flags = batch->flags,
		.requests = (uintptr_t)batch->requests,
		.request_size = request_size,
		.nr_requests = batch->nr_requests,
		.completions = (uintptr_t)batch->completions,
		.completion_size = completion_size,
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

int kpool_submit_sized(int fd, const struct kpool_request *requests, size_t size,
		       unsigned int count, unsigned int flags, int *stop)
{
	struct kpool_batch batch = { .requests = requests, .nr_requests = count, .flags = flags };
	int err = kpool_exchange_sized(fd, &batch, size, 0);

	if (stop)
		*stop = err ?: batch.submit_error;
	return err ?: (int)batch.submitted;
}

int kpool_collect_sized(int fd, struct kpool_completion *completions, size_t size, unsigned int min,
			unsigned int max, void *output, size_t output_size)
{
	struct kpool_batch batch = {
		.completions = completions,
		.min_completions = min,
		.max_completions = max,
		.output = output,
		.output_size = output_size,
	};

	return kpool_exchange_sized(fd, &batch, 0, size) ?: (int)batch.collected;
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
