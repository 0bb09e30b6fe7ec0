/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Operations: work that programs execute on a pool through /dev/kpool.
 * docs/operations.md teaches how to write one.
 */
#ifndef _LINUX_KPOOL_OP_H
#define _LINUX_KPOOL_OP_H

#include <linux/kpool.h>

struct file;

/* Beside the flags of <uapi/linux/kpool.h>: run writes every byte that it reports. */
#define KPOOL_OP_WRITES_OUTPUT	(1U << 31)

/**
 * struct kpool_job - one request, as its operation sees it
 * @pool: the pool that it was submitted to. Only run holds off its destroy: prepare
 *	and release may compare it, but must not use its kpool_data().
 * @file: with %KPOOL_OP_NEEDS_FILE, the submitter's file; else NULL. Its mode and
 *	kind are the operation's to check: see kpool_check_readable().
 * @input: a private copy of the input, aligned to 8
 * @output: room for the output, zeroed and aligned to 8. With
 *	%KPOOL_OP_WRITES_OUTPUT, it may instead hold what the same operation wrote
 *	earlier for the same open file and submitter.
 * @input_len: within the operation's range
 * @output_max: the size of @output, which may be less than the operation's most
 * @output_len: for run to set, up to @output_max; 0 at first
 * @data: the operation's own; NULL at first
 */
struct kpool_job {
	struct kpool *pool;
	struct file *file;
	const void *input;
	void *output;
	u32 input_len;
	u32 output_max;
	u32 output_len;
	void *data;
};

/**
 * struct kpool_op - an operation; each callback is in process context and may sleep
 * @name: unique, 1 to %KPOOL_OP_NAME_MAX of ``a-z0-9_-``
 * @summary: what it does, in under 80 characters
 * @flags: %KPOOL_OP_NEEDS_FILE and %KPOOL_OP_WRITES_OUTPUT, or 0
 * @min_input: the shortest input, in bytes
 * @max_input: the longest, up to %KPOOL_MAX_INPUT
 * @max_output: the most output, up to %KPOOL_MAX_OUTPUT
 * @prepare: optional; checks a job, in its submitter. A negative errno refuses it,
 *	and nothing more is called.
 * @run: does the work, with the submitter's credentials and memory cgroup: on a
 *	worker, or under %KPOOL_CALLER_RUNS in the submitter. Returns the
 *	completion's result. If that is negative, the output is dropped.
 * @release: optional; called once for each job that @prepare did not refuse,
 *	whether or not it ran, on any thread, before its completion is posted
 */
struct kpool_op {
	const char *name;
	const char *summary;
	unsigned int flags;
	u32 min_input;
	u32 max_input;
	u32 max_output;
	int (*prepare)(struct kpool_job *job);
	int (*run)(struct kpool_job *job);
	void (*release)(struct kpool_job *job);
};

int kpool_register_op(const struct kpool_op *op);
void kpool_unregister_op(const struct kpool_op *op);

int kpool_checkpoint(void);
int kpool_check_readable(struct file *file);

#endif /* _LINUX_KPOOL_OP_H */
