// SPDX-License-Identifier: MIT
/* The rig's control device, files in /sys and /proc, and modules. */
#include <glob.h>
#include <grp.h>
#include <libkmod.h>
#include <limits.h>
#include <pwd.h>
#include <sys/io.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/utsname.h>

#include "harness.h"
#include "tests/rig/interface.h"

#define TEXT_SIZE    (64 * 1024)
#define NVIDIA_MAJOR 195
#define NVIDIA_OPTIONS                                                                             \
	"NVreg_EnableMSI=0 NVreg_DynamicPowerManagement=0 "                                        \
	"NVreg_RegistryDwords=RmAllowNoGpuInit=1;RmRcWatchdog=0"

#define FORMAT(buffer, format)                                                                     \
	do {                                                                                       \
		va_list arguments;                                                                 \
                                                                                                   \
		va_start(arguments, format);                                                       \
		vsnprintf(buffer, sizeof(buffer), format, arguments);                              \
		va_end(arguments);                                                                 \
	} while (0)

void check_contains(const char *text, const char *part, const char *file, int line)
{
	if (!strstr(text, part))
		_assert_string_equal(text, part, file, line);
}

/* As rigctl, without the cost of a process. */
const char *rig(const char *format, ...)
{
	const int port = RIG_PORT_BASE + RIG_PORT_COMMAND;
	static char reply[TEXT_SIZE];
	char line[128];
	size_t used = 0;
	bool ok;

	FORMAT(line, format);
	outsb(port, line, strlen(line));
	outb('\n', port);
	ok = inb(port) == '+';
	while ((reply[used] = (char)inb(port)))
		used += used < sizeof(reply) - 1;
	if (!ok)
		assert_string_equal(reply, "");
	return reply;
}

long rig_count(const char *command)
{
	return strtol(rig("%s", command), NULL, 10);
}

static const char *line_of_die(unsigned int die)
{
	const char *line = rig("dies");

	while (die--) {
		line = strchr(line, '\n');
		assert_non_null(line++);
	}
	return line;
}

/* A field of "rigctl dies", such as "mapped=". */
long rig_die(unsigned int die, const char *field)
{
	const char *found = strstr(line_of_die(die), field);

	assert_non_null(found);
	return found ? strtol(found + strlen(field), NULL, 10) : -1;
}

const char *pci_address(unsigned int die)
{
	static char address[16];

	assert_int_equal(sscanf(line_of_die(die), "%*s %15s", address), 1);
	return address;
}

/* The address of a bridge on the way to the die. */
const char *above(unsigned int die, unsigned int levels)
{
	static char target[PATH_MAX];
	char path[PATH_MAX];

	snprintf(path, sizeof(path), PCI "/%s/%.*s", pci_address(die), (int)(3 * levels),
		 "../../../");
	assert_non_null(realpath(path, target));
	return strrchr(target, '/') + 1;
}

/* As firmware might have. */
void write_config(const char *device, unsigned int offset, uint32_t value)
{
	char path[PATH_MAX];
	int fd;

	snprintf(path, sizeof(path), PCI "/%s/config", device);
	fd = open(path, O_WRONLY | O_CLOEXEC);
	assert_int_equal(pwrite(fd, &value, sizeof(value), offset), sizeof(value));
	close(fd);
}

const char *driver_of(unsigned int die)
{
	static char target[PATH_MAX];
	char path[PATH_MAX];
	ssize_t size;

	snprintf(path, sizeof(path), PCI "/%s/driver", pci_address(die));
	size = readlink(path, target, sizeof(target) - 1);
	if (size < 0)
		return "";
	target[size] = '\0';
	return strrchr(target, '/') + 1;
}

/* Without the last newline. */
const char *read_file(const char *format, ...)
{
	static char text[TEXT_SIZE];
	char path[PATH_MAX];
	size_t size;
	FILE *file;

	FORMAT(path, format);
	file = fopen(path, "re");
	if (!file) {
		assert_string_equal(path, "a file that can be read");
		return "";
	}
	size = fread(text, 1, sizeof(text) - 1, file);
	fclose(file);
	text[size - (size && text[size - 1] == '\n')] = '\0';
	return text;
}

int write_file(const char *text, const char *format, ...)
{
	char path[PATH_MAX];
	int fd, error;

	FORMAT(path, format);
	fd = open(path, O_WRONLY | O_CLOEXEC);
	if (fd < 0)
		return errno;
	error = write(fd, text, strlen(text)) < 0 ? errno : 0;
	close(fd);
	return error;
}

/* What the kernel has said since the last call. */
const char *new_kernel_log(void)
{
	const int read_and_clear = 4;
	static char text[TEXT_SIZE];
	long size = syscall(SYS_syslog, read_and_clear, text, sizeof(text) - 1);

	assert_true(size >= 0);
	text[size] = '\0';
	return text;
}

/* Every BAR and window, as the hardware has it and as the kernel does. The caller frees it. */
char *describe_board(void)
{
	char *text;
	size_t size;
	glob_t files;
	FILE *out = open_memstream(&text, &size);

	assert_non_null(out);
	fprintf(out, "%s%s\n", rig("dump"), read_file("/proc/iomem"));
	assert_ok(glob(PCI "/*/{resource,driver_override,enable}", GLOB_BRACE, NULL, &files));
	for (size_t i = 0; i < files.gl_pathc; i++)
		fprintf(out, "%s\n%s\n", files.gl_pathv[i], read_file("%s", files.gl_pathv[i]));
	globfree(&files);
	fclose(out);
	return text;
}

/* @name is a path in the build directory of this kernel's modules, without ".ko". */
int insert_module(const char *name, const char *parameters)
{
	struct utsname system;
	char path[PATH_MAX];
	int fd, error;

	assert_ok(uname(&system));
	snprintf(path, sizeof(path), "/opt/barswap/build/kmod/%s/%s.ko", system.release, name);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	assert_true(fd >= 0);
	error = syscall(SYS_finit_module, fd, parameters, 0) ? errno : 0;
	close(fd);
	return error;
}

int remove_module(const char *name)
{
	return syscall(SYS_delete_module, name, O_NONBLOCK) ? errno : 0;
}

static void modprobe(const char *name, const char *options)
{
	struct kmod_ctx *context = kmod_new(NULL, NULL);
	struct kmod_module *module;

	assert_ok(kmod_module_new_from_name(context, name, &module));
	assert_ok(kmod_module_probe_insert_module(module, KMOD_PROBE_IGNORE_COMMAND, options, NULL,
						  NULL, NULL));
	kmod_module_unref(module);
	kmod_unref(context);
}

static void make_node(const char *path, unsigned int major, unsigned int minor)
{
	unlink(path);
	assert_ok(mknod(path, S_IFCHR | 0600, makedev(major, minor)));
}

void load_nvidia(void)
{
	const char *line;
	char path[32];

	if (!access("/sys/module/nvidia_uvm", F_OK))
		return;
	modprobe("nvidia", NVIDIA_OPTIONS);
	modprobe("nvidia_uvm", NULL);

	make_node("/dev/nvidiactl", NVIDIA_MAJOR, 255);
	for (unsigned int minor = 0; minor < BAR_SWAP_MAX_DIES; minor++) {
		snprintf(path, sizeof(path), NODE, (int)minor);
		make_node(path, NVIDIA_MAJOR, minor);
	}
	line = strstr(read_file("/proc/devices"), " nvidia-uvm");
	assert_non_null(line);
	make_node("/dev/nvidia-uvm", strtoul(line - 3, NULL, 10), 0);
}

void unload_nvidia(void)
{
	if (access("/sys/module/nvidia_uvm", F_OK))
		return;
	assert_ok(remove_module("nvidia_uvm"));
	assert_ok(remove_module("nvidia"));
}

int nvidia_minor(unsigned int die)
{
	const char *text = read_file("/proc/driver/nvidia/gpus/%s/information", pci_address(die));
	const char *label = "Device Minor:";

	text = strstr(text, label);
	assert_non_null(text);
	return text ? (int)strtol(text + strlen(label), NULL, 10) : -1;
}

/* The first open starts the die, and fails unless its doorbell can be rung. */
int open_nvidia(unsigned int die)
{
	char path[32];

	snprintf(path, sizeof(path), NODE, nvidia_minor(die));
	return open(path, O_RDWR | O_CLOEXEC);
}

/* As far as freezing every process, and back. The guest's shares would not survive more. */
int suspend(void)
{
	assert_ok(write_file("freezer", "/sys/power/pm_test"));
	assert_ok(write_file("0", "/sys/module/suspend/parameters/pm_test_delay"));
	return write_file("freeze", "/sys/power/state");
}

/* The kernel drops every effective capability with the effective user. */
void become_member(void)
{
	const struct passwd *user = getpwnam("member");
	const struct group *group = getgrnam("barswap");

	if (!user || !group) {
		fail_msg("the guest has no member of barswap");
		return;
	}
	assert_ok(chown(BAR_SWAP_DEVICE, 0, group->gr_gid));
	assert_ok(chmod(BAR_SWAP_DEVICE, 0660));
	assert_ok(setegid(group->gr_gid));
	assert_ok(seteuid(user->pw_uid));
}

void become_root(void)
{
	assert_ok(seteuid(0));
	assert_ok(setegid(0));
}
