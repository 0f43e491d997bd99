#include "control/cluster/standby.h"

#include <poll.h>

#include "control/rpc/channel.h"
#include "weir/storage/base/log.h"

#define TRY_INTERVAL_MS 200

int standby_wait(const struct config *config, int stop, struct leadership **leadership,
		 struct error *err)
{
	struct error last_logged = {0};
	bool stands_by = false;

	TRY(leadership_open(config->catalog_url.data, config->folder,
			    address_to_text(config->appliances.addresses).text, leadership, err));
	do {
		int rc = leadership_try(*leadership, err);

		if (rc > 0)
			return stands_by ? STANDBY_TOOK_OVER : STANDBY_LEADS;
		/* A standby that has once been let in must outlast whatever befalls the server. */
		if (rc < 0 && rc != -ECONNRESET && !stands_by)
			return rc;
		if (rc == 0)
			error_word(err, -EAGAIN, "standing by");
		if (strcmp(err->message, last_logged.message) != 0)
			rc == 0 ? log_info("%s", err->message) : log_warning("%s", err->message);
		last_logged = *err;
		stands_by |= rc == 0;
	} while (poll(&(struct pollfd){stop, POLLIN}, 1, TRY_INTERVAL_MS) <= 0);
	return STANDBY_STOPPED;
}
