/* The way back from a regression's theta to the coordinates of a frame. */
#ifndef SGMC_GRADIENTS_FRAME_INVERSE_H
#define SGMC_GRADIENTS_FRAME_INVERSE_H

#include "gradients/frame.h"

/* Not for the white frame of --prior-only. It overwrites theta and scratch[size]. False when out of
 * memory. */
bool sgmc_frame_invert(sgmc_frame *frame, double *theta, double *scratch, float *u);

#endif
