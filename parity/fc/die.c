// SPDX-License-Identifier: MIT
/* A device together with the kernels loaded on it. */
#include "die.h"

#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

extern const char q3k_matvec_ptx[], rope_ptx[], qk_rms_norm_ptx[], moe_router_ptx[],
	moe_shared_gate_ptx[], ssm_recurrence_ptx[], ssm_conv_ptx[], ssm_gated_norm_ptx[],
	matvec_f32_ptx[], swiglu_ptx[], weighted_sum_ptx[], q3k_matvec_packed_ptx[],
	q3k_repack_ptx[], qk_rms_norm_256_ptx[], ssm_conv_4_ptx[], ssm_gated_norm_128_ptx[];

static const struct image {
	const char *name, *ptx;
} images[FC_KERNELS] = {
	[FC_Q3K_MATVEC] = { "q3k_matvec", q3k_matvec_ptx },
	[FC_ROPE] = { "rope", rope_ptx },
	[FC_QK_RMS_NORM] = { "qk_rms_norm", qk_rms_norm_ptx },
	[FC_MOE_ROUTER] = { "moe_router", moe_router_ptx },
	[FC_MOE_SHARED_GATE] = { "moe_shared_gate", moe_shared_gate_ptx },
	[FC_SSM_RECURRENCE] = { "ssm_recurrence", ssm_recurrence_ptx },
	[FC_SSM_CONV] = { "ssm_conv", ssm_conv_ptx },
	[FC_SSM_GATED_NORM] = { "ssm_gated_norm", ssm_gated_norm_ptx },
	[FC_MATVEC_F32] = { "matvec_f32", matvec_f32_ptx },
	[FC_SWIGLU] = { "swiglu", swiglu_ptx },
	[FC_WEIGHTED_SUM] = { "weighted_sum", weighted_sum_ptx },
	[FC_Q3K_MATVEC_PACKED] = { "q3k_matvec_packed", q3k_matvec_packed_ptx },
	[FC_Q3K_REPACK] = { "q3k_repack", q3k_repack_ptx },
	[FC_QK_RMS_NORM_256] = { "qk_rms_norm_256", qk_rms_norm_256_ptx },
	[FC_SSM_CONV_4] = { "ssm_conv_4", ssm_conv_4_ptx },
	[FC_SSM_GATED_NORM_128] = { "ssm_gated_norm_128", ssm_gated_norm_128_ptx },
};

struct fc_die {
	bs_device *device;
	pthread_mutex_t lock; /* for the rest */
	bool loaded[FC_KERNELS];
	bs_kernel kernels[FC_KERNELS];
};

static _Thread_local char last_error[FC_ERROR_MAX];

void fc_set_error(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(last_error, sizeof(last_error), format, args);
	va_end(args);
}

const char *fc_last_error(void)
{
	return last_error;
}

int fc_die_open(bs_context *ctx, int number, fc_die **die)
{
	fc_die *opened;
	int status;

	if (!die)
		return fc_fail(-EINVAL, "the place for the die is NULL");
	*die = NULL;

	opened = calloc(1, sizeof(*opened));
	if (!opened)
		return fc_fail(-ENOMEM, "out of host memory");
	status = bs_device_open(ctx, number, &opened->device);
	if (status < 0) {
		free(opened);
		return fc_fail(status, "%s", bs_last_error());
	}
	pthread_mutex_init(&opened->lock, NULL);
	*die = opened;
	return 0;
}

void fc_die_close(fc_die *die)
{
	if (!die)
		return;
	bs_device_close(die->device);
	pthread_mutex_destroy(&die->lock);
	free(die);
}

bs_device *fc_die_device(const fc_die *die)
{
	return die ? die->device : NULL;
}

static int load(bs_device *device, const struct image *image, bs_kernel *kernel)
{
	bs_module module;
	int status = bs_module_load(device, image->ptx, strlen(image->ptx) + 1, &module);

	return status < 0 ? status : bs_module_kernel(device, module, image->name, kernel);
}

/* The driver compiles PTX as it loads it, so a program pays only for the kernels that it runs. */
int fc_die_kernel(fc_die *die, enum fc_kernel which, bs_kernel *kernel)
{
	int status = 0;

	pthread_mutex_lock(&die->lock);
	if (!die->loaded[which]) {
		status = load(die->device, &images[which], &die->kernels[which]);
		die->loaded[which] = status == 0;
	}
	*kernel = die->kernels[which];
	pthread_mutex_unlock(&die->lock);
	return status;
}

int fc_die_load_kernels(fc_die *die)
{
	if (!die)
		return fc_fail(-EINVAL, "load_kernels: no die is open");

	for (enum fc_kernel which = 0; which < FC_KERNELS; which++) {
		bs_kernel kernel;
		int status = fc_die_kernel(die, which, &kernel);

		if (status < 0)
			return fc_fail(status, "load_kernels: %s: %s", images[which].name,
				       bs_last_error());
	}
	return 0;
}
