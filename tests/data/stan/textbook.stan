// The same model as one particular set of terms, written the plain way: a column for each respondent.
data {
  int N, K, A, ages, pasts, days;
  array[N] int vote, area, age, past, day;
  vector[N] male, weight;
  vector[A] density;
  matrix[A, K] own, barred;
}
transformed data {
  matrix[K, N] chosen = identity_matrix(K)[ : , vote];
  matrix[K, N] own_here = own[area]';
  matrix[K, N] barred_here = barred[area]';
}
parameters {
  vector[K] intercept, by_sex, by_own, z_density;
  matrix[K, pasts] z_past, z_own_past;
  matrix[K, ages - 1] z_age;
  matrix[K, days - 1] z_day;
  matrix[K, A] z_area;
  real<lower=0> s_past, s_own_past, s_age, s_day, s_density;
  vector<lower=0>[K] s_area;
}
transformed parameters {
  matrix[K, ages] by_age = rep_matrix(0, K, ages);
  matrix[K, days] by_day = rep_matrix(0, K, days);
  matrix[K, pasts] by_past = rep_matrix(intercept, pasts) + s_past * z_past;
  matrix[K, pasts] slope = rep_matrix(by_own, pasts) + s_own_past * z_own_past;
  matrix[K, A] by_area = diag_pre_multiply(s_area, z_area) + s_density * z_density * density';
  for (j in (ages %/% 2 + 2) : ages) by_age[ : , j] = by_age[ : , j - 1] + s_age * z_age[ : , j - 1];
  for (i in 1 : (ages %/% 2)) {
    int j = ages %/% 2 + 1 - i;
    by_age[ : , j] = by_age[ : , j + 1] + s_age * z_age[ : , j];
  }
  for (d in 2 : days) by_day[ : , d] = by_day[ : , d - 1] + s_day * z_day[ : , d - 1];
}
model {
  intercept ~ normal(0, 3);
  by_sex ~ std_normal();
  by_own ~ std_normal();
  z_density ~ std_normal();
  to_vector(z_past) ~ std_normal();
  to_vector(z_own_past) ~ std_normal();
  to_vector(z_age) ~ std_normal();
  to_vector(z_day) ~ std_normal();
  to_vector(z_area) ~ std_normal();
  {s_past, s_own_past, s_age, s_day, s_density} ~ lognormal(log(0.2), 1);
  s_area ~ lognormal(log(0.2), 1);
  matrix[K, N] log_odds = by_past[ : , past] + by_age[ : , age] + by_sex * (male - 0.5)'
                          + by_day[ : , day] + by_area[ : , area]
                          + slope[ : , past] .* own_here + barred_here;
  target += (columns_dot_product(chosen, log_odds) - log(ones_row_vector(K) * exp(log_odds))) * weight;
}
