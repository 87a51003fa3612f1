// Figures from simulations, rounded as forecast/rendering/rounding.py rounds them.
const sum = (values) => values.reduce((a, b) => a + b, 0);

// Never a certainty.
function frequency(chance) {
  const count = Math.round(100 * chance);
  return count < 1 ? "under 1 in 100" : count > 99 ? "over 99 in 100" : `${count} in 100`;
}

// The low end of the central 95%, the median, and the high end.
function quantiles(values) {
  const ordered = Int32Array.from(values).sort();
  return [25, 500, 975].map((thousandths) => ordered[Math.ceil((thousandths * ordered.length) / 1000) - 1]);
}

// Whole numbers in proportion to `values` that add up to `total`, by largest remainder.
function apportion(values, total, most = values.map(() => total)) {
  const exact = values.map((value) => (value * total) / sum(values) + 1e-9);
  const whole = exact.map((value, k) => Math.min(Math.floor(value), most[k]));
  while (sum(whole) < total) {
    const claims = exact.map((value, k) => (whole[k] < most[k] ? value - whole[k] : -Infinity));
    whole[claims.indexOf(Math.max(...claims))]++;
  }
  return whole;
}
