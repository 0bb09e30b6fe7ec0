/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A fault that a plain task shows may hide in another policy or another kind of
 * task. A test that is listed with VARIANT_CASE() runs once for each of them.
 */
#ifndef KPOOL_KUNIT_VARIANTS_H
#define KPOOL_KUNIT_VARIANTS_H

#include "fixture.h"

enum task_kind { PLAIN_TASK, FUTURE, DELAYED_TASK, GROUP_MEMBER };

struct variant {
	const char *name;
	enum task_kind kind;
	enum kpool_policy policy;
};

#define NR_POLICIES 5
extern const struct variant variants[NR_POLICIES + GROUP_MEMBER];

/* Once in a file that has such cases. */
#define VARIANT_PARAMS()	KUNIT_ARRAY_PARAM_DESC(variant, variants, name)
#define VARIANT_CASE(function)	KUNIT_CASE_PARAM(function, variant_gen_params)

static inline const struct variant *variant_of(struct kunit *test)
{
	return test->param_value;
}

#define VARIANT_POOL(test, core, max, queue, ...) \
	POOL(test, core, max, queue, .policy = variant_of(test)->policy, __VA_ARGS__)

/* Not submitted. A member has a group to itself, in its @data. */
struct probe *probe_of_kind(struct kunit *test, struct kpool *pool, enum task_kind kind);

static inline struct probe *variant_probe(struct kunit *test, struct kpool *pool)
{
	return probe_of_kind(test, pool, variant_of(test)->kind);
}

/* Actions on a target of any kind: submit it, to run at once; its result, or the wait's error. */
int submit_any(struct probe *probe);
int outcome_of_any(struct probe *probe);
int submit_and_wait(struct probe *probe);

/* Further actions: on the target; on the probe itself, until the test is over; and a short nap. */
int execute_unkillably(struct probe *probe);
int disable_and_wait(struct probe *probe);
int submit_itself(struct probe *probe);
int take_a_while(struct probe *probe);

/* A variant_probe() that has been accepted. */
struct probe *variant_submitted(struct kunit *test, struct kpool *pool);

/* Start a series, at a fixed rate or with a fixed delay. Its first run is due at once. */
void start_series(struct probe *probe, bool fixed_rate, ktime_t period);

#endif /* KPOOL_KUNIT_VARIANTS_H */
