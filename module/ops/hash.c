// SPDX-License-Identifier: GPL-2.0
/* hash: the digest of a range of a file. */

#include <crypto/hash.h>
#include <linux/capability.h>
#include <linux/fs.h>
#include <linux/kpool_op.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/string.h>
#include <linux/user_namespace.h>

#include "ops.h"

/* Read at once: the most that the page allocator does not count as costly. */
#define KPOOL_HASH_CHUNK	SZ_32K

/*
 * The crypto API takes a name for an order: it loads the module of one that it does
 * not know, and builds an instance for "template(name)". The second is never allowed,
 * and the first only to a submitter who could load that module anyway.
 */
static struct crypto_shash *kpool_hash_alloc(const char *name, size_t size)
{
	bool may_load = ns_capable_noaudit(&init_user_ns, CAP_SYS_MODULE);
	struct crypto_shash *tfm;

	if (!memchr(name, 0, size))
		return ERR_PTR(-EINVAL);
	if (!name[0] || name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_-")])
		return ERR_PTR(-ENOPKG);

	tfm = crypto_alloc_shash(name, 0, may_load ? 0 : CRYPTO_NOLOAD);
	if (IS_ERR(tfm))
		return PTR_ERR(tfm) == -ENOENT ? ERR_PTR(-ENOPKG) : tfm;
	if (crypto_shash_get_flags(tfm) & CRYPTO_TFM_NEED_KEY) {
		crypto_free_shash(tfm);
		return ERR_PTR(-ENOPKG);
	}
	return tfm;
}

static int kpool_hash_prepare(struct kpool_job *job)
{
	const struct kpool_hash_input *input = job->input;
	struct crypto_shash *tfm;
	int err;

	if (input->offset > LLONG_MAX)
		return -EINVAL;
	err = kpool_check_readable(job->file);
	if (err)
		return err;

	tfm = kpool_hash_alloc(input->algorithm, sizeof(input->algorithm));
	if (IS_ERR(tfm))
		return PTR_ERR(tfm);
	if (crypto_shash_digestsize(tfm) > job->output_max) {
		crypto_free_shash(tfm);
		return -EMSGSIZE;
	}
	job->data = tfm;
	return 0;
}

static int kpool_hash_range(struct kpool_job *job, struct shash_desc *desc, void *buffer,
			    size_t size)
{
	const struct kpool_hash_input *input = job->input;
	u64 left = min_t(u64, input->length, LLONG_MAX - input->offset);
	loff_t pos = input->offset;

	while (left) {
		ssize_t got = kernel_read(job->file, buffer, min_t(u64, left, size), &pos);
		/* First: an interrupt can make a read short, or fail with any error. */
		int err = kpool_checkpoint();

		if (err || got <= 0)
			return err ?: got;
		err = crypto_shash_update(desc, buffer, got);
		if (err)
			return err;
		left -= got;
	}
	return 0;
}

static int kpool_hash_run(struct kpool_job *job)
{
	/* Only a hint, which spares a small file the clearing of a large buffer. */
	loff_t hint = i_size_read(job->file->f_mapping->host);
	size_t size = clamp_t(loff_t, hint, SZ_4K, KPOOL_HASH_CHUNK);
	struct crypto_shash *tfm = job->data;
	SHASH_DESC_ON_STACK(desc, tfm);
	void *buffer;
	int err;

	buffer = kvmalloc(size, GFP_KERNEL_ACCOUNT);
	if (!buffer)
		return kpool_checkpoint() ?: -ENOMEM;

	desc->tfm = tfm;
	err = crypto_shash_init(desc) ?:
	      kpool_hash_range(job, desc, buffer, size) ?:
	      crypto_shash_final(desc, job->output);
	job->output_len = crypto_shash_digestsize(tfm);
	shash_desc_zero(desc);
	kvfree(buffer);
	return err;
}

static void kpool_hash_release(struct kpool_job *job)
{
	crypto_free_shash(job->data);
}

const struct kpool_op kpool_op_hash = {
	.name = "hash",
	.summary = "the digest of a range of a file",
	.flags = KPOOL_OP_NEEDS_FILE,
	.min_input = sizeof(struct kpool_hash_input),
	.max_input = sizeof(struct kpool_hash_input),
	.max_output = KPOOL_HASH_MAX_DIGEST,
	.prepare = kpool_hash_prepare,
	.run = kpool_hash_run,
	.release = kpool_hash_release,
};
