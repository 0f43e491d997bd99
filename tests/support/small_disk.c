#include "tests/support/small_disk.h"

#include <fcntl.h>
#include <glib.h>
#include <sched.h>
#include <sys/mount.h>
#include <unistd.h>

static bool write_text(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY);

	return fd >= 0 && write(fd, text, strlen(text)) > 0 && close(fd) == 0;
}

bool small_disk_prepare(void)
{
	g_autofree char *users = g_strdup_printf("%u %u 1", getuid(), getuid());
	g_autofree char *groups = g_strdup_printf("%u %u 1", getgid(), getgid());

	return unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0 &&
	       write_text("/proc/self/uid_map", users) &&
	       write_text("/proc/self/setgroups", "deny") &&
	       write_text("/proc/self/gid_map", groups);
}

bool small_disk_mount(const char *folder, size_t size)
{
	g_autofree char *options = g_strdup_printf("size=%zu", size);

	return mount("small", folder, "tmpfs", 0, options) == 0;
}
