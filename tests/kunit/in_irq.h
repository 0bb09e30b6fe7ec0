/* SPDX-License-Identifier: GPL-2.0 */
/* An action in an IRQ: a hard one, but with PREEMPT_RT its thread. */
#ifndef KPOOL_KUNIT_IN_IRQ_H
#define KPOOL_KUNIT_IN_IRQ_H

#include <linux/irq_work.h>

#include "fixture.h"

struct irq_call {
	struct irq_work work;
	struct call call;
};

static inline void irq_call_main(struct irq_work *work)
{
	struct call *call = &container_of(work, struct irq_call, work)->call;

	call->result = call->action(call->probe);
}

static inline int result_in_irq(action_t action, struct probe *probe)
{
	struct irq_call irq = {
		.work = IRQ_WORK_INIT(irq_call_main),
		.call = { .action = action, .probe = probe },
	};

	irq_work_queue(&irq.work);
	irq_work_sync(&irq.work);
	return irq.call.result;
}

#endif /* KPOOL_KUNIT_IN_IRQ_H */
