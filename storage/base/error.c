#include "weir/storage/base/error.h"

#include <stdarg.h>
#include <stdio.h>

static const char *sqlstate_of(int rc)
{
	switch (-rc) {
	case ENOTSUP:
		return SQLSTATE_UNSUPPORTED;
	case ENOMEM:
		return "53200";
	case ENOSPC:
	case EDQUOT:
		return "53100";
	case ECANCELED:
		return "57014";
	case EBADMSG:
		return "XX001";
	case E2BIG:
		return "54000";
	case EINVAL:
		return "22023";
	case EPROTO:
		return "08P01";
	case ECONNREFUSED:
	case ECONNRESET:
	case EPIPE:
	case ETIMEDOUT:
		return "08006";
	case ENOENT:
		return "58P01";
	case ENOTRECOVERABLE:
		return "XX000";
	default:
		return "58030";
	}
}

/* Clients refuse text that is not UTF-8, so a message that was cut drops its last character. */
static void trim_cut_message(struct error *err, int wanted)
{
	size_t end = sizeof(err->message) - 2;

	if (wanted < (int)sizeof(err->message))
		return;
	while (end > 0 && (err->message[end] & 0xc0) == 0x80)
		end--;
	err->message[end] = '\0';
}

WEIR_PRINTF(3, 0)
static void word(struct error *err, const char *sqlstate, const char *format, va_list arguments)
{
	/* The arguments may point into `err`. */
	struct error fresh = {0};

	memcpy(fresh.sqlstate, sqlstate, sizeof(fresh.sqlstate) - 1);
	trim_cut_message(&fresh,
			 vsnprintf(fresh.message, sizeof(fresh.message), format, arguments));
	*err = fresh;
}

void error_word(struct error *err, int rc, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	word(err, sqlstate_of(rc), format, arguments);
	va_end(arguments);
}

void error_word_sql(struct error *err, const char *sqlstate, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	word(err, sqlstate, format, arguments);
	va_end(arguments);
}

void error_prefix(struct error *err, const char *format, ...)
{
	struct error context;
	int position = err->position;
	va_list arguments;

	va_start(arguments, format);
	word(&context, err->sqlstate, format, arguments);
	va_end(arguments);
	error_word_sql(err, context.sqlstate, "%s: %s", context.message, err->message);
	err->position = position;
}
