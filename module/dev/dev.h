/* SPDX-License-Identifier: GPL-2.0 */
/* /dev/kpool, as main.c sees it. */
#ifndef KPOOL_DEV_H
#define KPOOL_DEV_H

struct kpool;

#ifdef CONFIG_KPOOL_DEV
int kpool_dev_init(void);
void kpool_dev_exit(void);
/* Cancel and interrupt all that programs have on @pool, which is shut down. */
void kpool_dev_evict(struct kpool *pool);
#else
static inline int kpool_dev_init(void) { return 0; }
static inline void kpool_dev_exit(void) { }
static inline void kpool_dev_evict(struct kpool *pool) { }
#endif

#endif /* KPOOL_DEV_H */
