/* Turns `address <<= network` into equality. A network is known by its class, which is its family
 * and mask length, and by its masked bits. An address is within it if it has the same bits when cut
 * to that class, so a join looks an address up once for each class that its side has. */
#pragma once

#include "dataplane/exec/rowset.h"

/* The class, and the bits in two halves. */
#define PREFIX_KEY_COUNT 3
/* Classes 0 to 32 are IPv4's, and IPv6's follow. */
#define PREFIX_CLASS_COUNT (33 + 129)

/* A batch of addresses, taken apart. */
struct addresses {
	size_t rows;
	struct vector_store parts[PREFIX_KEY_COUNT];
};

void addresses_unpack(struct addresses *addresses, const struct vector *column, size_t rows);

/* Fills `keys` with the addresses cut to their own classes. NULL stays NULL. */
void addresses_cut_to_own(const struct addresses *addresses, struct addresses *cut,
			  struct vector *keys);
/* The same for one class. An address of another family, or with a shorter mask, gives NULL. Returns
 * false if all do. */
bool addresses_cut_to_class(const struct addresses *addresses, datum kind, struct addresses *cut,
			    struct vector *keys);
