/* Tells from a text file's start which flow format it has, if any. */
#pragma once

#include "storage/ingest/header.h"

/* If a format fits, sets the sample's format and dialect, and the header, with plain names. Else it
 * leaves the format NULL, and for delimited text leaves all as it was. `takes_formats` is false to
 * only tell JSON Lines, which always gets its header, from delimited text. */
WEIR_MUST_CHECK int recognise_text(struct sample *sample, bool takes_formats, struct arena *arena,
				   struct header *header, struct error *err);
