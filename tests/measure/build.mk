# SPDX-License-Identifier: GPL-2.0
# The tests of the tests.

.PHONY: coverage planted-bugs barriers

HOST_TESTS += tests/measure/models

# One boot serves as the suites' run without preemption too.
coverage: python
	rm -f $$(find build/debug-gcov -name '*.gcda' 2>/dev/null)
	tests/run --kernel debug --append preempt=none --gcov
	tests/measure/coverage

planted-bugs: python
	tests/measure/plant $(ONLY)

barriers: python
	tests/measure/models
	tests/measure/weaken $(ONLY)
