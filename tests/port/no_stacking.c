// SPDX-License-Identifier: GPL-2.0
/*
 * The device mapper links against these for its request-based targets, and a
 * kernel that is configured without it leaves them out. dm-crypt is bio-based.
 */
#include <linux/blk-mq.h>

int blk_rq_prep_clone(struct request *clone, struct request *original, struct bio_set *set,
		      gfp_t gfp, int (*construct)(struct bio *, struct bio *, void *), void *data)
{
	return -EOPNOTSUPP;
}

void blk_rq_unprep_clone(struct request *clone)
{
}

blk_status_t blk_insert_cloned_request(struct request *clone)
{
	return BLK_STS_NOTSUPP;
}
