#include "storage/s3/listing.h"

/* What tells the two listings apart. A listing's place is one or two marks. */
struct listing {
	const char *root;
	const char *entry;
	const char *key;
	const char *upload;
	const char *next_marks[2];
	char *(*query)(const char *prefix, char *const *marks);
};

static void visit_page(const struct s3 *s3, const struct listing *listing, const struct xml *page,
		       s3_visit *visit, void *context)
{
	const char *key = "", *upload = NULL;

	for (unsigned i = 0; i < page->fields->len; i++) {
		const struct xml_field *field = &g_array_index(page->fields, struct xml_field, i);

		if (strcmp(field->path, listing->key) == 0)
			key = field->text;
		else if (g_strcmp0(field->path, listing->upload) == 0)
			upload = field->text;
		if (strcmp(field->path, listing->entry) != 0)
			continue;
		if (g_str_has_prefix(key, s3->prefix) && !upload == !listing->upload)
			visit(context, key + strlen(s3->prefix), upload);
		key = "";
		upload = NULL;
	}
}

/* Returns whether the marks have moved on. */
static bool advance(const struct listing *listing, const struct xml *page, char **marks)
{
	bool has_moved = false;

	for (size_t i = 0; i < COUNT_OF(listing->next_marks) && listing->next_marks[i]; i++) {
		const char *next = xml_text(page, listing->next_marks[i]);

		has_moved |= *next && g_strcmp0(next, marks[i]) != 0;
		g_free(marks[i]);
		marks[i] = *next ? g_strdup(next) : NULL;
	}
	return has_moved;
}

static int list(struct s3 *s3, const struct listing *listing, s3_visit *visit, void *context,
		struct error *err)
{
	char *marks[COUNT_OF(listing->next_marks)] = {0};
	int rc = 0;

	for (bool has_more = true; has_more && rc == 0;) {
		g_autofree char *query = listing->query(s3->prefix, marks);
		struct s3_call call = {"list", "GET", NULL, query, .root = listing->root};

		rc = s3_call(s3, &call, err);
		if (rc < 0)
			break;
		visit_page(s3, listing, &call.document, visit, context);
		has_more = strcmp(xml_text(&call.document, "IsTruncated"), "true") == 0;
		if (has_more && !advance(listing, &call.document, marks))
			rc = error_set(err, -EIO,
				       "the object store's listing of %s does not say how to go on",
				       s3->place);
		xml_clear(&call.document);
	}
	g_free(marks[0]);
	g_free(marks[1]);
	return rc;
}

static char *objects_query(const char *prefix, char *const *marks)
{
	return s3_query("continuation-token", marks[0], "list-type", "2", "prefix", prefix, NULL);
}

int s3_list_objects(struct s3 *s3, s3_visit *visit, void *context, struct error *err)
{
	static const struct listing objects = {
		.root = "ListBucketResult",
		.entry = "Contents",
		.key = "Contents/Key",
		.next_marks = {"NextContinuationToken"},
		.query = objects_query,
	};

	return list(s3, &objects, visit, context, err);
}

/* MinIO finds nothing under a prefix that is not a whole key, so this asks for all the bucket's. */
static char *uploads_query(const char *prefix, char *const *marks)
{
	(void)prefix;
	return s3_query("key-marker", marks[0], "upload-id-marker", marks[1], "uploads", "", NULL);
}

int s3_list_uploads(struct s3 *s3, s3_visit *visit, void *context, struct error *err)
{
	static const struct listing uploads = {
		.root = "ListMultipartUploadsResult",
		.entry = "Upload",
		.key = "Upload/Key",
		.upload = "Upload/UploadId",
		.next_marks = {"NextKeyMarker", "NextUploadIdMarker"},
		.query = uploads_query,
	};

	return list(s3, &uploads, visit, context, err);
}
