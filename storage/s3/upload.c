/* An object that fits one part is a single PUT. A larger one is a multipart upload, whose parts go
 * out on threads of their own while the next is filled. */
#include "storage/s3/upload.h"

#include <openssl/evp.h>

#include "storage/s3/objects.h"

#define PARTS_HELD 3

struct part {
	struct upload *upload;
	struct file file;
	struct http_body body;
	unsigned number;
	GThread *sender; /* while it runs, the part is its own */
	struct s3_call call;
	int rc;
	struct error failure;
};

struct upload {
	struct s3 *s3;
	struct job *job;
	char *name;
	const char *folder;
	uint64_t size;
	char *id;	    /* absent until the first part is sent */
	unsigned sent;	    /* parts, though the last few may be on their way */
	unsigned confirmed; /* and so in the manifest */
	GString *manifest;
	EVP_MD_CTX *digest; /* of the part that is being filled */
	atomic_bool is_abandoned;
	struct part parts[PARTS_HELD];
};

struct upload *upload_create(struct s3 *s3, struct job *job, const char *name, const char *folder)
{
	struct upload *upload = g_new(struct upload, 1);

	*upload = (struct upload){
		s3,
		job,
		g_strdup(name),
		folder,
		.manifest = g_string_new("<CompleteMultipartUpload "
					 "xmlns=\"http://s3.amazonaws.com/doc/2006-03-01/\">"),
		.digest = EVP_MD_CTX_new()};
	return upload;
}

void upload_destroy(struct upload *upload)
{
	upload->is_abandoned = true;
	for (struct part *part = upload->parts; part < upload->parts + PARTS_HELD; part++) {
		g_clear_pointer(&part->sender, g_thread_join);
		file_close(&part->file);
	}
	EVP_MD_CTX_free(upload->digest);
	g_string_free(upload->manifest, true);
	g_free(upload->id);
	g_free(upload->name);
	g_free(upload);
}

static struct part *filling(struct upload *upload)
{
	return &upload->parts[upload->sent % PARTS_HELD];
}

static void *send_part(void *pointer)
{
	struct part *part = pointer;
	struct upload *upload = part->upload;
	g_autofree char *number = g_strdup_printf("%u", part->number);
	g_autofree char *query = s3_query("partNumber", number, "uploadId", upload->id, NULL);

	part->call = (struct s3_call){"write",
				      "PUT",
				      upload->name,
				      query,
				      .body = &part->body,
				      .job = upload->job,
				      &upload->is_abandoned};
	part->rc = s3_call(upload->s3, &part->call, &part->failure);
	return NULL;
}

/* Waits for the oldest part that is on its way. */
static int confirm_part(struct upload *upload, struct error *err)
{
	struct part *part = &upload->parts[upload->confirmed % PARTS_HELD];

	g_clear_pointer(&part->sender, g_thread_join);
	if (part->rc < 0) {
		*err = part->failure;
		return part->rc;
	}

	g_autofree char *etag = g_utf8_make_valid(part->call.response.etag, -1);
	g_autofree char *entry = g_markup_printf_escaped(
		"<Part><PartNumber>%u</PartNumber><ETag>%s</ETag></Part>", part->number, etag);

	g_string_append(upload->manifest, entry);
	file_close(&part->file);
	upload->confirmed++;
	return 0;
}

static int begin_part(struct upload *upload, struct error *err)
{
	struct part *part = filling(upload);

	if (upload->sent - upload->confirmed == PARTS_HELD)
		TRY(confirm_part(upload, err));
	*part = (struct part){upload, .body.file = &part->file, .number = upload->sent + 1};
	EVP_DigestInit_ex(upload->digest, EVP_sha256(), NULL);
	return file_create_unnamed(&part->file, upload->folder, err);
}

static const struct http_body *seal_part(struct upload *upload)
{
	uint8_t digest[EVP_MAX_MD_SIZE];

	EVP_DigestFinal_ex(upload->digest, digest, NULL);
	sha256_to_text(digest, filling(upload)->body.sha256);
	return &filling(upload)->body;
}

static int begin_multipart(struct upload *upload, struct error *err)
{
	struct s3_call call = {"write",
			       "POST",
			       upload->name,
			       "?uploads=",
			       .root = "InitiateMultipartUploadResult",
			       .job = upload->job};

	TRY(s3_call(upload->s3, &call, err));
	upload->id = g_strdup(xml_text(&call.document, "UploadId"));
	xml_clear(&call.document);
	return 0;
}

static int dispatch_part(struct upload *upload, struct error *err)
{
	struct part *part = filling(upload);

	if (!upload->id)
		TRY(begin_multipart(upload, err));
	seal_part(upload);
	part->sender = g_thread_new("upload", send_part, part);
	upload->sent++;
	return 0;
}

/* A full part waits for the next byte, so that the last part is never empty. */
int upload_append(struct upload *upload, struct span bytes, struct error *err)
{
	while (bytes.size > 0) {
		if (upload->size == (upload->sent + 1) * UPLOAD_PART_SIZE)
			TRY(dispatch_part(upload, err));
		if (upload->size == upload->sent * UPLOAD_PART_SIZE)
			TRY(begin_part(upload, err));

		struct part *part = filling(upload);
		size_t size = MIN(bytes.size, UPLOAD_PART_SIZE - part->body.size);
		struct span piece = {span_take(&bytes, size), size};

		TRY(file_write_lazily(&part->file, part->body.size, piece, err));
		EVP_DigestUpdate(upload->digest, piece.data, size);
		part->body.size += size;
		upload->size += size;
	}
	return 0;
}

/* If an answer was lost, the repeated request may find the upload gone and the object there. */
static int complete(struct upload *upload, struct error *err)
{
	GString *manifest = g_string_append(upload->manifest, "</CompleteMultipartUpload>");
	struct http_body body = s3_body((struct span){manifest->str, manifest->len});
	g_autofree char *query = s3_query("uploadId", upload->id, NULL);
	struct s3_call call = {"write",		  "POST",
			       upload->name,	  query,
			       .body = &body,	  .root = "CompleteMultipartUploadResult",
			       .job = upload->job};
	struct buffer byte = {0};
	struct error ignored;
	int rc = s3_call(upload->s3, &call, err);

	if (rc == -ENOENT &&
	    s3_read(upload->s3, upload->job, (struct s3_object){upload->name, upload->size},
		    (struct store_range){0, 1}, &byte, &ignored) == 0)
		rc = 0;
	buffer_free(&byte);
	xml_clear(&call.document);
	return rc;
}

int upload_finish(struct upload *upload, struct error *err)
{
	if (!upload->size)
		TRY(begin_part(upload, err));
	if (!upload->id)
		return s3_put_body(upload->s3, upload->job, upload->name, seal_part(upload), err);
	TRY(dispatch_part(upload, err));
	while (upload->confirmed < upload->sent)
		TRY(confirm_part(upload, err));
	return complete(upload, err);
}
