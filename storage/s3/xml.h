/* S3's XML documents, flattened: the text of each element, under a path such as "Contents/Key". */
#pragma once

#include <glib.h>

#include "weir/storage/base/common.h"

struct xml_field {
	char *path; /* below the root */
	char *text;
};

struct xml {
	char *root;	/* its name; NULL unless the bytes were one whole document */
	GArray *fields; /* of struct xml_field, in the order in which the elements end */
};

void xml_parse(struct span bytes, struct xml *xml);
/* Takes one that is all zeros. */
void xml_clear(struct xml *xml);
/* The text of the first element with the path, or "". */
const char *xml_text(const struct xml *xml, const char *path);
