/* SPDX-License-Identifier: MIT */
/*
 * The NVIDIA driver's device nodes, which it leaves to user space to create.
 *
 * cuInit() opens every die that it finds in /dev, and opening one that is swapped out
 * hangs. So a swapped die's node is in /dev only while that die is pinned.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#define NODE_PATH_SIZE 32

/* Returns "path". */
char *node_path(char *path, int minor);

/* Creates a node for root and "group". One that has the right number already is left as it is. */
int node_create(const char *path, dev_t number, gid_t group);

int node_show(int minor, gid_t group);
void node_hide(int minor);

/* Removes the nodes that an earlier barswapd showed. */
void node_hide_stale(gid_t group);

/* Asks the driver for a die's minor number. */
int node_find_minor(const char *address);
