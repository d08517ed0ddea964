// SPDX-License-Identifier: MIT
#include "daemon/ctl/ctl.h"

int command_check(int argc, char **argv)
{
	return misuse("%s is not built yet", argv[argc - argc]);
}
