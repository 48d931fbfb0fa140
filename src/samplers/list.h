/* The samplers that --sampler offers, in the order of the help text. */
SGMC_SAMPLER(sgmc_auto)
SGMC_SAMPLER(sgmc_sgld)
SGMC_SAMPLER(sgmc_hmc)
SGMC_SAMPLER(sgmc_swag)
