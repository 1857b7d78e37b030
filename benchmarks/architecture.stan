// The drift model with the published priors, for timing MCMC beside the quadrature.
data {
  int<lower=1> snps;
  vector<lower=0, upper=0.5>[snps] f;
  vector[snps] effect;
  real<lower=0, upper=1> drift;
}
transformed data {
  real precision = 1 / drift - 1;
}
parameters {
  real<lower=-2, upper=2> S;
  real<lower=0, upper=2> sigma;
  vector<lower=0, upper=0.5>[snps] p;
}
model {
  f ~ beta(precision * p, precision * (1 - p));
  effect ~ normal(0, sigma * exp(0.5 * S * log(p .* (1 - p))));
}
