// The SDK's float32 functions, with its coefficients. WGSL's own are loose, and wrong outside a
// narrow range: its sin need only be within 2^-11, and its pow takes no negative base.

const log2_e = 1.4426950408889634;
const sqrt_2 = 1.4142135623730951;
const exp_limit = 110.0;

fn nan_or(x: f32, result: f32) -> f32 { return select(result, x, is_nan(x)); }
fn at_most(x: f32, limit: f32) -> f32 { return select(x, limit, less(limit, x)); }
fn at_least(x: f32, limit: f32) -> f32 { return select(x, limit, less(x, limit)); }

fn square_root(x: f32) -> f32 {
  let usual = select(x, kept(sqrt(x)), is_ordinary(x));
  return select(usual, not_a_number(), less(x, 0.0));
}

// e^(x + low) is (1 + mantissa) * 2^exponent, for x within exp_limit.
fn exp_parts(x: f32, low: f32) -> Parts {
  let n = round(x * log2_e);
  let r = kept(kept(x - n * ln2_0) + kept(low - n * ln2_1));
  return Parts(kept(r * r * exp_polynomial(r) + r), i32(n));
}

fn exp_of_sum(x: f32, low: f32) -> f32 {
  let within = at_least(at_most(x, exp_limit), -exp_limit);
  let parts = exp_parts(within, select(0.0, low, equal(within, x)));
  return nan_or(x, scale(add_f32(parts.mantissa, 1.0), parts.exponent));
}

fn exponential(x: f32) -> f32 { return exp_of_sum(x, 0.0); }

fn exp_minus_one(x: f32) -> f32 {
  let parts = exp_parts(at_least(at_most(x, exp_limit), -40.0), 0.0);
  let less_one = sub_f32(1.0, power_of_two(-min(parts.exponent, 60)));
  return nan_or(x, copysign(scale(add_f32(parts.mantissa, less_one), parts.exponent), x));
}

fn hyperbolic_tangent(x: f32) -> f32 {
  let parts = exp_parts(at_most(magnitude(x), 20.0) * -2.0, 0.0);
  let power = power_of_two(parts.exponent);
  let rest = mul_f32(parts.mantissa, power);
  return nan_or(x, copysign(kept(rest + kept(power - 1.0)) / kept(rest + kept(power + 1.0)), x));
}

// For a positive finite x. The mantissa is from sqrt(1/2) to sqrt(2).
fn centred_parts(x: f32) -> Parts {
  let parts = split(x);
  let is_high = parts.mantissa > sqrt_2;
  return Parts(parts.mantissa * select(1.0, 0.5, is_high), parts.exponent + i32(is_high));
}

// log((1 + f) * 2^exponent), or what log(x) is if x is not positive and finite.
fn log_of_parts(f: f32, exponent: i32, x: f32) -> f32 {
  let correction = f * f * (f * log_polynomial(f) - 0.5);
  let usual = f32(exponent) * ln2_0 + kept(f + kept(f32(exponent) * ln2_1 + correction));
  let limit = select(select(x, not_a_number(), has_sign(x)), negated(infinity()), is_zero(x));
  return select(limit, kept(usual), is_ordinary(x) && !has_sign(x));
}

fn logarithm(x: f32) -> f32 {
  let parts = centred_parts(x);
  return log_of_parts(sub_f32(parts.mantissa, 1.0), parts.exponent, x);
}

fn log_one_plus(x: f32) -> f32 {
  let sum = add_f32(1.0, x);
  let exponent = centred_parts(sum).exponent;
  let f = add_f32(scale(x, -exponent), sub_f32(power_of_two(-min(exponent, 60)), 1.0));
  return select(log_of_parts(f, exponent, sum), x, is_zero(x));
}

fn error_function(x: f32) -> f32 {
  let a = at_most(magnitude(x), 6.0);
  let inner = a * erf_polynomial(a * a) + a;
  let b = a * sqrt_2;
  let q = kept(tail_q_polynomial(b));
  let outer = 1.0 - exponential(-a * a) * (2.0 * tail_c_0 * q / kept(b * q + tail_p_polynomial(b)));
  return nan_or(x, copysign(select(outer, inner, a < 1.0), x));
}

// The high word of a product.
fn high_word(a: u32, b: u32) -> u32 {
  let middle = (a >> 16u) * (b & 0xffffu) + (((a & 0xffffu) * (b & 0xffffu)) >> 16u);
  let other = (a & 0xffffu) * (b >> 16u) + (middle & 0xffffu);
  return (a >> 16u) * (b >> 16u) + (middle >> 16u) + (other >> 16u);
}

// 96 bits of 1 / pi, of which the first is worth 2^-place. Indexing an array would make Mesa take
// seconds to compile a few sines.
fn inverse_pi_bits(place: i32) -> vec3<u32> {
  let first = u32(place + 31);
  var words = vec4(0u, 0x517cc1b7u, 0x27220a94u, 0xfe13abe8u);
  words = select(words, vec4(words.yzw, 0xfa9a6ee0u), first >= 32u);
  words = select(words, vec4(words.yzw, 0x6db14accu), first >= 64u);
  words = select(words, vec4(words.yzw, 0x9e21c820u), first >= 96u);
  words = select(words, vec4(words.yzw, 0xff28b1d5u), first >= 128u);
  return (words.xyz << vec3(first % 32u)) | ((words.yzw >> vec3(1u)) >> vec3(31u - first % 32u));
}

// sin(a + quarters * pi / 2), for an `a` of 0 or more and 0 or 1 quarters.
fn turned_sine(a: f32, quarters: u32) -> f32 {
  var r: f32;  // from the nearest zero of the wave
  var falls_there: u32;
  if magnitude_bits(a) <= bits(6144.0) {
    let halves = round(a * 0.3183098861837907 + 0.5 * f32(quarters));
    let turns = kept(halves - 0.5 * f32(quarters));
    r = kept(kept(kept(kept(a - turns * pi_0) - turns * pi_1) - turns * pi_2) - turns * pi_3);
    falls_there = u32(halves) & 1u;
  } else {
    // a / pi modulo 2, in fixed point. Only 96 bits of 1 / pi bear on that.
    let whole = whole_mantissa(split(a));
    let inverse = inverse_pi_bits(split(a).exponent - 23);
    let middle = whole * inverse.y;
    let low = middle + high_word(whole, inverse.z);
    let high = whole * inverse.x + high_word(whole, inverse.y) + u32(low < middle) + (quarters << 30u);
    r = f32_of_wide(wide(low << 1u, (high << 1u) | (low >> 31u))) * (3.141592653589793 * 0x1p-64);
    falls_there = (high + (1u << 30u)) >> 31u;
  }
  let result = kept(r * (r * r) * sin_polynomial(r * r)) + r;
  return select(not_a_number(), from_bits(bits(result) ^ (falls_there << 31u)), is_finite(a));
}

fn sine(x: f32) -> f32 { return from_bits(bits(turned_sine(magnitude(x), 0u)) ^ (bits(x) & sign_bit)); }
fn cosine(x: f32) -> f32 { return turned_sine(magnitude(x), 1u); }

// For a positive finite x, with the ten or so extra bits that e^(y log x) uses up.
fn pair_log(x: f32) -> vec2<f32> {
  let parts = centred_parts(x);
  let f = sub_f32(parts.mantissa, 1.0);
  let divisor = ordered_sum(2.0, f);
  let quotient = kept(f / divisor.x);
  let back = exact_product(quotient, divisor.x);
  let s = vec2(quotient, (kept(sub_f32(f, back.x) - back.y) - quotient * divisor.y) / divisor.x);

  // log(1 + f) = 2 atanh(s) = 2s + s^3 (2/3 + ...)
  let z = pair_product(s, s);
  let series =
      pair_sum(vec2(two_thirds_0, two_thirds_1), vec2(kept(z.x * atanh_polynomial(z.x)), z.y * 0.4));
  let n = f32(parts.exponent);
  let sum = pair_sum(vec2(n * ln2_0, n * ln2_1),
                     pair_sum(2.0 * s, pair_product(pair_product(z, s), series)));
  return ordered_sum(sum.x, sum.y);
}

// Rounds once at the end, so that a power such as 3^2 comes out exactly.
fn pair_exp(x: vec2<f32>) -> f32 {
  let high = at_least(at_most(x.x, exp_limit), -exp_limit);
  let n = round(high * log2_e);
  let r = exact_sum(kept(high - n * ln2_0), kept(select(0.0, x.y, equal(high, x.x)) - n * ln2_1));
  let lead = ordered_sum(1.0, r.x);
  let rest = r.x * r.x * exp_polynomial(r.x) + (r.y * lead.x + lead.y);
  return scale(add_f32(lead.x, kept(rest)), i32(n));
}

// With the special cases of C's pow.
fn power(x: f32, y: f32) -> f32 {
  if is_zero(y) || equal(x, 1.0) { return 1.0; }
  if equal(y, 2.0) { return mul_f32(x, x); }
  let is_whole = !is_finite(y) || equal(floor(y), y);
  if is_nan(x) || is_nan(y) || (is_ordinary(x) && has_sign(x) && !is_whole) { return not_a_number(); }
  // A larger exponent overflows or underflows for every base but 1.
  let within = at_least(at_most(y, 0x1p70f), -0x1p70f);
  let usual = pair_exp(pair_product(pair_log(magnitude(x)), vec2(within, 0.0)));
  let size = select(select(0.0, infinity(), is_zero(x) == has_sign(y)), usual, is_ordinary(x));
  let is_odd = is_whole && !equal(floor(within * 0.5), within * 0.5);
  return select(size, copysign(size, x), is_odd);
}
