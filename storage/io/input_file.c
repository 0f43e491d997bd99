/* Bytes go from the descriptor through the decompressor and a lookahead, which shows the head, and
 * are hashed on their way out. */
#include <fcntl.h>
#include <glib.h>
#include <stdio.h>
#include <unistd.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "storage/io/decompress.h"
#include "weir/storage/io/input.h"

#define HEAD_SIZE (64 * KIB)
#define SURVEY_SIZE (256 * KIB)

struct input {
	XXH3_state_t hash;
	struct input_file file;
	struct byte_source raw;
	struct byte_source *plain;
	struct lookahead head;
	struct budget *budget;
	int fd;
	off_t start; /* negative for a pipe */
	_Atomic uint64_t *progress;
	uint64_t bytes_read;
	uint64_t bytes_hashed;
	struct prefix_probe *probe; /* while one is answered */
	size_t sizes_passed;
};

static void write_digest(XXH128_hash_t hash, char *digest)
{
	snprintf(digest, DIGEST_SIZE, "%016" PRIx64 "%016" PRIx64, hash.high64, hash.low64);
}

static int read_raw(struct byte_source *source, void *bytes, size_t capacity, struct error *err)
{
	struct input *input = CONTAINER_OF(source, struct input, raw);
	ssize_t got = TEMP_FAILURE_RETRY(read(input->fd, bytes, capacity));

	if (got < 0)
		return error_set(err, -EIO, "cannot read %s: %m", input->file.name);
	input->bytes_read += (uint64_t)got;
	if (input->progress)
		*input->progress += (uint64_t)got;
	return (int)got;
}

/* How many of the next bytes come before the probe's next stop; 0 if it has none among them. */
static size_t distance_to_stop(struct input *input, struct span bytes)
{
	const struct prefix_probe *probe = input->probe;
	size_t distance = 0;

	if (!probe)
		return 0;
	while (input->sizes_passed < probe->size_count &&
	       probe->sizes[input->sizes_passed] <= input->bytes_hashed)
		input->sizes_passed++;
	if (input->sizes_passed < probe->size_count &&
	    probe->sizes[input->sizes_passed] - input->bytes_hashed <= bytes.size)
		distance = probe->sizes[input->sizes_passed] - input->bytes_hashed;

	const char *line_end = probe->at_lines && input->bytes_hashed < HEAD_SIZE
				       ? memchr(bytes.data, '\n', distance ?: bytes.size)
				       : NULL;

	return line_end ? (size_t)(line_end + 1 - (const char *)bytes.data) : distance;
}

static void hash(struct input *input, struct span bytes)
{
	while (bytes.size) {
		size_t distance = distance_to_stop(input, bytes);
		size_t size = distance ?: bytes.size;
		char digest[DIGEST_SIZE];

		XXH3_128bits_update(&input->hash, span_take(&bytes, size), size);
		input->bytes_hashed += size;
		if (distance) {
			write_digest(XXH3_128bits_digest(&input->hash), digest);
			input->probe->visit(input->probe, input->bytes_hashed, digest);
		}
	}
}

static void reset_hash(struct input *input)
{
	XXH3_128bits_reset(&input->hash);
	input->bytes_hashed = input->sizes_passed = 0;
	input->probe = NULL;
}

static int read_hashed(struct byte_source *source, void *bytes, size_t capacity, struct error *err)
{
	struct input *input = CONTAINER_OF(source, struct input, file.source);
	int got = input->head.source.read(&input->head.source, bytes, capacity, err);

	if (got > 0) {
		hash(input, (struct span){bytes, (size_t)got});
	} else if (got == 0) {
		write_digest(XXH3_128bits_digest(&input->hash), input->file.fingerprint.whole);
		input->file.fingerprint.size = input->bytes_hashed;
	}
	return got;
}

static int begin(struct input *input, struct error *err)
{
	const struct buffer *head = &input->head.start;

	reset_hash(input);
	TRY(decompress_open(&input->raw, input->file.name, input->budget, &input->plain, err));
	lookahead_init(&input->head, input->plain);
	TRY(lookahead_fill(&input->head, HEAD_SIZE, err));
	write_digest(XXH3_128bits(head->data, head->size), input->file.fingerprint.head);
	return 0;
}

static void end(struct input *input)
{
	lookahead_free(&input->head);
	g_clear_pointer(&input->plain, decompress_close);
}

int input_file_open(const char *path, struct budget *budget, _Atomic uint64_t *progress,
		    struct input_file **file, struct error *err)
{
	struct input *input = memory_zalloc(NULL, sizeof(*input));
	bool is_standard = strcmp(path, "-") == 0;

	input->file = (struct input_file){{read_hashed}, is_standard ? "standard input" : path};
	input->raw.read = read_raw;
	input->budget = budget;
	input->progress = progress;
	input->fd = is_standard ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
	*file = &input->file;
	if (input->fd < 0)
		return error_set(err, -EIO, "cannot read %s: %m", input->file.name);
	input->start = lseek(input->fd, 0, SEEK_CUR);
	return begin(input, err);
}

static int cannot_keep(const struct input *input, struct error *err)
{
	return error_set(err, -EIO, "cannot keep %s in %s, to see whether it is new: %m",
			 input->file.name, g_get_tmp_dir());
}

/* Reads to the end. With a `copy`, that then takes the descriptor's place. */
static int drain(struct input *input, FILE *copy, struct error *err)
{
	g_autofree void *bytes = g_malloc(SURVEY_SIZE);
	int got;

	while ((got = read_hashed(&input->file.source, bytes, SURVEY_SIZE, err)) > 0)
		if (copy && fwrite(bytes, (size_t)got, 1, copy) != 1)
			return cannot_keep(input, err);
	if (got == 0 && copy && (fflush(copy) != 0 || dup3(fileno(copy), input->fd, O_CLOEXEC) < 0))
		return cannot_keep(input, err);
	return got;
}

static int drain_pipe(struct input *input, struct error *err)
{
	g_autofree char *path = g_build_filename(g_get_tmp_dir(), "weir-XXXXXX", NULL);
	int fd = mkostemp(path, O_CLOEXEC);

	if (fd < 0)
		return cannot_keep(input, err);
	unlink(path);

	FILE *copy = fdopen(fd, "w");
	int rc = drain(input, copy, err);

	fclose(copy);
	input->start = 0;
	return rc;
}

void input_file_probe_head(struct input_file *file, struct prefix_probe *probe)
{
	struct input *input = CONTAINER_OF(file, struct input, file);

	input->probe = probe;
	hash(input, (struct span){input->head.start.data, input->head.start.size});
	reset_hash(input);
}

int input_file_survey(struct input_file *file, struct prefix_probe *probe, struct error *err)
{
	struct input *input = CONTAINER_OF(file, struct input, file);

	input->probe = probe;
	TRY(input->start < 0 ? drain_pipe(input, err) : drain(input, NULL, err));
	if (lseek(input->fd, input->start, SEEK_SET) < 0)
		return error_set(err, -EIO, "cannot read %s again: %m", file->name);
	if (input->progress)
		*input->progress -= input->bytes_read;
	end(input);
	return begin(input, err);
}

void input_file_close(struct input_file *file)
{
	if (!file)
		return;

	struct input *input = CONTAINER_OF(file, struct input, file);

	end(input);
	if (input->fd >= 0)
		close(input->fd);
	memory_free(NULL, input);
}
