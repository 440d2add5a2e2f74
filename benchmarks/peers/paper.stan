// Models 5 and 2 of Onicescu and Lawson (2018), vectorised. Rows are sorted with the deaths first.
data {
  int n, deaths, p, areas, spatial;
  matrix[n, p] x;
  vector[n] log_time;
  array[n] int area, died;
  matrix[areas, areas - 1] spatial_root;
}
parameters {
  array[2] vector[p + 1] beta;
  array[2] vector<lower=0.01, upper=10>[p + 1] z_scale;
  array[2] real<lower=0, upper=10> sd_iid;
  array[2 * spatial] real<lower=0, upper=10> sd_spatial;
  array[2] vector[areas] z_iid;
  array[2 * spatial] vector[areas - 1] z_spatial;
  real<lower=0> shape;
  real<lower=0, upper=1> fraction;
}
model {
  array[2] vector[areas] level;
  for (half in 1:2) {
    beta[half] ~ normal(0, z_scale[half]);
    z_iid[half] ~ std_normal();
    level[half] = beta[half, 1] + sd_iid[half] * z_iid[half];
    if (spatial) {
      z_spatial[half] ~ std_normal();
      level[half] += sd_spatial[half] * (spatial_root * z_spatial[half]);
    }
  }
  shape ~ lognormal(0, 0.1);
  vector[n] z = level[1][area] + x * beta[1, 2:] + shape * log_time;
  vector[n] hazard = exp(z);
  target += deaths * (log1m(fraction) + log(shape)) + sum(z[:deaths]) - sum(hazard[:deaths]);
  target += sum(log(fraction + (1 - fraction) * exp(-hazard[deaths + 1:])));
  died ~ bernoulli_logit_glm(x, level[2][area], beta[2, 2:]);
}
