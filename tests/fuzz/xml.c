/* The documents that an S3 store answers with. */
#include "storage/s3/xml.h"
#include "tests/fuzz/target.h"

int run_xml(struct span input, struct error *err)
{
	struct xml xml;

	xml_parse(input, &xml);

	int rc = xml.root && *xml_text(&xml, "Contents/Key")
			 ? 0
			 : error_set(err, -EBADMSG, "it lists no key");

	xml_clear(&xml);
	return rc;
}
