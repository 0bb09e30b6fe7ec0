#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# kpoolctl hash, held against GNU sha256sum.
# shellcheck source=checks.sh
. /kpool/data/checks.sh

peer=/usr/bin/sha256sum own_options='' input=/dev/null

# same ARGUMENT...: output, messages, their order and the exit status are the peer's.
same() {
	"$peer" "$@" <"$input" >../theirs 2>&1
	echo "status $?" >>../theirs
	# shellcheck disable=SC2086 # a list of words
	kpoolctl hash $own_options "$@" <"$input" >../ours 2>&1
	echo "status $?" >>../ours
	sed -i "s|^$peer: |kpoolctl: |" ../theirs
	cmp -s ../theirs ../ours || die "hash $own_options $*" "$(diff -a ../theirs ../ours)"
}

make_files() {
	i=0
	while [ $((i += 1)) -le "$1" ]; do
		printf "%$((i * 37))s" $i >f$i
	done
}

# One name for each byte but NUL and slash, at the start, the end and beside an apostrophe.
odd_names() {
	i=0
	while [ $((i += 1)) -le 129 ]; do
		octal=$((i / 64))$((i / 8 % 8))$((i % 8))
		# shellcheck disable=SC2059 # the format is what makes the byte
		[ $i = 47 ] || printf "\\${octal}x\\0x\\$octal\\0a'\\${octal}b\\0"
	done
}

test_sizes() {
	for size in 0 1 4095 4096 65536 65537 1048577; do
		head -c $size /dev/urandom >f$size
	done
	same f*
	same --binary f1 f1
	same --tag f0 f1
}

test_odd_names() {
	odd_names >../names
	for options in '' '' --tag --zero; do
		for program in "$peer" 'kpoolctl hash'; do
			# shellcheck disable=SC2086 # lists of words
			/usr/bin/xargs -0 $program $options -- <../names 2>&1 | sed "s|^$peer: |kpoolctl: |" | md5sum
		done | uniq | wc -l | grep -qx 1 || die "differs with '$options'"
		# The first round was about the messages for files that are missing.
		/usr/bin/xargs -0 touch -- <../names
	done
	/usr/bin/xargs -0 "$peer" -- <../names >../plain
	/usr/bin/xargs -0 "$peer" --tag -- <../names >../tagged
	same --check ../plain ../tagged
	like "$(cat ../ours)" '*status 0'
}

test_the_example_in_libkpools_manual() {
	make_files 3
	is "$(libkpool_example f* | sort)" "$($peer f* | sort)"
}

test_goes_on_after_errors() {
	make_files 3
	mkdir directory
	ln -s loop loop
	same f1 missing f2 directory '' loop f1/x f3
	chmod 0 f2
	gives 1 '*  f1*f2: Permission denied*  f3' \
		/usr/bin/setpriv --bounding-set -dac_override,-dac_read_search kpoolctl hash f1 f2 f3
}

test_files_that_the_kernel_refuses() {
	make_files 2
	same /proc/version f1 /proc/filesystems /sys/kernel/notes /dev/null f2 /proc/self/mem
	gives 1 "*'hash' refused*not supported" kpoolctl submit default hash /proc/version

	# One writer fills both in turn, with more than a pipe holds.
	mkfifo first second
	seq 30000 >long
	(cat long >first && cat f1 >second) &
	is "$(kpoolctl hash first f2 second | cut -c 1-64)" "$($peer long f2 f1 | cut -c 1-64)"
	gives 1 "*'hash' refused*not supported" kpoolctl submit default hash first
}

test_a_stream_larger_than_memory() {
	group=/sys/fs/cgroup/kpool-stream
	echo +memory >/sys/fs/cgroup/cgroup.subtree_control
	succeeds mkdir $group
	trap 'rmdir $group' EXIT
	echo 8M >$group/memory.max
	# shellcheck disable=SC2016 # the inner shell's own
	is "$(dd if=/dev/zero bs=1M count=16 status=none |
		sh -c 'echo $$ >$0/cgroup.procs && exec kpoolctl hash --algo md5' $group)" \
		'2c7ab85a893283e98c931e9511add182  -'
}

test_a_drive_with_no_medium() {
	succeeds modprobe kpool_test_drive
	trap 'rmmod kpool_test_drive' EXIT
	same /dev/empty-drive
	like "$(cat ../ours)" '*No medium found*status 1'
	gives 1 '*No medium found' kpoolctl submit default hash /dev/empty-drive
}

test_bad_usage() {
	make_files 1
	same --text --tag f1
	same --tag --text --binary f1
	for options in '--tag --text' '--tag --check' '--check --binary' '--check --zero' --quiet \
		--status --strict --warn --ignore-missing --nosuch -x --tag=1; do
		for program in "$peer" 'kpoolctl hash'; do
			# shellcheck disable=SC2086 # lists of words
			gives 1 '*Try * for more information.' $program $options f1
		done
	done
}

test_standard_input() {
	make_files 2
	input=f2
	same
	same f1 - - f1
	input=/proc/version
	same
	input=/dev/null
	same -
	input=.
	same
	is "$(seq 50000 | kpoolctl hash - f1 -)" "$(seq 50000 | $peer - f1 -)"
	printf 'first\nsecond\n' >lines
	is "$({ read -r _ && kpoolctl hash && cat; } <lines)" "$(echo second | $peer)"
}

test_other_algorithms() {
	make_files 2
	for algorithm in sha512 md5; do
		peer=/usr/bin/${algorithm}sum own_options="--algo $algorithm"
		same --tag f1 /proc/version f2
		$peer f1 /proc/version f2 >sums
		same --check sums
	done
	gives 1 "*no digest 'nosuch'*/proc/crypto*" kpoolctl hash --algo nosuch f1 f2
	gives 1 '*/dev/null: *no such digest*' kpoolctl hash --algo nosuch /dev/null
}

test_check_verdicts() {
	make_files 5
	mkdir directory
	$peer f1 f2 >good
	{ $peer f1 && echo junk; } >untidy
	{ $peer f? && echo junk && echo more junk; } >bad
	$peer f4 >missing
	echo changed | tee f3 >f5
	rm f4
	: >empty
	for options in '' --quiet --status --warn --strict --ignore-missing '--status --warn'; do
		for list in untidy bad missing; do
			# shellcheck disable=SC2086 # a list of words
			same --check $options $list
		done
	done
	same -c empty absent directory good
	input=good
	same -c
	$peer - f1 </dev/null >dash
	input=dash
	same -c -w -
}

test_check_line_formats() {
	make_files 1
	sum=$($peer <f1 | cut -c 1-64)
	for first in "$sum  f1" "$sum f1"; do
		printf '%b\n' "$first" "$sum *f1" "$sum  f1" "$sum f1" "$sum\tf1" " \t$sum  f1" "$sum  f1\r" \
			"$(echo "$sum" | tr a-f A-F)  f1" '# comment' ' # not one' '' '\r' "$sum" "$sum " "$sum  " \
			"$sum *" "${sum}0  f1" "${sum#?}  f1" "g${sum#?}  f1" "\\\\$sum  f1" "\\\\$sum  f\\\\x" \
			"\\\\$sum  f1\\\\" "$sum  f1\\0x" "\\\\$sum  f1\\0x" "SHA256 (f1) = $sum" "SHA256(f1)=$sum" \
			"SHA256  (f1) = $sum" "SHA256 (f1) = $sum " "SHA256 (f1)) = $sum" "SHA256 () = $sum" \
			"SHA256 (f1 = $sum" "SHA256 (f1) $sum" "SHA256" "SHA256 (" "MD5 (f1) = $sum" >list
		printf %s "$first" >>list
		same --check --warn list
	done
}

test_every_policy_and_size() {
	make_files 80
	succeeds kpoolctl create t.a
	own_options='--pool t.a'
	for policy in abort caller-runs discard discard-oldest block; do
		for size in '--core 0 --max 1 --queue 0' '--core 1 --max 3 --queue 2'; do
			# shellcheck disable=SC2086 # a list of words
			succeeds kpoolctl set t.a --policy $policy $size
			same f*
		done
	done
	is "$(values t.a submitted completed)" "800 800"
}

test_rivals_share_a_pool() {
	make_files 80
	$peer f* >../expected
	succeeds kpoolctl create t.a --max 1 --queue 1 --policy discard-oldest
	for rival in 1 2 3; do
		kpoolctl hash --pool t.a f* >../$rival &
	done
	wait
	cmp ../expected ../1 && cmp ../expected ../2 && cmp ../expected ../3 &&
		is "$(values t.a completed discarded rejected)" "240 0 0"
}

test_discarded_files_are_submitted_again() {
	make_files 2
	succeeds kpoolctl create t.a --max 1 --queue 2 --policy discard-oldest
	succeeds kpoolctl submit t.a sleep 1h --detach
	kpoolctl hash --pool t.a f1 f2 >../ours &
	eventually has t.a queued 2
	succeeds kpoolctl submit t.a nop --count 2 --detach
	has t.a discarded 2 || die "nothing was discarded"
	eventually running t.a 1
	interrupt_longest t.a
	wait $! && is "$(cat ../ours)" "$($peer f1 f2)"
}

test_few_descriptors() {
	make_files 100
	is "$(/usr/bin/prlimit --nofile=5 kpoolctl hash f*)" "$($peer f*)"
}

test_works_on_behind_a_huge_file() {
	make_files 300
	truncate -s 1000G huge
	succeeds kpoolctl create t.a --max 2 --queue 2
	kpoolctl hash --pool t.a huge f* >../ours 2>../errors &
	eventually has t.a completed 300
	eventually running t.a 1
	[ ! -s ../ours ] || die "output out of order"
	interrupt_longest t.a
	wait $!
	like "$? $(cat ../errors)" '1 kpoolctl: huge: Interrupted*'
	is "$(cat ../ours)" "$($peer f*)"
}

test_shutdown_midway() {
	make_files 20
	truncate -s 1000G huge
	succeeds kpoolctl create t.a --max 1 --queue 4
	kpoolctl hash --pool t.a f1 huge f* >../ours 2>&1 &
	eventually test -s ../ours
	succeeds kpoolctl destroy t.a --now
	wait $!
	like "$? $(cat ../ours)" "1 $($peer f1)*it has been shut down"
}

test_progress_and_ctrl_c() {
	make_files 3
	truncate -s 1000G huge
	succeeds kpoolctl create t.a --max 2
	: >screen
	# shellcheck disable=SC2094 # typing in answer to what is shown
	{
		eventually grep -q 'files hashed: 3 of 4 (75%)' screen
		printf '\003'
		eventually has t.a active 0
	} | on_terminal 'kpoolctl hash --pool t.a f1 f2 huge f3 >sums' >screen
	is "$? $(values t.a failed)" "130 1"
	is "$(cat sums)" "$($peer f1 f2)"
}

run_tests
