/* The models that --model offers, in the order of the help text. */
SGMC_MODEL(sgmc_linear)
SGMC_MODEL(sgmc_logistic)
SGMC_MODEL(sgmc_poisson)
SGMC_MODEL(sgmc_softmax)
SGMC_MODEL(sgmc_dirichlet)
SGMC_MODEL(sgmc_mlp)
SGMC_MODEL(sgmc_gaussian_process)
