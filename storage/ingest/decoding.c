#include "storage/ingest/decoding.h"

#define INPUT_SIZE (64 * KIB)
#define SIGNATURE(bytes) bytes, sizeof(bytes) - 1

/* What a file's first bytes can say: an encoding, or that it is not text. */
static const struct signature {
	const char *bytes;
	size_t size;
	const char *encoding;
	const char *refusal;
} signatures[] = {
	{SIGNATURE("\xef\xbb\xbf")},
	{SIGNATURE("\xff\xfe\0\0"), "UTF-32LE"},
	{SIGNATURE("\0\0\xfe\xff"), "UTF-32BE"},
	{SIGNATURE("\xff\xfe"), "UTF-16LE"},
	{SIGNATURE("\xfe\xff"), "UTF-16BE"},
	{SIGNATURE("\x1f\x8b"), NULL, "is compressed twice: pipe it through zcat, and load -"},
	{SIGNATURE("BZh9"), NULL, "is compressed with bzip2: pipe it through bzcat, and load -"},
	{SIGNATURE("\xfd"
		   "7zX"),
	 NULL, "is compressed with xz: pipe it through xzcat, and load -"},
	{SIGNATURE("\x0c\xa5"), NULL, "is nfcapd's own format: load the output of nfdump -o csv"},
	{SIGNATURE("\xde\xad\xbe\xef"), NULL, "is SiLK's own format: load the output of rwcut"},
	{SIGNATURE("PK\x03\x04"), NULL, "is a zip archive or a spreadsheet: save it as CSV"},
};

static void consume(struct buffer *input, size_t size)
{
	input->size -= size;
	memmove(input->data, input->data + size, input->size);
}

static int refill(struct decoding *decoding, size_t size, struct error *err)
{
	int ended = decoding->ended ? 1 : source_fill(decoding->raw, &decoding->input, size, err);

	decoding->ended = ended > 0;
	return MIN(ended, 0);
}

static int read_plain(struct byte_source *source, void *bytes, size_t capacity, struct error *err)
{
	struct decoding *decoding = CONTAINER_OF(source, struct decoding, source);
	size_t size = MIN(capacity, decoding->input.size);

	if (size == 0 && !decoding->ended)
		return decoding->raw->read(decoding->raw, bytes, capacity, err);
	memcpy(bytes, decoding->input.data, size);
	consume(&decoding->input, size);
	return (int)size;
}

/* There is room for any character. Returns the size of those that were converted. */
static int convert(struct decoding *decoding, char *out, size_t capacity, struct error *err)
{
	size_t room = capacity;

	TRY(refill(decoding, INPUT_SIZE, err));

	char *in = (char *)decoding->input.data;
	size_t left = decoding->input.size;

	iconv(decoding->converter, &in, &left, &out, &room);
	consume(&decoding->input, decoding->input.size - left);
	if (room == capacity && left > 0)
		return error_sql(err, "22021", "%s is not valid %s, or is cut short",
				 decoding->name, decoding->encoding);
	return (int)(capacity - room);
}

static int read_converted(struct byte_source *source, void *bytes, size_t capacity,
			  struct error *err)
{
	struct decoding *decoding = CONTAINER_OF(source, struct decoding, source);

	if (decoding->spare_size == 0) {
		if (capacity >= sizeof(decoding->spare))
			return convert(decoding, bytes, capacity, err);

		int converted = convert(decoding, decoding->spare, sizeof(decoding->spare), err);

		TRY(converted);
		decoding->spare_size = (size_t)converted;
	}

	size_t size = MIN(capacity, decoding->spare_size);

	memcpy(bytes, decoding->spare, size);
	decoding->spare_size -= size;
	memmove(decoding->spare, decoding->spare + size, decoding->spare_size);
	return (int)size;
}

int decoding_open(struct decoding *decoding, struct byte_source *raw, const char *name,
		  const char *encoding, struct error *err)
{
	*decoding = (struct decoding){{read_plain}, raw, name};
	TRY(refill(decoding, 4, err));
	for (const struct signature *known = signatures; known < signatures + COUNT_OF(signatures);
	     known++) {
		if (decoding->input.size < known->size ||
		    memcmp(decoding->input.data, known->bytes, known->size) != 0)
			continue;
		if (known->refusal)
			return error_sql(err, "22P04", "%s %s", name, known->refusal);
		encoding = known->encoding;
		decoding->mark_size = known->size;
		consume(&decoding->input, known->size);
		break;
	}
	if (!encoding)
		return 0;
	decoding->converter = iconv_open("UTF-8", encoding);
	if ((intptr_t)decoding->converter == -1)
		return error_set(err, -EINVAL, "unknown encoding \"%s\": iconv -l lists them",
				 encoding);
	decoding->encoding = encoding;
	decoding->source.read = read_converted;
	return 0;
}

void decoding_close(struct decoding *decoding)
{
	if (decoding->encoding)
		iconv_close(decoding->converter);
	buffer_free(&decoding->input);
}
