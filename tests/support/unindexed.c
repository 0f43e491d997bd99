#include "tests/support/unindexed.h"

#include <fcntl.h>
#include <glib.h>
#include <unistd.h>

#include "storage/io/checksum.h"
#include "storage/segment/layout.h"
#include "tests/support/test.h"

#define UNKNOWN_KIND 99

static void hide_in_file(const char *path)
{
	int fd = open(path, O_RDWR);
	struct stored_trailer trailer;
	off_t trailer_at = lseek(fd, -(off_t)sizeof(trailer), SEEK_END);

	assert_int_equal(pread(fd, &trailer, sizeof(trailer), trailer_at), sizeof(trailer));

	struct stored_extent *extent = &trailer.directory;
	g_autofree struct stored_section *sections = g_malloc(extent->size);

	assert_int_equal(pread(fd, sections, extent->size, (off_t)extent->offset), extent->size);
	for (size_t i = 0; i < extent->size / sizeof(*sections); i++)
		if (sections[i].kind >= SECTION_KIND_COUNT)
			sections[i].kind = UNKNOWN_KIND;
	extent->checksum = checksum(0, sections, extent->size);
	trailer.checksum = checksum(0, &trailer, offsetof(struct stored_trailer, checksum));
	assert_int_equal(pwrite(fd, sections, extent->size, (off_t)extent->offset), extent->size);
	assert_int_equal(pwrite(fd, &trailer, sizeof(trailer), trailer_at), sizeof(trailer));
	close(fd);
}

void hide_indexes(const char *folder)
{
	g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);

	assert_non_null(listing);
	for (const char *name; (name = g_dir_read_name(listing));) {
		g_autofree char *path = g_build_filename(folder, name, NULL);

		if (g_str_has_suffix(name, ".seg"))
			hide_in_file(path);
	}
}
