#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# kpoolctl's commands that make, change and end pools, and submit to them.
# shellcheck source=checks.sh
. /kpool/data/checks.sh

settings() {
	values "$1" core_size max_size queue_capacity keep_alive_ms policy eager core_timeout stall_ms
}

test_create_defaults() {
	cpus=$(nproc)
	gives 0 '' kpoolctl create t.a
	is "$(settings t.a)" "$cpus $cpus 1024 60000 abort 0 0 0"
	succeeds kpoolctl create t.b --max 7
	succeeds kpoolctl create t.c --core 9
	is "$(values t.b core_size) $(values t.c max_size)" "7 9"
	gives 1 "*'t.a'*exists already*kpoolctl set*" kpoolctl create t.a
}

test_create_and_set_every_setting() {
	succeeds kpoolctl create t.a --core 2 --max 5 --queue 3 --keep-alive 1.5s \
		--policy Caller-RUNS --eager --core-timeout --stall 2m --no-poll
	is "$(settings t.a)" "2 5 3 1500 caller_runs 1 1 120000"
	succeeds kpoolctl set t.a --core 8 --max 9 --no-eager
	is "$(settings t.a)" "8 9 3 1500 caller_runs 0 1 120000"
	succeeds kpoolctl set t.a --queue 0 --keep-alive forever --policy discard_oldest \
		--no-core-timeout --stall never
	is "$(settings t.a)" "8 9 0 4294967295 discard_oldest 0 0 4294967295"
}

test_bad_value_changes_nothing() {
	succeeds kpoolctl create t.a --core 2 --max 4 --core-timeout
	before=$(settings t.a)
	gives 2 '*--max must be*1 to 4096*' kpoolctl set t.a --queue 1 --max 4097
	gives 2 '*--keep-alive*ambiguous*90s*' kpoolctl set t.a --queue 1 --keep-alive 90
	gives 2 '*core_size must be 0 to max_size*keeps --core 2 --max 4 --keep-alive 1m --core-timeout' \
		kpoolctl set t.a --queue 1 --core 5
	gives 2 '*keep_alive_ms must be above 0*' kpoolctl set t.a --queue 1 --keep-alive 0s
	is "$(settings t.a)" "$before"
	gives 2 '*--core must be from 0 to --max (4)*' kpoolctl create t.b --core 5 --max 4
	[ ! -e /sys/class/kpool/t.b ]
}

test_max_alone_keeps_a_fixed_pool_fixed() {
	succeeds kpoolctl create t.a --max 3
	succeeds kpoolctl set t.a --max 7
	succeeds kpoolctl submit t.a sleep 1h --count 8 --detach
	is "$(values t.a core_size max_size active queued)" "7 7 7 1"
	succeeds kpoolctl set t.a --max 2
	is "$(values t.a core_size max_size)" "2 2"
	succeeds kpoolctl set t.a --core 2 --max 5
	succeeds kpoolctl set t.a --max 9
	is "$(values t.a core_size max_size)" "2 9"
}

test_a_local_pool() {
	succeeds kpoolctl create t.a --local --max 2 --queue 3
	gives 1 '*2 of 7 requests rejected*' kpoolctl submit t.a sleep 1h --count 7 --detach
	succeeds kpoolctl set t.a --queue 4
	is "$(values t.a local active queued)" "1 2 3"
	like "$(kpoolctl list -n -o name,local | xargs)" 'default no t.a yes'
	gives 2 "*unknown option '--local'*" kpoolctl set t.a --local
	succeeds kpoolctl cancel t.a

	gives 0 '*fixed at creation*' sh -c 'printf "t.a\nt.b --local\n" | kpoolctl apply -'
	is "$(values t.a local) $(values t.b local)" "0 1"
	gives 0 '' sh -c 'echo t.b --local --max 3 | kpoolctl apply -'
	is "$(values t.b local max_size)" "1 3"
}

test_apply() {
	succeeds kpoolctl create t.old --max 3 --queue 5
	printf '%s\n' '# pools' '' 't.new --max 2 --policy block --prestart # why' 't.old --queue 6' >conf
	gives 0 '' kpoolctl apply --dry-run conf
	is "$(values t.old queue_capacity)" 5
	gives 0 '' kpoolctl apply conf
	gives 0 '' kpoolctl apply - <conf
	is "$(values t.new max_size policy pool_size) $(values t.old queue_capacity)" "2 block 2 6"

	printf '%s\n' 't.old --queue 7' 't.bad --max 0' >conf
	gives 2 'kpoolctl: conf:2: --max must be*' kpoolctl apply conf
	is "$(values t.old queue_capacity)" 6
	printf '%s\n' 'default --core 4096' 't.late' >conf
	gives 1 "*retune pool 'default'*core_size*" kpoolctl apply conf
	has t.late state running || die "a refused line held up the next"
}

test_apply_forgets_history() {
	everything='--core 1 --max 5 --queue 3 --keep-alive 2s --policy block --core-timeout --stall 3s'
	fresh_default=$(settings default)
	succeeds kpoolctl create t.fresh --max 2
	printf '%s\n' "default $everything --no-eager" "t.a $everything --eager" 't.b --no-poll' t.c >conf
	succeeds kpoolctl apply conf
	is "$(settings default)" '1 5 3 2000 block 0 1 3000'
	succeeds kpoolctl submit t.a nop
	succeeds kpoolctl submit t.c sleep 1h --detach
	succeeds kpoolctl shutdown t.c

	# The pool that has to drain holds up no other.
	printf '%s\n' 't.c --max 2' 't.b --max 2' 't.a --max 2' default >conf
	kpoolctl apply conf >said &
	eventually grep -q 'waiting for its 1 task' said
	is "$(settings default)" "$fresh_default"
	succeeds kpoolctl cancel t.c
	wait $! || die "apply failed"
	like "$(cat said)" "*'t.c': it has been shut down*'t.b': *fixed at creation"
	for pool in t.a t.b t.c; do
		is "$(values $pool state) $(settings $pool)" "running $(settings t.fresh)"
	done
	has t.a completed 1 || die "a pool that could be retuned was replaced"
	gives 0 '' kpoolctl apply conf

	succeeds kpoolctl set default --queue 1
	gives 1 "*'default' cannot be made anew*" sh -c 'echo default --queue 2 --no-poll | kpoolctl apply -'
	succeeds modprobe kpool_owner
	succeeds sh -c 'echo t.a | kpoolctl apply --prune -'
	is "$(cd /sys/class/kpool && echo *) $(settings default)" \
		"default owner.stuck owner.tunable t.a $fresh_default"
	succeeds sh -c 'echo owner.tunable --max 3 | kpoolctl apply -'
	is "$(values owner.tunable core_size max_size queue_capacity)" '3 3 8'
}

test_apply_takes_files_as_people_save_them() {
	first='t.a --max 2 --keep-alive 5m' second='t.b --policy block --stall 90s'
	for text in "\357\273\277$first\r\n$second\r\n" "# one\r$first # two\r\r$second" \
		"\357\273\277# one\n$first#two\n\357\273\277$second\n" \
		"\t\"t.a\" --max=\"2\" --keep-alive '5min' \n t.b --policy 'BLOCK'\t--stall=90S # it's\n"; do
		# shellcheck disable=SC2059 # the format is what makes the bytes
		printf "$text" >conf
		gives 0 '' kpoolctl apply conf
		is "$(values t.a max_size keep_alive_ms) $(values t.b policy stall_ms)" '2 300000 block 90000'
		clean_guest
	done

	printf 't.a\r\rt.b --max "2\r' >conf
	gives 2 'kpoolctl: conf:3: the quote " is not closed*' kpoolctl apply conf
	printf 't.a\r\nt.b --stall 5M\r\n' >conf
	gives 2 "kpoolctl: conf:2: --stall must be*5min, not '5M'*" kpoolctl apply conf
	printf '\377\376t\0.\0a\0\n\0' >conf
	gives 2 'kpoolctl: conf:1: this is not UTF-8*UTF-16*' kpoolctl apply conf
	[ ! -e /sys/class/kpool/t.a ]
}

test_prestart() {
	succeeds kpoolctl create t.a --core 3 --max 5
	gives 0 'started 3 workers' kpoolctl prestart t.a
	gives 0 'started 0 workers' kpoolctl prestart t.a
	has t.a pool_size 3
}

test_submit_each_operation() {
	succeeds kpoolctl create t.a
	gives 0 'NAME*hash*yes*nop*sleep*spin*' kpoolctl ops
	gives 0 '' kpoolctl submit t.a nop
	gives 0 '' kpoolctl submit t.a sleep 1ms --count 3
	gives 0 '' kpoolctl submit t.a spin 100us
	echo text >file
	digest=$(/usr/bin/sha256sum <file | cut -c 1-64)
	gives 0 "$digest" kpoolctl submit t.a hash file
	is "$(kpoolctl submit t.a hash --file file --raw | xxd -p -c 32)" "$digest"
	is "$(values t.a submitted completed failed)" "7 7 0"
}

test_submit_another_modules_operation() {
	succeeds modprobe kpool_test_ops
	trap 'rmmod kpool_test_ops' EXIT
	name=$(kpoolctl ops | grep -o '^[a-z_.-]*echo')
	gives 0 '6869?6869' kpoolctl submit default "$name" hi --count 2

	# More in all than one descriptor holds, and no two outputs fit one collect.
	head -c 1048576 /dev/urandom >input
	kpoolctl submit default "$name" --input - --raw --count 9 <input >output || die "submit failed"
	is "$(stat -c %s output)" $((9 * 1048576))
	tail -c 1048576 output | cmp - input || die "wrong output"
	echo >>input
	gives 2 '*takes 0 to 1048576 bytes*' kpoolctl submit default "$name" --input input
}

test_submit_shows_results() {
	succeeds modprobe kpool_test_ops
	trap 'rmmod kpool_test_ops' EXIT
	succeeds kpoolctl create t.a --max 1 --queue 1
	gives 0 'result 1' kpoolctl submit t.a whoami
	gives 0 'request 1: result 0' kpoolctl submit t.a nop --verbose
	gives 0 'request 1: result 2, output 6869?request 2: result 2, output 6869' \
		kpoolctl submit t.a echo hi -v --count 2 --wait
	gives 0 '{"request": 1, "result": 2, "error": null, "output": "6869"}' kpoolctl submit t.a echo hi --json

	kpoolctl submit t.a sleep 1h --count 3 --json >lines &
	eventually grep -q '"request": 3' lines
	eventually running t.a 1
	succeeds kpoolctl cancel t.a
	wait $!
	is "$? $(sort lines)" '1 {"request": 1, "result": -4, "error": "Interrupted system call", "output": ""}
{"request": 2, "result": -125, "error": "Operation canceled", "output": ""}
{"request": 3, "result": -11, "error": "Resource temporarily unavailable", "output": ""}'
	gives 2 '*only one of*' kpoolctl submit t.a nop --raw --json
	gives 2 '*detached request has no result*' kpoolctl submit t.a nop --detach --verbose
}

test_submit_misuse() {
	succeeds kpoolctl create t.a
	gives 1 "*no such operation 'nap'*kpoolctl ops*" kpoolctl submit t.a nap
	gives 2 '*ambiguous*' kpoolctl submit t.a sleep 2
	gives 2 '*needs a time*' kpoolctl submit t.a sleep
	gives 2 '*spin must be*0s to 1m*' kpoolctl submit t.a spin 61s
	gives 2 '*takes no input*' kpoolctl submit t.a nop x
	gives 2 '*takes no --file*' kpoolctl submit t.a nop --file /init
	gives 1 "*'hash' refused*Is a directory" kpoolctl submit t.a hash /
	has t.a submitted 0
}

test_submit_reports_rejections() {
	succeeds kpoolctl create t.a --core 4 --max 7 --queue 3
	gives 1 "*'t.a' is saturated: 7/7 workers active, 3/3 queued*5 of 15 requests rejected*" \
		kpoolctl submit t.a sleep 1h --count 15 --detach
	is "$(values t.a active queued rejected)" "7 3 5"
}

test_submit_reports_discards() {
	succeeds kpoolctl create t.a --max 1 --queue 0 --policy discard
	succeeds kpoolctl submit t.a sleep 1h --detach
	gives 1 '*2 of 2 requests discarded*' kpoolctl submit t.a nop --count 2
}

test_submit_waits_for_room() {
	succeeds kpoolctl create t.a --max 1 --queue 0
	gives 0 '' kpoolctl submit t.a sleep 1ms --count 20 --wait
	is "$(values t.a completed rejected)" "20 0"
}

test_submit_more_than_a_descriptor_holds() {
	succeeds kpoolctl create t.a --max 1 --queue 10000
	succeeds kpoolctl submit t.a sleep 1h --detach
	gives 0 '' kpoolctl submit t.a nop --count 4200 --detach
	kpoolctl submit t.a nop --count 4200 &
	eventually has t.a queued 8296
	eventually running t.a 1
	interrupt_longest t.a
	wait $! || die "submit failed"
	is "$(values t.a completed failed rejected)" "8401 1 0"
}

test_ctrl_c_cancels() {
	succeeds kpoolctl create t.a --max 2
	{
		eventually has t.a queued 3
		eventually running t.a 2
		printf '\003'
		eventually has t.a active 0
	} | on_terminal 'kpoolctl submit t.a sleep 1h --count 5'
	is $? 130
	is "$(values t.a cancelled failed queued)" "3 2 0"
}

test_shutdown_drains() {
	succeeds kpoolctl create t.a --max 1
	succeeds kpoolctl submit t.a sleep 1h --detach
	succeeds kpoolctl submit t.a nop --detach
	gives 0 '' kpoolctl shutdown t.a
	is "$(values t.a state queued)" "shutdown 1"
	gives 1 "*'t.a': it has been shut down" kpoolctl submit t.a nop
	eventually running t.a 1
	interrupt_longest t.a
	gives 0 '' kpoolctl shutdown t.a --wait
	is "$(values t.a state completed)" "terminated 2"
}

test_shutdown_now() {
	succeeds kpoolctl create t.a --max 1
	kpoolctl submit t.a sleep 1h --count 3 2>errors &
	eventually has t.a queued 2
	eventually running t.a 1
	gives 0 'cancelled 2 queued tasks' kpoolctl shutdown t.a --now
	wait $!
	like "$? $(cat errors)" '1 *1 of 3 requests interrupted*2 of 3 requests cancelled'
}

test_destroy_can_be_given_up_and_forced() {
	succeeds kpoolctl create t.a --max 1
	succeeds kpoolctl submit t.a sleep 1h --count 2 --detach
	: >screen
	# shellcheck disable=SC2094 # typing in answer to what is shown
	{
		eventually grep -q 'waiting for 1 active and 1 queued tasks' screen
		printf '\003'
	} | on_terminal 'kpoolctl destroy t.a' >screen
	is "$? $(values t.a state)" "130 shutdown"
	succeeds kpoolctl destroy t.a --now
	[ ! -e /sys/class/kpool/t.a ]
}

test_errors_say_what_to_do() {
	for command in 'stat t.no' 'watch t.no' 'set t.no --max 1' 'prestart t.no' 'submit t.no nop' \
		'hash --pool t.no /init' 'workers t.no' 'interrupt t.no 1' 'cancel t.no' \
		'shutdown t.no' 'destroy t.no'; do
		# shellcheck disable=SC2086 # a list of words
		gives 1 "kpoolctl: no such pool 't.no'; 'kpoolctl list'*" kpoolctl $command
	done
	gives 1 '*lasts as long as the module' kpoolctl destroy default
	gives 1 "*no permission to open /dev/kpool*group 'kpool'" as_nobody kpoolctl submit default nop
	gives 1 '*no permission*CAP_SYS_ADMIN*' /usr/bin/setpriv --bounding-set -sys_admin kpoolctl create t.a
	gives 1 '*is loaded but /dev/kpool is missing*' \
		unshare -m sh -c 'mount -t tmpfs none /dev && kpoolctl ops'
	gives 1 '*not loaded*modprobe kpool*' unshare -m sh -c 'mount -t tmpfs none /sys/class && kpoolctl list'
	gives 1 '*write error*' sh -c 'kpoolctl list >/dev/full'
}

test_a_drivers_pool_is_its_own() {
	succeeds modprobe kpool_owner
	for command in 'set owner.stuck --max 2' 'set owner.tunable --policy block' \
		'submit owner.tunable nop' 'shutdown owner.tunable' 'destroy owner.tunable'; do
		# shellcheck disable=SC2086 # a list of words
		gives 1 '*belongs to a driver*' kpoolctl $command
	done
	succeeds kpoolctl set owner.tunable --max 3
	is "$(values owner.tunable max_size state)" "3 running"
}

run_tests
