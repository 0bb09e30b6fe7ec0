/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A real-time thread that takes a CPU. Workers that are real-time too, at a lower priority, get
 * none of the time that the scheduler keeps for ordinary threads.
 */
#ifndef KPOOL_KUNIT_TAKEN_H
#define KPOOL_KUNIT_TAKEN_H

#include "fixture.h"

#define TAKEN_CPU	1
#define FREE_CPU	2

/* Move the calling thread there, at this real-time priority. */
int go_to_taken_cpu(int priority);
/* An action: the same with the probe's result as priority, and spin there while it is held. */
int spin_while_held(struct probe *probe);
/* That on a thread of its own, from which the test moves away; and its end. */
struct call *take_cpu(struct kunit *test, int priority);
void give_cpu_back(struct call *call);

#endif /* KPOOL_KUNIT_TAKEN_H */
