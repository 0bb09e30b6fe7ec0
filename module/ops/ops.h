/* SPDX-License-Identifier: GPL-2.0 */
/* The built-in operations. They use the public headers alone. */
#ifndef KPOOL_OPS_H
#define KPOOL_OPS_H

#ifdef CONFIG_KPOOL_OPS
extern const struct kpool_op kpool_op_nop, kpool_op_sleep, kpool_op_spin, kpool_op_hash;

int kpool_ops_init(void);
void kpool_ops_exit(void);
#else
static inline int kpool_ops_init(void) { return 0; }
static inline void kpool_ops_exit(void) { }
#endif

#endif /* KPOOL_OPS_H */
