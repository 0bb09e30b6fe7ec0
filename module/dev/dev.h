/* SPDX-License-Identifier: GPL-2.0 */
/* /dev/kpool, as main.c sees it. */
#ifndef KPOOL_DEV_H
#define KPOOL_DEV_H

struct kpool;

#ifdef CONFIG_KPOOL_DEV
int kpool_dev_init(struct kpool *default_pool);
void kpool_dev_exit(void);
#else
static inline int kpool_dev_init(struct kpool *default_pool) { return 0; }
static inline void kpool_dev_exit(void) { }
#endif

#endif /* KPOOL_DEV_H */
