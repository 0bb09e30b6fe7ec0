#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# What an operator sees: kpoolctl's tables, the kernel log and the tracepoints.
# shellcheck source=checks.sh
. /kpool/data/checks.sh

# The output of a command, with each run of blanks as one space.
squeezed() {
	"$@" | sed 's/  */ /g; s/^ //; s/ $//'
}

# Active 2, queued 1, completed 3, rejected 4.
make_busy_pool() {
	succeeds kpoolctl create t.a --core 1 --max 2 --queue 1 --keep-alive 90s
	succeeds kpoolctl submit t.a nop --count 3 --wait
	gives 1 '*4 of 7*' kpoolctl submit t.a sleep 1h --count 7 --detach
	eventually running t.a 2
}

test_list_for_an_ordinary_user() {
	make_busy_pool
	succeeds modprobe kpool_owner
	like "$(squeezed as_nobody kpoolctl list)" 'NAME STATE CORE MAX QUEUE WORKERS ACTIVE QUEUED COMPLETED REJECTED BLOCKED
default running *
owner.stuck running 1 1 unbounded 1 1 1 0 0 0
owner.tunable running 2 2 8 0 0 0 0 0 0
t.a running 1 2 1 2 2 1 3 4 0'
	like "$(squeezed kpoolctl list -n -o name,OWNER,keep_alive_ms,eager)" 'default user*stuck driver 0s no*t.a user 90s no'
	like "$(squeezed kpoolctl list -o +policy)" 'NAME*BLOCKED POLICY*3 4 0 abort'
	like "$(squeezed as_nobody kpoolctl list --json)" \
		'{*"pools": [[]*"name": "owner.stuck",*"queue_capacity": 4294967295,*"name": "t.a",*"eager": false,*'
}

test_stat_has_all_of_sysfs() {
	make_busy_pool
	like "$(squeezed as_nobody kpoolctl stat t.a)" '*keep_alive_ms 90s *stall_ms 1m *active 2 *rejected 4 *run_p99 *'
	squeezed as_nobody kpoolctl stat t.a --json >json
	while read -r name value; do
		case $name in
		state | owner | policy | group | cpus | cgroup) value="\"$value\"" ;;
		eager | core_timeout | local) value=false ;;
		oldest_queued_ms) value='[0-9]*' ;;
		stall_ms) value=60000 ;;
		*_histogram) value='\[' ;;
		esac
		grep -qx "\"$name\": $value,\?" json || die "no $name $value in" "$(cat json)"
	done </sys/class/kpool/t.a/snapshot
	like "$(cat json)" "*$(values t.a latency/run_histogram | sed 's/ /, /g')*"
}

test_watch_shows_each_interval() {
	make_busy_pool
	succeeds modprobe kpool_owner
	like "$(squeezed as_nobody kpoolctl watch -i 10ms -c 2)" \
		'NAME WORKERS*RUN99 BLOCKED
default*owner.stuck 1 1 1 *t.a 2 2 1 *s 0 0 0 0 0 - - - - 0
default*t.a 2 2 1 *s 0 0 0 0 0 - - - - 0'

	is "$(kpoolctl watch t.a --json -i 10ms -c 2 | sed 's/"\(time\|interval_s\|oldest_queued_ms\)": [0-9.]*/\1/g' | uniq -c | xargs)" \
		'2 {time, interval_s, pools: [{name: t.a, pool_size: 2, active: 2, queued: 1, oldest_queued_ms, submitted_per_s: 0, done_per_s: 0, failed_per_s: 0, rejected_per_s: 0, discarded_per_s: 0, wait_p50_ns: null, wait_p99_ns: null, run_p50_ns: null, run_p99_ns: null, blocked: 0}]}'

	kpoolctl watch t.a -n -i 100ms >lines 2>errors &
	eventually test -s lines
	gives 1 '*saturated*' kpoolctl submit t.a nop
	eventually awk "\$6 > 0 && \$9 == \$6 { found = 1 } END { exit !found }" lines
	interrupt_longest t.a
	eventually awk "\$7 > 0 && \$8 == \$7 { found = 1 } END { exit !found }" lines
	eventually awk "\$14 ~ /s\$/ { found = 1 } END { exit !found }" lines
	succeeds kpoolctl destroy t.a --now
	wait $!
	like "$? $(cat errors)" '1 *no such pool*'
}

test_metrics() {
	make_busy_pool
	succeeds modprobe kpool_owner
	before=$(date +%s)
	as_nobody kpoolctl metrics >text
	stamp=$(sed -n 's/^kpool_metrics_timestamp_seconds //p' text)
	is $((before - 1 <= stamp && stamp <= $(date +%s))) 1
	while read -r line; do
		grep -qxF "$line" text || die "missing: $line"
	done <<-EOF
		kpool_info{pool="owner.stuck",owner="driver",policy="abort"} 1
		kpool_queue_capacity{pool="owner.stuck"} +Inf
		kpool_state{pool="t.a",state="running"} 1
		kpool_state{pool="t.a",state="stop"} 0
		kpool_keep_alive_seconds{pool="t.a"} 90
		kpool_active{pool="t.a"} 2
		kpool_rejected_total{pool="t.a"} 4
		kpool_run_seconds_bucket{pool="t.a",le="+Inf"} 3
		kpool_run_seconds_count{pool="t.a"} 3
	EOF
}

test_workers_and_interrupt() {
	succeeds kpoolctl create t.a --max 2 --prestart
	kpoolctl submit t.a sleep 1h 2>errors &
	eventually running t.a 1
	squeezed kpoolctl workers t.a >table
	like "$(cat table)" "PID STATE S TIME TASK SUBMITTER USER CGROUP COMMAND
* running ? *s sleep $! root / kpoolctl submit t.a sleep 1h*"
	like "$(squeezed kpoolctl workers t.a --json)" "*\"elapsed_ms\": [0-9]*\"submitter\": $!,*"
	eventually sh -c 'kpoolctl workers t.a | grep " idle "' >idle
	gives 1 '*is running no task' kpoolctl interrupt t.a "$(awk '{ print $1 }' idle)"
	gives 1 "*1 is no worker of pool 't.a'*" kpoolctl interrupt t.a 1
	gives 1 '*no permission*' as_nobody kpoolctl workers t.a
	interrupt_longest t.a
	wait $!
	like "$? $(cat errors)" '1 *1 of 1 request interrupted'
}

test_workers_names_a_submitter_that_is_gone() {
	group='/sys/fs/cgroup/a "tenant"' program=$(printf 'a-name-of-over-15-bytes\033\377')
	succeeds kpoolctl create t.a --max 1
	succeeds mkdir "$group"
	ln -s "$(command -v kpoolctl)" "$program"
	# shellcheck disable=SC2016 # the inner shell's own
	succeeds sh -c 'echo $$ >"$0/cgroup.procs" && exec unshare -pf "$@"' "$group" \
		/usr/bin/setpriv --reuid 65534 --inh-caps +dac_override --ambient-caps +dac_override \
		"./$program" submit t.a sleep 1h --count 2 --detach
	eventually rmdir "$group"
	eventually running t.a 1

	command='./a-name-of-over-15-bytes[?][?] submit t.a sleep 1h --count 2 --detach'
	like "$(squeezed kpoolctl workers -n t.a)" "* sleep [1-9]* nobody /a \"tenant\" $command"
	like "$(squeezed unshare -pf kpoolctl workers -n t.a)" "0 * sleep - nobody /a * $command"
	like "$(squeezed kpoolctl workers t.a --json | tr -d '\n')" \
		"*\"uid\": 65534,\"user\": \"nobody\",\"cgroup\": \"/a ?\"tenant?\"\",\"command\": \"$command\"*"
	succeeds kpoolctl set t.a --stall 1ms
	eventually has t.a stalls 1
	like "$(dmesg | tail -n 3)" '*in sleep for *uid 65534*a-name-of-over-15-bytes[?][?] submit*/a *tenant*'
}

test_cancel_clears_a_pool() {
	succeeds kpoolctl create t.a --max 1
	succeeds kpoolctl submit t.a sleep 1h --count 3 --detach
	eventually running t.a 1
	gives 0 '3 requests cancelled or interrupted' kpoolctl cancel t.a
	eventually has t.a active 0
	succeeds kpoolctl submit t.a nop
}

test_workers_names_a_drivers_function() {
	succeeds modprobe kpool_owner
	eventually running owner.stuck 1
	like "$(squeezed kpoolctl workers -n owner.stuck)" '* running ? *s wait_for_device [[]kpool_owner]'
	interrupt_longest owner.stuck
	eventually has owner.stuck failed 1
}

test_a_stall_is_logged_once() {
	make_busy_pool
	lines=$(dmesg | grep -c 'kpool: t.a: stalled')
	succeeds kpoolctl set t.a --stall 20ms
	eventually has t.a stalls 1
	like "$(dmesg | tail -n 5)" \
		'*kpool: t.a: stalled:*active 2, queued 1*worker * in sleep for *worker * in sleep for *'

	# Let the watchdog have many more turns.
	later=$(($(values t.a oldest_queued_ms) + 500))
	eventually awk "{ exit \$1 < $later }" /sys/class/kpool/t.a/stats/oldest_queued_ms
	is "$(values t.a stalls) $(dmesg | grep -c 'kpool: t.a: stalled')" "1 $((lines + 1))"

	# Progress, and then another stall, is news.
	interrupt_longest t.a
	eventually has t.a queued 0
	succeeds kpoolctl submit t.a nop --detach
	eventually has t.a stalls 2
}

test_tracepoints() {
	trace=/sys/kernel/tracing/instances/kpool-test
	succeeds mkdir $trace
	trap 'rmdir $trace' EXIT
	echo global >$trace/trace_clock
	echo 'pool == "t.a"' >$trace/events/kpool/filter
	echo 1 >$trace/events/kpool/enable

	succeeds kpoolctl create t.a --max 1 --queue 0
	succeeds kpoolctl submit default nop
	succeeds kpoolctl submit t.a nop
	succeeds kpoolctl submit t.a sleep 1h --detach
	eventually sh -c "[ \$(grep -c ' kpool_start:' $trace/trace) = 2 ]"
	gives 1 '*saturated*' kpoolctl submit t.a nop
	succeeds kpoolctl destroy t.a --now

	like "$(sed -n 's/^[^#].*: kpool_//p' $trace/trace | sed 's/ task=[^ ]* run=kpool_[a-z_]* .kpool.//')" \
		'submit: pool=t.a
worker_start: pool=t.a threads=1
start: pool=t.a
end: pool=t.a result=0
submit: pool=t.a
start: pool=t.a
reject: pool=t.a error=-11
state: pool=t.a state=*stop
end: pool=t.a result=-4
worker_exit: pool=t.a threads=?
state: pool=t.a state=tidying
state: pool=t.a state=terminated'
}

run_tests
