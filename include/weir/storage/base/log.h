/* The daemons' log: one timed line for each call, on standard error. Any thread may call these. */
#pragma once

#include "weir/storage/base/common.h"

void log_line(const char *level, const char *format, ...) WEIR_PRINTF(2, 3);

#define log_info(...) log_line("info", __VA_ARGS__)
#define log_warning(...) log_line("warning", __VA_ARGS__)
#define log_error(...) log_line("error", __VA_ARGS__)
