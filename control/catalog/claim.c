#include "control/catalog/claim.h"

#include <fcntl.h>
#include <unistd.h>

int claim_open(const char *path, struct error *err)
{
	int holder = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);

	return holder >= 0 ? holder
			   : error_set(err, -EIO, "cannot open %s: %s", path, strerror(errno));
}

/* These locks belong to the open file, not to the process, so threads see each other's. */
static int control(int holder, int command, struct flock *lock, struct error *err)
{
	if (TEMP_FAILURE_RETRY(fcntl(holder, command, lock)) < 0)
		return error_set(err, errno == EAGAIN ? -EAGAIN : -EIO,
				 "cannot lock the catalog: %s", strerror(errno));
	return 0;
}

int claim_set(int holder, enum claim_kind kind, int64_t first, int64_t end, struct error *err)
{
	static const short types[] = {
		[CLAIM_SHARED] = F_RDLCK, [CLAIM_SOLE] = F_WRLCK, [CLAIM_NONE] = F_UNLCK};
	struct flock lock = {.l_type = types[kind], .l_start = first, .l_len = end - first};

	return first < end ? control(holder, F_OFD_SETLKW, &lock, err) : 0;
}

int claim_try(int holder, int64_t number, struct error *err)
{
	struct flock lock = {.l_type = F_WRLCK, .l_start = number, .l_len = 1};
	int rc = control(holder, F_OFD_SETLK, &lock, err);

	return rc == -EAGAIN ? 0 : rc ?: 1;
}

/* The kernel names any one lock in the way, so ask again below it until there is none. */
int claim_lowest(int holder, int64_t first, int64_t end, int64_t *lowest, struct error *err)
{
	for (*lowest = end; *lowest > first;) {
		struct flock lock = {.l_type = F_WRLCK, .l_start = first, .l_len = *lowest - first};

		TRY(control(holder, F_OFD_GETLK, &lock, err));
		if (lock.l_type == F_UNLCK)
			break;
		*lowest = MAX(lock.l_start, first);
	}
	return 0;
}
