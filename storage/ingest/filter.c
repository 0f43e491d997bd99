#include "storage/ingest/filter.h"

#include <glib.h>

bool filter_passes(const struct record_filter *filter, const struct field *field)
{
	struct field word = field_stripped(field);

	for (size_t i = 0; i < COUNT_OF(filter->values); i++)
		if (strlen(filter->values[i]) == word.size &&
		    g_ascii_strncasecmp(filter->values[i], word.text, word.size) == 0)
			return filter->are_flows;
	return !filter->are_flows;
}
