#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# libkpool and kpoolctl as a user of the host meets them: linking, help, manuals, completion.
# shellcheck source=checks.sh
. tests/selftests/checks.sh

built=$root/build/user
library=$root/tools/libkpool
PATH=$built/tests/selftests/offline:$PATH

functions() {
	sed -n '/^static/!s/^[a-zA-Z].*[ *]\(kpool_[a-z_]*\)(.*/\1/p' "$library/libkpool.h" | sort -u
}

commands() {
	kpoolctl --help | sed -n '/^Options/q; s/^ \([a-z]*\)  .*/\1/p'
}

# Completes the last of the words.
complete_words() {
	bash -c '. /usr/share/bash-completion/bash_completion; . "$0"
		COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)) COMP_LINE=$*; COMP_POINT=${#COMP_LINE}
		_kpoolctl; echo "${COMPREPLY[*]}"' "$root/tools/kpoolctl/kpoolctl.bash" kpoolctl "$@"
}

test_exports_are_the_header_and_versioned() {
	is "$(nm -D --defined-only "$built/tools/libkpool/libkpool.so" | awk '$2 != "A" { print $3 }' |
		sed 's/@@LIBKPOOL_0\.[0-9]*$//; t; s/$/ has no version/' | sort)" "$(functions)"
	is "$(nm -g --defined-only "$built/tools/libkpool/libkpool.a" | awk '$3 { print $3 }' | sort)" \
		"$(functions)"
	gives 0 '*soname: [[]libkpool.so.0]*' readelf -d "$built/tools/libkpool/libkpool.so"
}

test_c_and_cxx_link_through_pkg_config() {
	sed "s|@LIBDIR@|$built/tools/libkpool|; s|@INCLUDEDIR@|$library|; s|@PREFIX@|/|; s|@VERSION@|0|" \
		"$library/libkpool.pc.in" >libkpool.pc
	flags="-Wall -Wextra -Wshadow -pedantic -Werror -I$root/uapi $(pkg-config --cflags --libs ./libkpool.pc)"
	cat >program.c <<-EOF
		#include <libkpool.h>
		#include <stdio.h>
		int main(void) { return puts(kpool_policy_name(KPOOL_BLOCK)) < 0; }
	EOF
	for compiler in 'gcc -std=c99' 'g++ -std=c++11' 'g++ -std=c++20 -static'; do
		# shellcheck disable=SC2086 # lists of words
		gives 0 '' $compiler program.c $flags
		gives 0 block env LD_LIBRARY_PATH="$built/tools/libkpool" ./a.out
	done
}

test_manual_pages() {
	for page in "$library"/man/*.3 "$root/tools/kpoolctl/kpoolctl.8"; do
		gives 0 '' groff -t -man -ww -z "$page"
	done
	sed -sn '/^\.SH NAME/,/\\-/p' "$library"/man/*.3 >names
	for function in $(functions | grep -v _sized); do
		grep -qw "$function" names || die "no manual page for $function"
	done
	sed -n '/^\.SH EXAMPLES/,${/^\.EX/,/^\.EE/{/^\./!p}}' "$library/man/libkpool.3" | sed 's/\\e/\\/g; s/\\-/-/g' >example.c
	gives 0 '' gcc -Wall -I"$library" -I"$root/uapi" example.c "$built/tools/libkpool/libkpool.a"
}

test_every_option_is_in_the_manual_and_completes() {
	sed 's/\\-/-/g' "$root/tools/kpoolctl/kpoolctl.8" >manual
	is "$(complete_words '' | tr ' ' '\n' | sort)" "$(commands | sort)"
	for command in $(commands); do
		grep -q "^\.SS \"$command" manual || die "no $command in the manual"
		options=$(kpoolctl "$command" --help | sed -n '/^Options/,/^$/s/^ \(-., \| *\)\(--[][a-z-]*\).*/\2/p')
		for option in $(echo "$options" | sed 's/\[no-\]\(.*\)/\1 --no-\1/'); do
			grep -qe "$option" manual || die "no $option in the manual"
			like " $(complete_words "$command" --) " "* $option *"
			kpoolctl "$command" "$option" 2>&1 | grep 'unknown option' && die "$command $option"
		done
	done
	is "$(complete_words create x --policy d)" "discard discard-oldest"
	is "$(complete_words submit --count 2 default s)" "sleep spin"
}

test_examples_in_the_help_parse() {
	for command in '' $(commands); do
		# shellcheck disable=SC2086 # none, at first
		kpoolctl $command --help | sed -n '/^Examples:/,$s/^ .*\(kpoolctl [a-z][^>]*\).*/\1/p' >examples
		[ -s examples ] || die "no example for '$command'"
		while read -r example; do
			sh -c "$example" </dev/null
			[ $? -le 1 ] || die "refused: $example"
		done <examples
	done
	sed 's/^#\([a-z]\)/\1/' "$root/tools/kpoolctl/kpool.conf" >conf
	gives 0 '' kpoolctl apply --dry-run conf
}

test_misuse_exits_2() {
	gives 0 'kpoolctl [0-9]*.*' kpoolctl --version
	gives 2 'Usage:*' kpoolctl
	gives 2 "kpoolctl: unknown command 'lsit'*--help*" kpoolctl lsit
	gives 2 "kpoolctl: unknown option '--jsn'*kpoolctl list --help*" kpoolctl list --jsn
	gives 2 "*unknown column 'size'*" kpoolctl list -o name,size
	gives 2 "*--priority must be low, normal or high, not 'top'*" kpoolctl submit a nop --priority top
	gives 2 '*--time-limit must be*1ms to 24d*' kpoolctl submit a nop --time-limit 0
	gives 2 '*--max needs a value*' kpoolctl create a --max
	gives 2 '*--eager takes no value*' kpoolctl create a --eager=0
	gives 2 '*expected NAME OP*' kpoolctl submit default
	gives 2 "*unexpected argument 'b'*" kpoolctl stat a b
	gives 2 '*expected a setting*' kpoolctl set a
	gives 2 "*name is 1 to 63*'../a'*" kpoolctl stat ../a
	gives 2 "*not 'a'\$'\\\\033''b'*" kpoolctl stat "$(printf 'a\033b')"
	gives 2 "*--core must be*0 to 4096, not '-1'*" kpoolctl create a --core -1
	gives 2 '*--queue must be*0 to 16777216*' kpoolctl create a --queue 4294967297
	gives 2 '*--keep-alive must be*0s to 24d*' kpoolctl create a --keep-alive 25d
	gives 2 '*--policy must be abort, *' kpoolctl create a --policy drop
	gives 2 '*--count must be*1 to 1000000000*' kpoolctl submit a nop --count 0
	gives 1 '*need --check*' kpoolctl hash --quiet
}

# Debian's package would also start a server, so it is only unpacked.
find_promtool() {
	command -v promtool && return
	cache=${XDG_CACHE_HOME:-$HOME/.cache}/kpool
	if [ ! -x "$cache/promtool" ]; then
		apt-get -qq download prometheus >&2 && dpkg -x prometheus_*.deb unpacked &&
			install -D unpacked/usr/bin/promtool "$cache/promtool"
	fi
	echo "$cache/promtool"
}

test_other_programs_accept_real_output() {
	succeeds "$root/tools/vm/run" --with tests/selftests --out "$PWD" -- sh -ec '
		modprobe kpool_owner
		kpoolctl create 0_.:@+- --keep-alive forever
		kpoolctl submit default sleep 1ms --count 50
		cd /out
		kpoolctl metrics >text
		kpoolctl list --json >list.json
		kpoolctl stat default --json >stat.json
		kpoolctl ops --json >ops.json
		kpoolctl watch --json -i 10ms -c 2 >watch.lines
		kpoolctl submit default hash /bin/busybox --count 2 --json >submit.lines
		kpoolctl workers owner.stuck --json >workers.json
		kpoolctl workers owner.tunable --json >no-workers.json'
	gives 0 4 grep -c ^kpool_info text
	gives 0 '' "$(find_promtool)" check metrics <text
	for file in list stat ops workers no-workers; do
		succeeds python3 -m json.tool $file.json
	done
	for file in watch submit; do
		succeeds python3 -m json.tool --json-lines $file.lines
	done
	grep -v '^ *#' "$root/packaging/alerts.yml" | grep -o 'kpool_[a-z_]*' | while read -r metric; do
		grep -q "^${metric}[{ ]" text || die "an alert needs $metric"
	done
}

test_alerts_fire_for_what_they_name() {
	succeeds "$(find_promtool)" test rules "$root/tests/selftests/alerts_test.yml"
}

test_32_bit_builds_have_64_bit_offsets() {
	succeeds make -C "$root" O="$PWD" CFLAGS="-m32 -idirafter /usr/include/$(gcc -print-multiarch)" \
		"$PWD/tools/kpoolctl/hasher.o" "$PWD/tools/libkpool/sysfs.o"
	is "$(nm -uj tools/*/*.o | grep -E '^(open|lseek|scandir)(64)?$' | sort -u | xargs)" 'lseek64 open64 scandir64'
}

test_a_driver_gets_the_symbols_of_its_own_kernel() {
	for kernel in 6.1.0-9-rt-x86_64 6.1.0-9-x86_64 6.1.0-8-rt-x86_64; do
		install -D /dev/null kpool/kernel-$kernel/module/Module.symvers
	done
	# shellcheck disable=SC2016 # for make
	printf 'include %s\nall: ; @echo $(KPOOL_SYMVERS)\n' "$root/packaging/kpool.mk" >Makefile
	gives 0 ./kpool/kernel-6.1.0-9-x86_64/module/Module.symvers make -s KPOOL_DKMS_TREE=. KERNELRELEASE=6.1.0-9
	gives 0 './kpool/kernel-6.1.0-9-rt-x86_64/*' make -s KPOOL_DKMS_TREE=. KERNELRELEASE=6.1.0-9-rt
	gives 0 '' make -s KPOOL_DKMS_TREE=. KERNELRELEASE=6.1.0-8
}

run_tests
