// Arithmetic with no rounding error, or only one. WGSL's own fma may round twice.
// A vec2 is the unevaluated sum of its parts.

// If a is zero, or its exponent is at least b's.
fn ordered_sum(a: f32, b: f32) -> vec2<f32> {
  let sum = add_f32(a, b);
  return vec2(sum, add_f32(sub_f32(a, sum), b));
}

fn exact_sum(a: f32, b: f32) -> vec2<f32> {
  let is_ordered = magnitude_bits(a) >= magnitude_bits(b);
  return ordered_sum(select(b, a, is_ordered), select(a, b, is_ordered));
}

// The halves of two mantissas have exact products.
fn exact_product(a: f32, b: f32) -> vec2<f32> {
  let product = mul_f32(a, b);
  let a1 = from_bits(bits(a) & 0xfffff000u);
  let b1 = from_bits(bits(b) & 0xfffff000u);
  let a2 = sub_f32(a, a1);
  let b2 = sub_f32(b, b1);
  let error = kept(kept(kept(a1 * b1 - product) + a1 * b2) + a2 * b1) + a2 * b2;
  return vec2(product, kept(error));
}

fn pair_product(a: vec2<f32>, b: vec2<f32>) -> vec2<f32> {
  let product = exact_product(a.x, b.x);
  return vec2(product.x, kept(a.x * b.y + a.y * b.x + product.y));
}

// The first must be zero or the larger.
fn pair_sum(a: vec2<f32>, b: vec2<f32>) -> vec2<f32> {
  let sum = ordered_sum(a.x, b.x);
  return vec2(sum.x, kept(sum.y + a.y + b.y));
}

fn is_ordinary(x: f32) -> bool { return is_finite(x) && !is_zero(x); }

// The small terms are rounded to an odd mantissa, after which the last sum rounds as the whole would.
fn fused(a: f32, b: f32, c: f32) -> f32 {
  if is_finite(a) && is_finite(b) && !is_finite(c) { return c; }
  if !is_ordinary(a) || !is_ordinary(b) { return add_f32(mul_f32(a, b), c); }
  if is_zero(c) { return mul_f32(a, b); }
  let left = split(a);
  let right = split(b);
  let term = split(c);
  let exponent = left.exponent + right.exponent;
  if term.exponent - exponent > 60 { return c; }
  let product = exact_product(left.mantissa, right.mantissa);
  let large = exact_sum(scale(term.mantissa, max(term.exponent - exponent, -80)), product.x);
  let small = exact_sum(large.y, product.y);
  let is_inexact = !is_zero(small.y);
  let toward_zero = bits(small.x) - u32(is_inexact && has_sign(small.x) != has_sign(small.y));
  return scale(add_f32(large.x, from_bits(toward_zero | u32(is_inexact))), exponent);
}

// C's fmod, by long division of the mantissas.
fn remainder(a: f32, b: f32) -> f32 {
  if !is_finite(a) || is_nan(b) || is_zero(b) { return not_a_number(); }
  if magnitude_bits(a) < magnitude_bits(b) { return a; }
  let divisor = split(b);
  var rest = whole_mantissa(split(a)) % whole_mantissa(divisor);
  for (var places = split(a).exponent - divisor.exponent; places > 0; places -= 8) {
    rest = (rest << u32(min(places, 8))) % whole_mantissa(divisor);
  }
  return copysign(scale(f32(rest), divisor.exponent - 23), a);
}
