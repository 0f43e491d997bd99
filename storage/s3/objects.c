#include "storage/s3/objects.h"

int s3_get(struct s3 *s3, struct job *job, const char *name, struct buffer *bytes,
	   struct error *err)
{
	TRY(s3_call(s3, &(struct s3_call){"read", "GET", name, .job = job, .response.body = bytes},
		    err));
	*(char *)buffer_reserve(bytes, 1) = '\0';
	return 0;
}

int s3_put_body(struct s3 *s3, struct job *job, const char *name, const struct http_body *body,
		struct error *err)
{
	return s3_call(s3, &(struct s3_call){"write", "PUT", name, .body = body, .job = job}, err);
}

int s3_put(struct s3 *s3, struct job *job, const char *name, struct span bytes, struct error *err)
{
	struct http_body body = s3_body(bytes);

	return s3_put_body(s3, job, name, &body, err);
}

int s3_read(struct s3 *s3, struct job *job, struct s3_object object, struct store_range range,
	    struct buffer *bytes, struct error *err)
{
	g_autofree char *span = g_strdup_printf("%" PRIu64 "-%" PRIu64, range.offset,
						range.offset + range.size - 1);
	g_autofree char *header = g_strconcat("Range: bytes=", span, NULL);
	g_autofree char *expected = g_strdup_printf("bytes %s/%" PRIu64, span, object.size);
	struct s3_call call = {"read",
			       "GET",
			       object.name,
			       .header = header,
			       .is_optional = !job,
			       .job = job,
			       .response.body = bytes};

	bytes->size = 0;
	buffer_reserve(bytes, range.size);
	TRY(s3_call(s3, &call, err));

	bool is_whole = call.response.status == 200 && range.size == object.size;

	if (bytes->size != range.size ||
	    !(is_whole || strcmp(call.response.content_range, expected) == 0))
		return error_set(err, -EBADMSG,
				 "%s/%s is damaged: its size has changed, or the object store does "
				 "not serve ranges",
				 s3->place, object.name);
	return 0;
}

int s3_delete(struct s3 *s3, struct job *job, const char *name, const char *upload,
	      struct error *err)
{
	g_autofree char *query = s3_query("uploadId", upload, NULL);
	int rc = s3_call(s3, &(struct s3_call){"remove", "DELETE", name, query, .job = job}, err);

	return rc == -ENOENT ? 0 : rc;
}
