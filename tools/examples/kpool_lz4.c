// SPDX-License-Identifier: GPL-2.0
/*
 * An operation for programs: "lz4" compresses its input into one LZ4 block, or fails
 * with -ENOSPC if that exceeds the room for output. The compressor needs a workspace,
 * so the module has a pool of its own, whose workers each keep one. lz4pipe.c uses it.
 */

#include <linux/cpumask.h>
#include <linux/kpool_op.h>
#include <linux/lz4.h>
#include <linux/module.h>
#include <linux/sizes.h>
#include <linux/slab.h>

/* Short enough that a run need not look out for interrupts. */
#define LZ4_OP_MAX_INPUT SZ_64K

static struct kpool *lz4_pool;

static int lz4_worker_start(struct kpool *pool, void **workspace)
{
	*workspace = kvmalloc(LZ4_MEM_COMPRESS, GFP_KERNEL);
	return *workspace ? 0 : -ENOMEM;
}

static void lz4_worker_exit(struct kpool *pool, void *workspace)
{
	kvfree(workspace);
}

static int lz4_prepare(struct kpool_job *job)
{
	/* The workers of another pool have no workspace. */
	return job->pool == lz4_pool ? 0 : -EXDEV;
}

static int lz4_run(struct kpool_job *job)
{
	job->output_len = LZ4_compress_default(job->input, job->output, job->input_len,
					       job->output_max, kpool_worker_context(job->pool));
	return job->output_len ? 0 : -ENOSPC;
}

static const struct kpool_op lz4_op = {
	.name = "lz4",
	.summary = "compress the input into one LZ4 block, on the pool lz4",
	.flags = KPOOL_OP_WRITES_OUTPUT,
	.min_input = 1,
	.max_input = LZ4_OP_MAX_INPUT,
	.max_output = LZ4_COMPRESSBOUND(LZ4_OP_MAX_INPUT),
	.prepare = lz4_prepare,
	.run = lz4_run,
};

static int __init lz4_op_init(void)
{
	const struct kpool_hooks hooks = {
		.worker_start = lz4_worker_start,
		.worker_exit = lz4_worker_exit,
	};
	/* Never KPOOL_CALLER_RUNS: a submitter has no workspace either. */
	const struct kpool_config config = KPOOL_FIXED(num_online_cpus(), 16,
		.policy = KPOOL_BLOCK,
		.keep_alive_ms = 10000,
		.flags = KPOOL_USER_SUBMIT | KPOOL_TUNABLE | KPOOL_CORE_TIMEOUT | KPOOL_FREEZABLE,
		.hooks = &hooks);
	int err;

	lz4_pool = kpool_create(&config, "lz4");
	if (IS_ERR(lz4_pool))
		return PTR_ERR(lz4_pool);
	err = kpool_register_op(&lz4_op);
	if (err)
		kpool_destroy(lz4_pool);
	return err;
}
module_init(lz4_op_init);

static void __exit lz4_op_exit(void)
{
	kpool_unregister_op(&lz4_op);
	kpool_destroy(lz4_pool);
}
module_exit(lz4_op_exit);

MODULE_DESCRIPTION("kpool example: LZ4 compression as an operation");
MODULE_LICENSE("GPL");
