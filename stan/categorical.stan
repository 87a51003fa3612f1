// A multilevel multinomial logit for any categorical outcome: vote, turnout or opinion.
// forecast/inference/stan_data.py writes the data, and docs/survey.md explains the algebra.
functions {
  #include functions/likelihood.stan
  #include functions/whitening.stan
}
data {
  int<lower=2> outcomes;
  int<lower=1> coefficients;

  // Four tables, stacked: two of people and days, then areas, then contexts. Their log odds,
  // outcome by outcome, are a sparse matrix times the coefficients.
  int<lower=4> table_rows;
  int<lower=1> design_entries;
  vector[design_entries] design_values;
  array[design_entries] int<lower=1, upper=coefficients> design_columns;
  array[outcomes * table_rows + 1] int<lower=1> design_starts;

  // A cell of respondents is a covariate pattern (a row of each of the first two tables) in a
  // stratum (a row of the last table, which lies in one area).
  int<lower=1> patterns;
  array[patterns] int<lower=1, upper=table_rows> pattern_first;
  array[patterns] int<lower=1, upper=table_rows> pattern_second;
  int<lower=1> areas;
  int<lower=1> strata;
  array[strata] int<lower=1, upper=areas> stratum_area;
  matrix<lower=0, upper=1>[outcomes, areas] standing;
  int<lower=1> layers;
  array[layers] int<lower=1, upper=patterns> layer_size;
  array[sum(layer_size)] int<lower=1, upper=strata> cell_stratum;
  row_vector<lower=0>[sum(layer_size)] cell_total;
  vector[coefficients] sufficient;

  // Numeric predictors of areas, which the sparse matrix leaves out.
  int<lower=1> predictors;
  matrix[predictors, areas] predictor_values;
  array[outcomes, predictors] int<lower=1, upper=coefficients> slope_of;
  matrix<lower=0, upper=1>[outcomes, predictors] has_slope;

  // Priors. `prior_sd` is taken at the scales' estimates; scale number scales + 1 never moves.
  int<lower=0> scales;
  array[coefficients] int<lower=1, upper=scales + 1> scale_of;
  vector<lower=0>[coefficients] prior_sd;
  real log_scale_prior_mean;
  real<lower=0> log_scale_prior_sd;

  // The Gaussian approximation, which only sets the coordinates that are sampled. Coefficients are
  // `dense` (shared, and informed by the data) or `sparse`, after the kind of root that their
  // covariance has. forecast/inference/whitening.py says more.
  vector[scales] log_scale_estimate;
  vector[scales] scale_median;
  vector<lower=0>[scales] scale_slope;
  vector<lower=-1, upper=1>[scales] scale_bend;
  int<lower=1, upper=coefficients> dense;
  int<lower=coefficients - dense, upper=coefficients - dense> sparse;
  array[coefficients] int<lower=1, upper=coefficients> position;
  vector[dense] dense_mode;
  matrix[dense, dense] dense_root;
  vector<lower=0>[dense] dense_shrinkage;
  array[dense] int<lower=1, upper=scales + 1> dense_scale;
  int<lower=1> blocks;
  array[blocks] int<lower=1, upper=dense> block_end;
  matrix<lower=0>[dense, scales + 1] indirect_shrinkage;
  matrix[dense, scales + 1] indirect_gradient;
  vector<lower=0, upper=1>[scales + 1] typical_shrinkage;
  vector[sparse] sparse_mode;
  vector<lower=0, upper=1>[sparse] sparse_shrinkage;
  array[sparse] int<lower=1, upper=scales + 1> sparse_scale;
  int<lower=1, upper=dense> couplings;
  matrix[couplings, dense] coupling_in;
  matrix[sparse, couplings] coupling_out;
  int<lower=0> sparse_root_entries;
  vector[sparse_root_entries] sparse_root_values;
  array[sparse_root_entries] int<lower=1, upper=sparse> sparse_root_columns;
  array[sparse + 1] int<lower=1> sparse_root_starts;
  int<lower=0> passing_entries;
  vector[passing_entries] passing_values;
  array[passing_entries] int<lower=1, upper=sparse> passing_columns;
  array[sparse + 1] int<lower=1> passing_starts;

  // What the gradient is multiplied by, to make leapfrog steps exact for a standard normal.
  real<lower=1> gradient_multiplier;
}
parameters {
  vector[dense] white_dense;
  vector[sparse] white_sparse;
  vector[scales] white_scale;
}
transformed parameters {
  // The log of each scale over its estimate.
  vector[scales + 1] log_ratio = rep_vector(0, scales + 1);
  vector[coefficients] beta;
  real log_jacobian;
  {
    // A hyperbola takes a standard normal to each log scale's skewed posterior.
    vector[scales] curve = sqrt(1 + square(white_scale));
    log_ratio[1 : scales] = scale_median + scale_slope .* (white_scale + scale_bend .* (curve - 1));
    log_jacobian = sum(log1p(scale_bend .* white_scale ./ curve));

    // The relative change in each prior's precision, and the part that reaches earlier coefficients.
    vector[scales + 1] precision_change = exp(-2 * log_ratio) - 1;
    vector[scales + 1] indirect_change = precision_change
                                         ./ (1 + typical_shrinkage .* precision_change);
    vector[dense] pull = dense_shrinkage .* precision_change[dense_scale];
    vector[dense] precision = 1 + pull + indirect_shrinkage * indirect_change;
    vector[dense] later_gradient = indirect_gradient * indirect_change;
    log_jacobian += -0.5 * sum(log(precision));

    vector[coefficients] dense_then_sparse;
    vector[dense] coordinates;
    for (b in 1 : blocks) {
      int first = b == 1 ? 1 : block_end[b - 1] + 1;
      int last = block_end[b];
      vector[last - first + 1] centre = dense_mode[first : last];
      if (b > 1) {
        centre = centre + dense_root[first : last, 1 : (first - 1)] * coordinates[1 : (first - 1)];
      }
      coordinates[first : last] = conditional_normal(white_dense[first : last],
                                    later_gradient[first : last] - pull[first : last] .* centre,
                                    precision[first : last]);
      dense_then_sparse[first : last] = dense_root[first : last, first : last]
                                        * (centre + coordinates[first : last]);
    }
    if (sparse > 0) {
      vector[sparse] sparse_precision = 1 + sparse_shrinkage .* precision_change[sparse_scale];
      vector[sparse] centre = sparse_mode + coupling_out * (coupling_in * coordinates);
      vector[sparse] noise = csr_matrix_times_vector(sparse, sparse, sparse_root_values,
                               sparse_root_columns, sparse_root_starts, white_sparse);
      vector[sparse] given_earlier = centre - noise
                                     + csr_matrix_times_vector(sparse, sparse, passing_values,
                                         passing_columns, passing_starts, noise);
      vector[sparse] own_move = conditional_normal(noise, given_earlier, sparse_precision)
                                - given_earlier;
      dense_then_sparse[(dense + 1) : ] = centre
                                          + csr_matrix_times_vector(sparse, sparse, passing_values,
                                              passing_columns, passing_starts, own_move);
      log_jacobian += -0.5 * sum(log(sparse_precision));
    }
    beta = dense_then_sparse[position];
  }
}
model {
  vector[coefficients] log_sd_ratio = log_ratio[scale_of];
  target += log_jacobian;
  target += -sum(log_sd_ratio) - 0.5 * dot_self(beta .* exp(-log_sd_ratio) ./ prior_sd);
  log_scale_estimate + log_ratio[1 : scales] ~ normal(log_scale_prior_mean, log_scale_prior_sd);

  vector[outcomes * table_rows] flat_odds = exp(csr_matrix_times_vector(outcomes * table_rows,
                                                  coefficients, design_values, design_columns,
                                                  design_starts, beta));
  matrix[outcomes, table_rows] odds;
  matrix[outcomes, predictors] slopes;
  for (k in 1 : outcomes) {
    slopes[k] = beta[slope_of[k]]';
    odds[k] = flat_odds[((k - 1) * table_rows + 1) : (k * table_rows)]';
  }
  matrix[outcomes, patterns] pattern_odds = odds[ : , pattern_first] .* odds[ : , pattern_second];
  int last_area = table_rows - strata;
  matrix[outcomes, areas] area_odds = odds[ : , (last_area - areas + 1) : last_area] .* standing
                                      .* exp((slopes .* has_slope) * predictor_values);
  matrix[outcomes, strata] stratum_odds = area_odds[ : , stratum_area]
                                          .* odds[ : , (last_area + 1) : table_rows];
  target += dot_product(sufficient, beta)
            - sum_log_denominators(pattern_odds, stratum_odds, layer_size, cell_stratum, cell_total);
  target += (gradient_multiplier - 1) * gradient_only(target());
}
