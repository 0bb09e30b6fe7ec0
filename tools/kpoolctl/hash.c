// SPDX-License-Identifier: GPL-2.0
/*
 * hash: sha256sum, in a pool. A signal needs no handler: the kernel cancels what
 * is in flight when the descriptor closes.
 */
#include <ctype.h>

#include "check.h"
#include "kpoolctl.h"

#define ALGORITHM_SIZE sizeof(((struct kpool_hash_input *)NULL)->algorithm)

enum {
	OPT_TAG = FIRST_LONG_OPTION,
	OPT_NO_PROGRESS,
	OPT_IGNORE_MISSING,
	OPT_QUIET,
	OPT_STATUS,
	OPT_STRICT,
};

static struct {
	const char *pool;
	char algorithm[ALGORITHM_SIZE], tag[ALGORITHM_SIZE];
	struct sum_format format;
	struct check_options checking;
	bool check, no_progress, mode_given, failed;
} run = { KPOOL_DEFAULT_POOL, "sha256", "SHA256", .format.tag = run.tag };

static void choose_algorithm(const char *name)
{
	size_t length = strlen(name);

	if (!length || length >= ALGORITHM_SIZE)
		misuse("--algo must be a digest's name of 1 to %zu characters, not %s",
		       ALGORITHM_SIZE - 1, quote(name));
	for (size_t i = 0; i <= length; i++) {
		run.algorithm[i] = tolower((unsigned char)name[i]);
		run.tag[i] = toupper((unsigned char)name[i]);
	}
}

static void take_option(int option)
{
	switch (option) {
	case 'p':
		run.pool = pool_name(optarg);
		break;
	case 'a':
		choose_algorithm(optarg);
		break;
	case 'b':
	case 't':
		run.format.binary = option == 'b';
		run.mode_given = true;
		break;
	case OPT_TAG:
		run.format.tagged = true;
		run.format.binary = true;
		break;
	case OPT_STATUS:
		run.checking.say = SAY_NOTHING;
		break;
	case OPT_QUIET:
		run.checking.say = SAY_FAILURES;
		break;
	case 'w':
		run.checking.say = SAY_MALFORMED;
		break;
	}
	run.check |= option == 'c';
	run.no_progress |= option == OPT_NO_PROGRESS;
	run.format.zero |= option == 'z';
	run.checking.strict |= option == OPT_STRICT;
	run.checking.ignore_missing |= option == OPT_IGNORE_MISSING;
}

static void report_sum(struct hash_job *job)
{
	if (job->error) {
		hash_job_warn(job);
		run.failed = true;
	} else {
		run.format.digest_size = job->digest_size;
		sum_write(stdout, &run.format, job->digest, job->name);
	}
	free(job);
}

static bool print_sums(struct hasher *hasher, char *const *files)
{
	for (; *files; files++) {
		struct hash_job *job = must(malloc(sizeof(*job)));

		*job = (struct hash_job){ .name = *files, .report = report_sum };
		hasher_add(hasher, job);
	}
	hasher_drain(hasher);
	return !run.failed;
}

static int hash(int argc, char **argv)
{
	static char *const only_stdin[] = { "-", NULL };
	struct hasher *hasher;
	char *const *files;
	bool progress, ok;
	int option;

	while ((option = next_option(argc, argv)))
		take_option(option);
	if (run.format.tagged && !run.format.binary)
		misuse("--tag does not support --text mode");
	if (run.check && (run.format.tagged || run.format.zero || run.mode_given))
		misuse("--tag, --zero, --binary and --text do not go with --check");
	if (!run.check && (run.checking.say || run.checking.strict || run.checking.ignore_missing))
		misuse("--ignore-missing, --quiet, --status, --strict and --warn need --check");
	files = optind < argc ? argv + optind : only_stdin;

	progress = isatty(STDERR_FILENO) && !run.no_progress && run.checking.say != SAY_NOTHING;
	hasher = hasher_new(run.pool, run.algorithm, progress, run.check ? 0 : argc - optind);
	ok = run.check ? check_lists(hasher, &run.format, &run.checking, files) :
			 print_sums(hasher, files);
	hasher_free(hasher);
	return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}

const struct command hash_command = {
	.name = "hash",
	.operands = "[FILE...]",
	.summary = "print or check checksums, as sha256sum does, in parallel",
	.details =
	"With no FILE, or for -, read standard input. What the kernel may not read, such\n"
	"as a pipe or a file on procfs or FUSE, is hashed by kpoolctl itself.\n"
	"A saturated pool is waited for, whatever its policy. Ctrl-C cancels the rest.\n",
	.options = OPTIONS({ "pool", required_argument, NULL, 'p' },
			   { "algo", required_argument, NULL, 'a' },
			   { "no-progress", no_argument, NULL, OPT_NO_PROGRESS },
			   { "tag", no_argument, NULL, OPT_TAG },
			   { "zero", no_argument, NULL, 'z' },
			   { "binary", no_argument, NULL, 'b' },
			   { "text", no_argument, NULL, 't' },
			   { "check", no_argument, NULL, 'c' },
			   { "ignore-missing", no_argument, NULL, OPT_IGNORE_MISSING },
			   { "quiet", no_argument, NULL, OPT_QUIET },
			   { "status", no_argument, NULL, OPT_STATUS },
			   { "strict", no_argument, NULL, OPT_STRICT },
			   { "warn", no_argument, NULL, 'w' }),
	.option_help =
	" -p, --pool NAME       the pool to use (default: default)\n"
	" -a, --algo NAME       a digest of the kernel's: sha256 (default), sha512, md5...\n"
	"     --no-progress     show no progress on a terminal\n"
	"     --tag             print lines as 'SHA256 (FILE) = ...'\n"
	" -z, --zero            end lines with NUL, and escape no names\n"
	" -b, --binary          put * before each name\n"
	" -t, --text            put a space there (default)\n"
	" -c, --check           verify the checksums that each FILE lists\n"
	"     --ignore-missing  with --check: pass over files that do not exist\n"
	"     --quiet           with --check: print only failures\n"
	"     --status          with --check: let the exit status tell\n"
	"     --strict          with --check: fail on a malformed line\n"
	" -w, --warn            with --check: name each malformed line\n",
	.examples =
	" kpoolctl hash *.iso >SHA256SUMS\n"
	" kpoolctl hash --check --quiet SHA256SUMS\n"
	" find /srv -type f -exec kpoolctl hash --pool backup --algo sha512 {} +\n",
	.run = hash,
	.misuse_is_failure = true,
};
