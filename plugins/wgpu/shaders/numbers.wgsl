// Elements: their bits, order, arithmetic and conversions.
//
// WGSL lets a compiler reorder float arithmetic, and assume that nothing is NaN or infinite. So
// floats are compared as integers, and each result passes through a zero that it cannot see.

// An int64: the low word, and the high one.
alias wide = vec2<u32>;

const sign_bit = 0x80000000u;
const infinite_bits = 0x7f800000u;

fn bits(x: f32) -> u32 { return bitcast<u32>(x); }
fn from_bits(word: u32) -> f32 { return bitcast<f32>(word ^ u32(hidden_zero())); }
fn kept(x: f32) -> f32 { return from_bits(bits(x)); }
fn infinity() -> f32 { return from_bits(infinite_bits); }
fn not_a_number() -> f32 { return from_bits(0x7fc00000u); }

fn magnitude_bits(x: f32) -> u32 { return bits(x) & ~sign_bit; }
fn is_nan(x: f32) -> bool { return magnitude_bits(x) > infinite_bits; }
fn is_finite(x: f32) -> bool { return magnitude_bits(x) < infinite_bits; }
fn is_zero(x: f32) -> bool { return magnitude_bits(x) == 0u; }
fn has_sign(x: f32) -> bool { return bits(x) >= sign_bit; }
fn negated(x: f32) -> f32 { return from_bits(bits(x) ^ sign_bit); }
fn magnitude(x: f32) -> f32 { return from_bits(magnitude_bits(x)); }
fn copysign(x: f32, other: f32) -> f32 {
  return from_bits(magnitude_bits(x) | (bits(other) & sign_bit));
}
fn sign_of(x: f32) -> f32 { return select(copysign(1.0, x), x, is_zero(x) || is_nan(x)); }

// These rise with the number. The two zeros are equal, and NaN is the highest.
fn rank_f32(x: f32) -> u32 {
  let size = magnitude_bits(x);
  return select(select(sign_bit + size, sign_bit - size, has_sign(x)), ~0u, is_nan(x));
}
fn rank_i32(x: i32) -> u32 { return bitcast<u32>(x) ^ sign_bit; }
fn rank_u32(x: u32) -> u32 { return x; }
fn rank_bool(x: bool) -> u32 { return u32(x); }

fn equal(a: f32, b: f32) -> bool { return rank_f32(a) == rank_f32(b) && !is_nan(b); }
fn less(a: f32, b: f32) -> bool { return rank_f32(a) < rank_f32(b) && !is_nan(b); }
fn less_equal(a: f32, b: f32) -> bool { return rank_f32(a) <= rank_f32(b) && !is_nan(b); }

// NaN if either is, and +0 is above -0.
fn max_f32(a: f32, b: f32) -> f32 {
  return select(select(b, a, rank_f32(a) > rank_f32(b)), from_bits(bits(a) & bits(b)), equal(a, b));
}
fn min_f32(a: f32, b: f32) -> f32 { return negated(max_f32(negated(a), negated(b))); }
fn add_f32(a: f32, b: f32) -> f32 { return kept(a + b); }
fn sub_f32(a: f32, b: f32) -> f32 { return kept(a + negated(b)); }
fn mul_f32(a: f32, b: f32) -> f32 { return kept(a * b); }

// WGSL promises nothing for a divisor above 2^126.
fn div_f32(a: f32, b: f32) -> f32 {
  let factor = select(1.0, 0.25, magnitude_bits(b) > bits(0x1p125f));
  return kept(mul_f32(a, factor) / mul_f32(b, factor));
}

fn max_i32(a: i32, b: i32) -> i32 { return max(a, b); }
fn min_i32(a: i32, b: i32) -> i32 { return min(a, b); }
fn add_i32(a: i32, b: i32) -> i32 { return a + b; }
fn mul_i32(a: i32, b: i32) -> i32 { return a * b; }
fn max_u32(a: u32, b: u32) -> u32 { return max(a, b); }
fn min_u32(a: u32, b: u32) -> u32 { return min(a, b); }
fn add_u32(a: u32, b: u32) -> u32 { return a + b; }
fn mul_u32(a: u32, b: u32) -> u32 { return a * b; }
fn max_bool(a: bool, b: bool) -> bool { return a || b; }
fn min_bool(a: bool, b: bool) -> bool { return a && b; }
fn add_bool(a: bool, b: bool) -> bool { return a || b; }
fn mul_bool(a: bool, b: bool) -> bool { return a && b; }

fn power_of_two(n: i32) -> f32 { return from_bits(u32(n + 127) << 23u); }

// x * 2^n, which overflows and underflows properly.
fn scale(x: f32, n: i32) -> f32 {
  let within = clamp(n, -252, 254);
  return mul_f32(mul_f32(x, power_of_two(within >> 1u)), power_of_two(within - (within >> 1u)));
}

struct Parts {
  mantissa: f32,
  exponent: i32,
}

// For a finite x that is not zero. The mantissa has its sign, and a magnitude from 1 up to 2.
fn split(x: f32) -> Parts {
  let size = magnitude_bits(x);
  let shift = max(countLeadingZeros(size), 8u) - 8u;
  let mantissa = from_bits(((size << shift) & 0x7fffffu) | bits(1.0));
  return Parts(copysign(mantissa, x), max(i32(size >> 23u), 1) - 127 - i32(shift));
}

fn whole_mantissa(parts: Parts) -> u32 { return (bits(parts.mantissa) & 0x7fffffu) | 0x800000u; }

fn wide_negated_if(negate: bool, x: wide) -> wide {
  return select(x, wide(0u - x.x, ~x.y + u32(x.x == 0u)), negate);
}

// As the `cast` op. An integer of 32 bits is converted by way of an int64.
fn wide_of_i32(x: i32) -> wide { return wide(bitcast<u32>(x), bitcast<u32>(x >> 31u)); }
fn wide_of_u32(x: u32) -> wide { return wide(x, 0u); }
fn wide_of_bool(x: bool) -> wide { return wide(u32(x), 0u); }
fn wide_of_wide(x: wide) -> wide { return x; }
fn wide_of_f32(x: f32) -> wide {
  if is_nan(x) || magnitude_bits(x) < bits(1.0) { return wide(); }
  if magnitude_bits(x) >= bits(0x1p63f) {
    return select(wide(~0u, ~sign_bit), wide(0u, sign_bit), has_sign(x));
  }
  let parts = split(x);
  let top = whole_mantissa(parts) << 8u;
  let down = u32(63 - parts.exponent);
  let size = select(wide(top << (32u - down), top >> down), wide(top >> (down - 32u), 0u), down >= 32u);
  return wide_negated_if(has_sign(x), size);
}

// WGSL may round a conversion either way, so this one is given only what fits.
fn f32_of_wide(x: wide) -> f32 {
  let is_negative = x.y >= sign_bit;
  let size = wide_negated_if(is_negative, x);
  let words = select(size, wide(0u, size.x), size.y == 0u);
  let shift = countLeadingZeros(words.y) & 31u;
  let top = (words.y << shift) | (words.x >> 1u >> (31u - shift)) | u32((words.x << shift) != 0u);
  let rounded = (top >> 8u) + u32((top & 0xffu) + ((top >> 8u) & 1u) > 0x80u);
  let result = f32(rounded) * power_of_two(select(40, 8, size.y == 0u) - i32(shift));
  return select(result, -result, is_negative);
}

fn saturated_i32(x: wide) -> i32 {
  let fits = all(x == wide_of_i32(bitcast<i32>(x.x)));
  return bitcast<i32>(select(~sign_bit + (x.y >> 31u), x.x, fits));
}
fn saturated_u32(x: wide) -> u32 { return select(select(~0u, 0u, x.y >= sign_bit), x.x, x.y == 0u); }
