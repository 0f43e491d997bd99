#include "weir/storage/base/size.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

/* The power of two that a unit stands for, or -1. */
static int unit_shift(const char *unit)
{
	static const char letters[] = "KMGT";

	if (!*unit || strcasecmp(unit, "B") == 0)
		return 0;

	const char *letter = strchr(letters, toupper((unsigned char)*unit++));

	if (!letter || (*unit && strcasecmp(unit, "B") != 0 && strcasecmp(unit, "iB") != 0))
		return -1;
	return 10 * (int)(letter - letters + 1);
}

int size_parse(const char *text, size_t *size, struct error *err)
{
	const char *unit = text + strspn(text, "0123456789.");
	int shift = unit_shift(unit);
	char *end;
	long double number = strtold(text, &end);

	if (end == text || end != unit || shift < 0)
		return error_set(err, -EINVAL, "\"%s\" is not a size; write one like 256M or 4G",
				 text);
	number *= (long double)(UINT64_C(1) << shift);
	if (number > INT64_MAX)
		return error_set(err, -EINVAL, "the size \"%s\" is too large", text);
	*size = (size_t)number;
	return 0;
}
