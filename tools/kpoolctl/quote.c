// SPDX-License-Identifier: GPL-2.0
/*
 * A user's text in a message: as a shell would take it back, and with nothing
 * that a terminal would obey. The choice of quotes is that of GNU coreutils.
 */
#include <langinfo.h>
#include <wchar.h>
#include <wctype.h>

#include "kpoolctl.h"

#define SHELL_SPECIAL "!\"$&()*;<=>?[\\^`|"

/* The bytes of the printable character at @text, or 0 if there is none. */
static size_t printable(const char *text)
{
	mbstate_t state = {};
	wchar_t wide;
	ssize_t length = mbrtowc(&wide, text, strnlen(text, MB_CUR_MAX), &state);

	return length > 0 && iswprint(wide) ? length : 0;
}

static bool all_printable(const char *text)
{
	size_t length;

	while ((length = printable(text)))
		text += length;
	return !*text;
}

static bool needs_quotes(const char *text)
{
	return !*text || strchr("#~", *text) || strpbrk(text, SHELL_SPECIAL " ':") ||
	       !strcmp(text, "{") || !strcmp(text, "}") || !all_printable(text);
}

static bool suits_double_quotes(const char *text)
{
	return strchr(text, '\'') && !strpbrk(text, SHELL_SPECIAL "{}") &&
	       !strpbrk(text + 1, "#~") && all_printable(text);
}

static void put_single_quoted(FILE *out, const char *text)
{
	bool in_escapes = false;

	fputc('\'', out);
	while (*text) {
		size_t length = printable(text);

		if (*text == '\'')
			fputs("'\\''", out);
		else if (length)
			fprintf(out, "%s%.*s", in_escapes ? "''" : "", (int)length, text);
		else if (*text >= '\a' && *text <= '\r')
			fprintf(out, "%s\\%c", in_escapes ? "" : "'$'", "abtnvfr"[*text - '\a']);
		else
			fprintf(out, "%s\\%03o", in_escapes ? "" : "'$'", (unsigned char)*text);
		in_escapes = !length;
		text += length ?: 1;
	}
	fputc('\'', out);
}

const char *quote(const char *text)
{
	static char *recent[QUOTES_KEPT];
	static unsigned int turn;
	char **slot = &recent[turn++ % QUOTES_KEPT];
	size_t size;
	FILE *out;

	free(*slot);
	out = must(open_memstream(slot, &size));
	if (suits_double_quotes(text))
		fprintf(out, "\"%s\"", text);
	else
		put_single_quoted(out, text);
	if (fclose(out))
		err(EXIT_FAILURE, NULL);
	return *slot;
}

const char *quote_if_needed(const char *text)
{
	return needs_quotes(text) ? quote(text) : text;
}

char *make_printable(char *text)
{
	/* JSON is UTF-8 whatever the locale. */
	bool utf8 = !strcmp(nl_langinfo(CODESET), "UTF-8");

	for (char *c = text; *c;) {
		size_t length = utf8 || !(*c & 0x80) ? printable(c) : 0;

		if (length)
			c += length;
		else
			*c++ = '?';
	}
	return text;
}
