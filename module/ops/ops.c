// SPDX-License-Identifier: GPL-2.0
/* Registering the built-in operations. */

#include <linux/kernel.h>
#include <linux/kpool_op.h>

#include "ops.h"

/* They are the first to register, and so get the ids that the ABI promises. */
static const struct kpool_op *const kpool_builtin_ops[] = {
	[KPOOL_OP_NOP - 1] = &kpool_op_nop,
	[KPOOL_OP_SLEEP - 1] = &kpool_op_sleep,
	[KPOOL_OP_SPIN - 1] = &kpool_op_spin,
	[KPOOL_OP_HASH - 1] = &kpool_op_hash,
};

static void kpool_unregister_first(unsigned int count)
{
	while (count--)
		kpool_unregister_op(kpool_builtin_ops[count]);
}

int kpool_ops_init(void)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(kpool_builtin_ops); i++) {
		int err = kpool_register_op(kpool_builtin_ops[i]);

		if (err) {
			kpool_unregister_first(i);
			return err;
		}
	}
	return 0;
}

void kpool_ops_exit(void)
{
	kpool_unregister_first(ARRAY_SIZE(kpool_builtin_ops));
}
